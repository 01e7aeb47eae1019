import asyncio
import contextlib

import psycopg
import pytest

import fault
from admission.stores import lock_postgres, lock_postgres_async, open_store
from tests.test_stores.kinds import KINDS, plane_on, task


class Host:
    def __init__(self, url, stack, **options):
        self.connection = stack.enter_context(contextlib.closing(psycopg.connect(url, **options)))

    def scalar(self, statement):
        return self.connection.execute(statement).fetchone()[0]

    def run(self, statement):
        self.connection.execute(statement)

    def lock(self, *arguments):
        lock_postgres(self.scalar, *arguments)


class AsyncHost:
    def __init__(self, url, stack, **options):
        self._wait = stack.enter_context(asyncio.Runner()).run
        self.connection = self._wait(psycopg.AsyncConnection.connect(url, **options))
        stack.callback(lambda: self._wait(self.connection.close()))

    async def _scalar(self, statement):
        return (await (await self.connection.execute(statement)).fetchone())[0]

    def scalar(self, statement):
        return self._wait(self._scalar(statement))

    def run(self, statement):
        self._wait(self.connection.execute(statement))

    def lock(self, *arguments):
        self._wait(lock_postgres_async(self._scalar, *arguments))


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.database()


@pytest.fixture(params=[Host, AsyncHost])
def connect(request, url):
    with contextlib.ExitStack() as stack:
        yield lambda **options: request.param(url, stack, **options)


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [
        (["a"], ["a"], True),
        (["a"], ["b"], False),
        (["a"], [None], True),
        ([None], ["a"], True),
        (["a", "b"], ["b"], True),
        (["'; --%s:x\0"], ["'; --%s:x\0"], True),
    ],
)
def test_the_locks_last_until_the_transaction_ends(connect, held, wanted, waits):
    holder, other = connect(), connect()
    holder.lock(held)
    with pytest.raises(fault.Unavailable, match="held the lock") if waits else contextlib.nullcontext():
        other.lock(wanted, 0.02)
    other.run("ROLLBACK")
    holder.run("COMMIT")
    other.lock(wanted, 0.02)


def test_autocommit_is_refused_even_after_a_transaction_that_locked(connect):
    host = connect(autocommit=True)
    for _ in range(2):
        with pytest.raises(fault.Internal, match="autocommit"):
            host.lock(["a"])
        host.run("BEGIN")
        host.lock(["a"])
        host.run("COMMIT")


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
def test_snapshot_isolation_is_refused(connect, isolation):
    (host := connect()).run(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
    with pytest.raises(fault.Internal, match="READ COMMITTED"):
        host.lock(["a"])


@pytest.mark.parametrize("setting", ["0", "7s"])
def test_the_hosts_lock_timeout_is_restored(connect, setting):
    (host := connect()).run(f"SET lock_timeout = '{setting}'")
    host.lock(["a"], 1)
    assert host.scalar("SHOW lock_timeout") == setting


def test_a_namespace_that_is_not_in_a_list_is_refused(connect):
    with pytest.raises(fault.Internal, match="list of namespaces"):
        connect().lock("team")


def test_a_lost_connection_is_no_verdict(connect):
    host = connect()
    connect().scalar(f"SELECT pg_terminate_backend({host.scalar('SELECT pg_backend_pid()')}, 5000)")
    with pytest.raises((fault.Internal, fault.Unavailable)) as refusal:
        host.lock(["a"])
    assert isinstance(refusal.value.__cause__, psycopg.OperationalError)


def test_a_host_and_the_built_in_store_wait_for_each_other(connect, url):
    with open_store(url, KINDS, lock_timeout=0.05) as store:
        connect().lock(["team"])
        with pytest.raises(fault.Unavailable, match="held the lock"):
            plane_on(store).create(task("a"))


def test_locking_takes_two_statements(url):
    with contextlib.ExitStack() as stack:
        host, statements = Host(url, stack), []
        lock_postgres(lambda statement: statements.append(statement) or host.scalar(statement), ["a"])
    assert len(statements) == 2


@pytest.mark.parametrize("wrapping", [None, "orig", "__cause__"], ids=["psycopg", "SQLAlchemy", "Django"])
def test_a_deadlock_in_a_store_of_your_own_is_unavailable(url, wrapping):
    class Deadlocking:
        def list(self, kind, namespace):
            return []

        def transaction(self, namespaces):
            try:
                host.run("DO $$ BEGIN RAISE deadlock_detected; END $$")
            except psycopg.Error as error:
                if not wrapping:
                    raise
                setattr(wrapper := RuntimeError(), wrapping, error)
            raise wrapper

    with contextlib.ExitStack() as stack, pytest.raises(fault.Unavailable) as refusal:
        host = Host(url, stack)
        plane_on(Deadlocking()).create(task("a"))
    assert refusal.value.code == "deadlock"
