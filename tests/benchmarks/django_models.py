"""Guarded Django models on PostgreSQL, beside `clean()` and locking by hand: the cost, races, and side doors."""

import contextlib
import functools
import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import tests.test_django  # isort: split

from django.db import connection, models, transaction
from django.test.utils import CaptureQueriesContext

from admission.django import guard
from fault import Fault, Forbidden, Invalid
from tests.benchmarks.results import Result
from tests.benchmarks.tables import RACERS, ROOM, new_rows, pipeline
from tests.postgres import running_postgres
from tests.test_django.dns.models import Org, Record, Zone
from tests.test_django.ways import WAYS, Records, Zones, create_zones
from tests.test_tables import naive

GUARD, LOCKED, CLEAN = "the guard", "by hand, with a lock in `save()`", "`clean()`, called by `save()`"
RACES = 5


def check_by_hand(records, limit, lock=True):
    """The rules of `pipeline`, for records of one zone. No new one can close a cycle."""
    for record in records:
        record.name = record.name.lower()
        if isinstance(record.ttl, int) and record.ttl < 30:
            raise Invalid("must be at least 30")
    if not records[0].zone_id:
        return
    org = Zone.objects.values_list("org_id", flat=True).get(id=records[0].zone_id)
    if lock:
        Org.objects.select_for_update(no_key=True).get(id=org)
    in_org, targets = Record.objects.filter(zone__org=org), {each.target_id for each in records} - {None}
    if targets and in_org.filter(id__in=targets).count() < len(targets):
        raise Invalid("there is no such record")
    if in_org.count() + len(records) > limit:
        raise Forbidden("there are too many records")


@contextlib.contextmanager
def side(name, limit):
    """Starts from the one record that the others have as their target."""

    def save(self, **options):
        with transaction.atomic():
            check_by_hand([self], limit, lock=name == LOCKED)
            models.Model.save(self, **options)

    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE dns_record RESTART IDENTITY CASCADE")
    Record.objects.create(zone_id=2, name="first", ttl=300)
    with guard(pipeline(limit, Zones, Records)) if name == GUARD else mock.patch.object(Record, "save", save):
        yield


def write(name, count):
    records = [Record(**each) for each in new_rows(count)]
    if count == 1:
        return records[0].save()
    with transaction.atomic():
        if name != GUARD:
            check_by_hand(records, 1_000_000)
        return Record.objects.bulk_create(records)


def cost(work, count, repeats, rounds, at_most):
    times, statements = {GUARD: [], LOCKED: []}, {}
    for turn, name in itertools.product(range(rounds), times):
        with side(name, 1_000_000):
            for _ in range(repeats):
                started = time.perf_counter(), time.process_time()
                write(name, count)
                times[name].append((time.perf_counter() - started[0], time.process_time() - started[1]))
            if turn == 0:
                with CaptureQueriesContext(connection) as sent:
                    write(name, count)
                statements[name] = len(sent)
    for place, what, target in ((0, work, at_most), (1, f"{work}, the client's CPU", None)):
        ours, theirs = (statistics.median(each[place] for each in own) * 1e3 for own in times.values())
        yield Result(what, ours, theirs, "by hand", "ms", at_most=target)
    yield Result(f"{work}, statements", *statements.values(), "by hand", "statements")


def races_held(name):
    """In how many races the quota holds."""
    start = threading.Barrier(RACERS, timeout=60)

    def attempt(_):
        with contextlib.closing(connection), contextlib.suppress(Forbidden):
            connection.ensure_connection()
            start.wait()
            write(name, 1)

    held = 0
    for _ in range(RACES):
        with side(name, ROOM + 1), ThreadPoolExecutor(RACERS) as pool:
            [*pool.map(attempt, range(RACERS))]
        held += Record.objects.count() == ROOM + 1
    return held


def ways_refused(name, ways):
    refused = 0
    for way, bad in ways:
        with side(name, 10):
            try:
                way(bad)
            except Fault as fault:
                refused += fault.message == "must be at least 30"
    return refused


def run():
    with running_postgres(durable=True) as postgres:
        tests.test_django.use(postgres.database())
        create_zones()
        yield from cost("a create of a guarded model", 1, repeats=50, rounds=6, at_most=1.5)
        yield from cost("a `bulk_create` of 10,000 rows", 10_000, repeats=1, rounds=3, at_most=5)
        writes = naive.Create(new_rows(1, ttl=5)), naive.Update([1], {"ttl": 5}), naive.Shorten([1], 295)
        ways = [(way, each) for each in writes for way in WAYS[type(each)].values()]
        for work, count, unit in (
            (f"{RACES} races of {RACERS} creates for {ROOM} places", races_held, "held"),
            (f"{len(ways)} ways to write a bad value", functools.partial(ways_refused, ways=ways), "refused"),
        ):
            ours = count(GUARD)
            yield from (Result(work, ours, count(other), other, unit) for other in (LOCKED, CLEAN))
        connection.close()
