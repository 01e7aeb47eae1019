"""What a guard does to a transaction, a result and a rival."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from sqlalchemy import delete, insert, select, update
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, aliased, joinedload

from admission import Identity, Rollout, acting_as, pipeline_for, rules
from admission.sqlalchemy import guard
from fault import Conflict, Fault, Forbidden, Internal, Invalid, Unavailable
from tests.test_tables import dns, naive
from tests.test_tables.dns import TABLE, Org, Record, Records, Zone, Zones

only_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


def row(name="a", **values):
    return {"zone_id": 2, "name": name, "ttl": 100} | values


def names(engine):
    with engine.connect() as connection:
        return sorted(connection.scalars(select(Record.name)))


@pytest.fixture
def session(engine, guard_with):
    guard_with()
    with Session(engine) as session:
        yield session


def test_a_connection_cannot_commit_what_was_refused_however_often_it_tries(engine, session):
    with engine.connect() as connection:
        with pytest.raises(Invalid):
            connection.execute(insert(Record), row(ttl=1))
        for attempt in (lambda: connection.exec_driver_sql("COMMIT"), connection.commit):
            with pytest.raises(sa.exc.PendingRollbackError):
                attempt()
        connection.rollback()
        connection.execute(insert(Record), row("b"))
        connection.commit()
    assert names(engine) == ["b"]


def test_a_savepoint_contains_a_refusal_and_observers_hear_what_it_undid(engine, session, heard):
    session.add(Record(**row("a")))
    with pytest.raises(Invalid), session.begin_nested():
        session.execute(insert(Record), row("b"))
        session.execute(insert(Record), row("c", ttl=1))
    assert heard == []
    session.commit()
    assert names(engine) == ["a"]
    assert [(each.object.spec.name, each.committed) for each in heard] == [("a", True), ("b", False), ("c", False)]


@only_postgres
def test_observers_hear_of_a_commit_that_fails(session, heard):
    session.execute(sa.text("ALTER TABLE record ADD UNIQUE (ttl) DEFERRABLE INITIALLY DEFERRED"))
    session.execute(insert(Record), [row("a"), row("b")])
    with pytest.raises(sa.exc.IntegrityError):
        session.commit()
    assert [each.committed for each in heard] == [False, False]


def test_rows_from_before_a_statements_failure_are_not_committed_unchecked(engine, session):
    with pytest.raises(sa.exc.IntegrityError):
        session.connection().execute(TABLE.insert(), [row(id=1, ttl=1), row("b", id=1)])
    with pytest.raises(sa.exc.PendingRollbackError):
        session.commit()
    assert names(engine) == []


def test_a_commit_inside_a_deferred_block_is_checked(engine, guard_with):
    guarded = guard_with()
    with engine.connect() as connection, pytest.raises(Invalid), guarded.deferred(connection):
        connection.execute(insert(Record), row(ttl=1))
        connection.commit()
    assert names(engine) == []


def test_a_key_that_is_used_again_is_a_delete_and_a_create(engine, guard_with):
    guarded = guard_with()
    with engine.begin() as connection:
        connection.execute(insert(Record), row(id=1, pinned=True))
        with pytest.raises(Conflict), guarded.deferred(connection):
            connection.execute(delete(Record))
            connection.execute(insert(Record), row("b", id=1, pinned=True))
    assert names(engine) == ["a"]


UNCHECKABLE = {
    "upsert": lambda s: (
        dns.upsert(s)(Record).values(row(id=1)).on_conflict_do_update(index_elements=["id"], set_={"ttl": 1})
    ),
    "new key": lambda s: update(Record).values(id=Record.id + 1),
    "in a CTE": lambda s: select(update(Record).values(ttl=1).returning(Record.id).cte()),
    "from_statement": lambda s: select(Record).from_statement(update(Record).values(ttl=1).returning(Record)),
    "without its key": lambda s: sa.table("record", sa.column("ttl")).update().values(ttl=1),
    "or replace": lambda s: insert(Zone).values(id=2, org_id=1).prefix_with("OR REPLACE"),
}


@pytest.mark.parametrize("way", UNCHECKABLE)
def test_what_cannot_be_checked_is_refused(session, way):
    session.execute(insert(Record), row(id=1))
    with pytest.raises(Internal) as refusal:
        session.execute(UNCHECKABLE[way](session))
    assert refusal.value.code == "cannot-check"


def test_a_reflected_table_is_guarded_too(engine, session):
    with pytest.raises(Invalid):
        session.execute(sa.Table("record", sa.MetaData(), autoload_with=engine).insert().values(row(ttl=1, tag=0)))


def test_autocommit_is_refused_before_anything_is_written(engine, session):
    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection, pytest.raises(Internal):
        connection.execute(insert(Record), row())
    assert names(engine) == []


def test_results_are_as_they_would_be_without_the_guard(session):
    core = session.connection().execute
    assert core(TABLE.insert().values(row("a"))).inserted_primary_key == (1,)
    assert core(TABLE.insert(), [row("b"), row("c")]).rowcount == 2
    assert core(TABLE.insert().values(row("D")).returning(TABLE.c.name)).all() == [("d",)]
    assert session.execute(insert(Record).values(row("e")).returning(Record.name)).all() == [("e",)]
    assert session.execute(insert(Record).returning(Record.name), [row("f"), row("g", tag=1)]).all() == [("f",), ("g",)]
    assert session.execute(update(Record).where(Record.name < "c").values(ttl=99)).rowcount == 2


def test_an_instance_shows_what_a_mutator_made_of_an_update(session):
    session.add(record := Record(**row()))
    session.flush()
    record.name = "B"
    session.flush()
    assert (record.name, session.dirty) == ("b", sa.util.IdentitySet())


def test_a_gate_judges_what_was_sent_and_not_what_a_mutator_set(engine, guard_with):
    no_pins = rules.gate(Records, name="no-pins")(lambda request: [Forbidden("no")] * request.object.spec.pinned)
    pin = rules.mutator(Records, name="pin")(lambda request: request.object.patch({"spec": {"pinned": True}}))
    guard_with(no_pins, pin)
    with engine.connect() as connection:
        assert connection.scalar(insert(Record).values(row(pinned=False)).returning(Record.pinned)) is True
        with pytest.raises(Forbidden):
            connection.execute(insert(Record), row(pinned=True))


def test_an_unguarded_parent_neither_deletes_nor_moves_rows_unchecked(engine, guard_with):
    usual = [each.admission for each in naive.pipeline(Zones, Records).stages]
    with guard(engine, pipeline_for([Records], usual)), Session(engine) as session:
        session.execute(insert(Record), row(pinned=True))
        session.commit()
        for statement, code in ((delete(Org), "pinned"), (update(Zone).values(org_id=2), "namespace-changed")):
            with pytest.raises(Fault) as refusal:
                session.execute(statement)
            assert refusal.value.code == code
            session.rollback()


def test_more_rows_than_a_statement_has_parameters_for(engine, guard_with, monkeypatch):
    monkeypatch.setattr("admission._tables._schema._MOST_VALUES", 2)
    guard_with()
    with engine.begin() as connection:
        connection.execute(insert(Record), [row(each) for each in "abcde"])
        assert connection.execute(update(Record).where(Record.name > "a").values(ttl=50)).rowcount == 4


@only_postgres
@pytest.mark.parametrize("where", [sa.true(), Record.id == 7])
def test_a_row_that_is_committed_just_before_a_statement_runs_is_left_alone(engine, session, where):
    @sa.event.listens_for(session.connection(), "before_cursor_execute")
    def slip_in(connection, cursor, sql, *others):
        if sql.startswith("DELETE"):
            with engine.begin() as other:
                other.execute(insert(Record), row(id=7, zone_id=1, pinned=True))

    session.execute(delete(Record).where(where))
    session.commit()
    assert names(engine) == ["a"]


@only_postgres
def test_a_deadlock_between_tenants_is_unavailable(engine, session):
    both, outcomes = threading.Barrier(2, timeout=20), []

    def cross(first, second):
        try:
            with engine.begin() as connection:
                connection.exec_driver_sql("SET LOCAL deadlock_timeout = '50ms'")
                connection.execute(insert(Record), row(f"a{first}", zone_id=first))
                both.wait()
                connection.execute(insert(Record), row(f"b{first}", zone_id=second))
        except Unavailable as fault:
            outcomes.append(fault.code)

    threads = [threading.Thread(target=cross, args=each) for each in ((1, 2), (2, 1))]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert (outcomes, len(names(engine))) == (["deadlock"], 2)


@only_postgres
@pytest.mark.parametrize(
    "lock",
    [
        lambda s: s.get(Record, 1, with_for_update=True),
        lambda s: s.refresh(s.get(Record, 1), ["ttl"], with_for_update=True),
        lambda s: s.query(aliased(Record)).with_for_update().first(),
        lambda s: s.execute(select(TABLE.c.ttl).where(TABLE.c.id == sa.bindparam("n")).with_for_update(), {"n": 1}),
        lambda s: s.query(Zone).options(joinedload(Zone.records)).filter_by(id=2).with_for_update(of=Zone).first(),
    ],
)
def test_a_row_is_locked_after_its_tenant_so_that_two_writers_do_not_deadlock(engine, session, lock):
    def rival():
        with Session(engine) as own, own.begin():
            lock(own)
            own.execute(update(Record).values(ttl=Record.ttl + 1))

    session.add(Record(**row()))
    session.commit()
    with ThreadPoolExecutor(1) as pool:
        session.execute(update(Zone).where(Zone.id == 4).values(org_id=1))
        other = pool.submit(rival)
        while not other.done() and not session.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")):
            time.sleep(0.005)
        session.execute(update(Zone).where(Zone.id == 2).values(org_id=1))
        session.execute(update(Record).values(ttl=50))
        session.commit()
        other.result(30)
    assert session.scalar(select(Record.ttl)) == 51


def test_a_legacy_bulk_call_is_one_batch(engine, session):
    session.bulk_insert_mappings(Record, [row("a"), row("b")])
    session.bulk_update_mappings(Record, [{"id": 1, "name": "b"}, {"id": 2, "name": "a", "ttl": 50}])
    (first := session.get(Record, 1)).name = "c"
    session.expunge(first)
    session.bulk_save_objects([Record(**row("b")), first])
    session.commit()
    with pytest.raises(Conflict):
        session.bulk_insert_mappings(Record, [row("d"), row("a", tag=1)])
    with pytest.raises(sa.exc.PendingRollbackError):
        session.commit()
    assert names(engine) == ["a", "b", "c"]


def test_the_text_of_a_refusal_names_the_column_and_its_field_is_the_path(session):
    with pytest.raises(Invalid) as refusal:
        session.execute(insert(Record), [row("a", ttl=1), row("b", ttl=1)])
    assert str(refusal.value) == "Record a: ttl: is too low; Record b: ttl: is too low"
    assert refusal.value.field == "spec.ttl"


def test_waiting_too_long_for_sqlite_is_unavailable(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/busy.db", connect_args={"timeout": 0.01})
    with engine.begin() as connection:
        dns.create_tables(connection)
    with guard(engine, naive.pipeline(Zones, Records)), engine.connect() as first, engine.connect() as second:
        first.execute(insert(Record), row())
        with pytest.raises(Unavailable):
            second.execute(insert(Record), row("b"))


@only_postgres
def test_psycopg2(engine, guard_with):
    other = sa.create_engine(engine.url.set(drivername="postgresql+psycopg2"))
    with guard(other, naive.pipeline(Zones, Records)), other.connect() as connection:
        connection.execute(insert(Record), [row("A"), row("B")])
        connection.commit()
        with pytest.raises(Conflict):
            connection.execute(update(Record).values(name="C"))
    other.dispose()
    assert names(engine) == ["a", "b"]


def test_an_async_engine_defers_audits_and_awaits_a_remote_rule_on_its_own_loop(engine, guard_with):
    asked = []

    @rules.validator(Records, remote=True)
    async def registry(request):
        asked.append((request.identity.subject, asyncio.get_running_loop()))
        if request.object.spec.name == "taken":
            yield Conflict("is taken")

    async def main():
        driver = {"sqlite": "sqlite+aiosqlite", "postgresql": "postgresql+asyncpg"}[engine.name]
        other = create_async_engine(engine.url.set(drivername=driver))
        with guard(other, pipeline_for([Records], [registry])) as guarded, acting_as(Identity("ann")):
            async with AsyncSession(other) as session:
                async with guarded.deferred(session):
                    await session.execute(insert(Record), [row("taken")])
                    await session.execute(update(Record).values(name="free"))
                await session.commit()
                with pytest.raises(Conflict):
                    await session.execute(update(Record).values(name="taken"))
            assert [each.allowed async for each in guarded.audit_async()] == [True]
        await other.dispose()
        assert asked == [("ann", asyncio.get_running_loop())] * 2

    asyncio.run(main())


def test_an_audit_blames_only_the_excess_across_pages(engine, guard_with, monkeypatch):
    monkeypatch.setattr("admission._tables._guard._PAGE", 2)
    guarded = guard_with(rules.Quota(Records, 3))
    with guarded.unchecked(), engine.begin() as connection:
        connection.execute(insert(Record), [row(each) for each in "abcde"])
    assert [each.object.spec.name for each in guarded.audit() if not each.allowed] == ["d", "e"]


def test_a_statement_that_is_compiled_by_hand_is_not_run(engine, session):
    with pytest.raises((Internal, sa.exc.ObjectNotExecutableError)), engine.begin() as connection:  # by 2.0, or 2.1
        connection.execute(TABLE.insert().values(row(ttl=1, tag=0)).compile(engine))
    assert names(engine) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_sqlite_finds_a_table_in_any_case_and_so_does_the_guard(session):
    session.execute(insert(Record), row())
    with pytest.raises(Invalid):
        session.execute(update(sa.table("RECORD", sa.column("id", sa.Integer), sa.column("ttl"))).values(ttl=1))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_refusal_that_was_rolled_back_does_not_make_a_later_error_fatal(engine, session):
    session.execute(insert(Record), row(id=1))
    with pytest.raises(Invalid), session.begin_nested():
        session.execute(update(Record).values(ttl=1))
    with pytest.raises(sa.exc.IntegrityError):
        session.execute(insert(Record).values(row("b", id=1)))
    session.commit()
    assert names(engine) == ["a"]


def test_a_rule_that_depends_on_labels_is_refused_since_rows_have_none(engine):
    quota = rules.Quota(Records, 1)
    with pytest.raises(ValueError, match="selects by labels"):
        guard(engine, pipeline_for([Zones, Records], [quota], rollouts={quota.name: Rollout(labels="env=prod")}))
    with pytest.raises(ValueError, match="has no field"):
        rules.Unique(Records, "metadata.labels.a")


@pytest.mark.parametrize("statement", [update(Record).values(name="B"), insert(Record).values([row("B")])])
def test_an_instance_that_a_statement_returns_shows_what_a_mutator_made_of_it(session, statement):
    session.execute(insert(Record), [row()])
    assert session.scalars(statement.returning(Record)).one().name == "b"


@pytest.mark.parametrize("way", dns.WAYS[naive.Create].values(), ids=dns.WAYS[naive.Create])
def test_a_mutator_has_the_effect_of_one_run_on_the_whole_row_as_it_was_sent(engine, guard_with, way):
    number = rules.mutator(Records, name="number", operations=["create"])(naive.numbered)
    guard_with(number)
    with Session(engine) as session, session.begin():
        way(session, naive.Create([row(name, tag=0, pinned=False, target_id=None) for name in "ab"]))
    assert names(engine) == ["a-1", "b-2"]
