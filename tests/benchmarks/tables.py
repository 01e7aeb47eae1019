"""Guarded SQLAlchemy tables on PostgreSQL, beside the same rules written by hand: the cost, a race, and side doors."""

import contextlib
import functools
import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa
from sqlalchemy.orm import Session

from admission import pipeline_for, rules
from admission.sqlalchemy import guard
from fault import Fault, Forbidden, Invalid
from tests.benchmarks.results import Result
from tests.postgres import running_postgres
from tests.test_tables import dns, naive
from tests.test_tables.dns import Org, Record, Records, Zone, Zones

RACERS, ROOM = 12, 4


def pipeline(limit, Zones=Zones, Records=Records):
    @rules.mutator(Records)
    def lower_case(request):
        return request.object.patch({"spec": {"name": request.object.spec.name.lower()}})

    @rules.validator(Records)
    def ttl_floor(request):
        if request.object.spec.ttl < 30:
            yield Invalid("must be at least 30", field="spec.ttl")

    return pipeline_for([Zones, Records], [lower_case, ttl_floor, rules.Quota(Records, limit)])


def check_by_hand(session, rows, limit, lock=True):
    """The same for new records of one zone. None of them can close a cycle."""
    org = session.scalar(sa.select(Zone.org_id).where(Zone.id == rows[0]["zone_id"]))
    if lock:
        session.execute(sa.select(Org.id).where(Org.id == org).with_for_update(key_share=True))
    in_org = sa.select(sa.func.count()).select_from(Record).join(Zone).where(Zone.org_id == org)
    for row in rows:
        row["name"] = row["name"].lower()
        if row["ttl"] < 30:
            raise Invalid("must be at least 30")
    targets = {row["target_id"] for row in rows} - {None}
    if targets and session.scalar(in_org.where(Record.id.in_(targets))) < len(targets):
        raise Invalid("there is no such record")
    if session.scalar(in_org) + len(rows) > limit:
        raise Forbidden("there are too many records")


def new_rows(count, **values):
    return [{"zone_id": 2, "name": f"WWW{n}", "ttl": 300, "target_id": 1} | values for n in range(count)]


def write(engine, check, count):
    with Session(engine) as session, session.begin():
        check(session, rows := new_rows(count))
        session.add(Record(**rows[0])) if count == 1 else session.execute(sa.insert(Record), rows)


def unchecked(session, rows):
    pass


def reset(engine):
    """Leaves the one record that the others have as their target."""
    with engine.begin() as connection:
        connection.exec_driver_sql("TRUNCATE record RESTART IDENTITY")
        connection.exec_driver_sql("INSERT INTO record (tag, zone_id, name, ttl) VALUES (0, 2, 'first', 300)")


@contextlib.contextmanager
def side(engine, is_guarded, limit):
    """The guard listens to every session, so it is removed while the other side has its turn."""
    reset(engine)
    with guard(engine, pipeline(limit)) if is_guarded else contextlib.nullcontext():
        yield unchecked if is_guarded else functools.partial(check_by_hand, limit=limit)


def cost(engine, work, count, repeats, rounds, at_most):
    times, statements = {True: [], False: []}, {}
    for _, is_guarded in itertools.product(range(rounds), times):
        with side(engine, is_guarded, 1_000_000) as check:
            for _ in range(repeats):
                started = time.perf_counter(), time.process_time()
                write(engine, check, count)
                times[is_guarded].append((time.perf_counter() - started[0], time.process_time() - started[1]))
    for is_guarded in times:
        with side(engine, is_guarded, 1_000_000) as check:
            sent = statements[is_guarded] = []
            sa.event.listen(engine, "before_cursor_execute", note := lambda *event, sent=sent: sent.append(event[2]))
            write(engine, check, count)
            sa.event.remove(engine, "before_cursor_execute", note)
    for place, what, target in ((0, work, at_most), (1, f"{work}, the client's CPU", None)):
        ours, theirs = (statistics.median(each[place] for each in own) * 1e3 for own in times.values())
        yield Result(what, ours, theirs, "by hand", "ms", at_most=target)
    yield Result(f"{work}, statements", *map(len, statements.values()), "by hand", "statements")


def race(engine, check):
    """How many records are created where there is room for `ROOM`."""
    start = threading.Barrier(RACERS, timeout=60)

    def attempt(_):
        start.wait()
        with contextlib.suppress(Forbidden):
            write(engine, check, 1)
            return 1
        return 0

    with ThreadPoolExecutor(RACERS) as pool:
        return sum(pool.map(attempt, range(RACERS)))


def races(engine):
    def dawdling(session, rows):
        check_by_hand(session, rows, ROOM + 1, lock=False)
        time.sleep(0.05)

    with side(engine, True, ROOM + 1) as check:
        ours = race(engine, check)
    with side(engine, False, ROOM + 1) as check:
        locked = race(engine, check)
    reset(engine)
    work = f"{RACERS} creates race for {ROOM} places"
    yield Result(work, ours, locked, "by hand", "stored", at_most=1)
    yield Result(work, ours, race(engine, dawdling), "by hand, with no lock", "stored")


def side_doors(engine):
    """Rules by hand are at their best in `before_flush`, where they see every object that is saved."""
    writes = naive.Create(new_rows(1, ttl=5, tag=0)), naive.Update([1], {"ttl": 5}), naive.Shorten([1], 295)
    ways = [(way, each) for each in writes for way in dns.WAYS[type(each)].values()]

    def before_flush(session, *others):
        saved = (each.ttl for each in (*session.new, *session.dirty) if isinstance(each, Record))
        if any(isinstance(ttl, int) and ttl < 30 for ttl in saved):
            raise Invalid("must be at least 30")

    def refuses(is_guarded, way, bad):
        with Session(engine) as session:
            if not is_guarded:
                sa.event.listen(session, "before_flush", before_flush)
            try:
                way(session, bad)
                session.flush()
            except Fault as fault:
                return fault.message == "must be at least 30"
            return False

    counts = []
    for is_guarded in (True, False):
        with side(engine, is_guarded, 10):
            counts.append(sum(refuses(is_guarded, *each) for each in ways))
    yield Result(f"{len(ways)} ways to write a bad value", *counts, "by hand, in `before_flush`", "refused")


def run():
    with running_postgres(durable=True) as postgres:
        yield from measure(postgres.database())


def measure(url):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), pool_size=RACERS)
    with engine.begin() as connection:
        dns.create_tables(connection)
    yield from cost(engine, "a create in a guarded table", 1, repeats=50, rounds=6, at_most=1.5)
    yield from cost(engine, "an import of 10,000 rows", 10_000, repeats=1, rounds=2, at_most=5)
    yield from races(engine)
    yield from side_doors(engine)
    engine.dispose()
