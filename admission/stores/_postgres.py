import contextlib
import threading
import time
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from admission._storage import deadline_in, seconds_until
from admission.stores._base import holding, lock_timed_out
from admission.stores._locks import milliseconds, scope, trying_statement, waiting_statements
from admission.stores._postgres_log import ListeningLog
from admission.stores._postgres_settings import connection_settings, dialect_for_search_path
from admission.stores._rows import RowReader, Sql, SqlTransaction
from admission.stores._sql import SqlStore
from admission.stores._sql_log import SqlLog
from api_types import Resource
from fault import Fault, Internal, Unavailable

_MOST_CONNECTIONS = 20
_MOST_WRITING = 16  # the other connections are always there for reads
_MOST_WAITING = 4  # of those that write, so that the rest are there for namespaces that are free
_RETRY_SECONDS = 0.05
_CONNECTION_WAIT = 3.0
_POOL_TROUBLES: dict[type, str] = {
    PoolClosed: "it is closed",
    PoolTimeout: "PostgreSQL cannot be reached, or every connection to it is busy",
}


class PostgresStore(SqlStore):
    """For any number of replicas. Writes in different namespaces do not wait for each other."""

    def __init__(
        self, url: str, kinds: Iterable[type[Resource]], lock_timeout: float, read_only: bool, log_size: int
    ) -> None:
        super().__init__(kinds, lock_timeout, read_only, log_size)
        self._settings = connection_settings(url)
        self._pool = _Pool(self._settings, lock_timeout)
        self._queues: weakref.WeakValueDictionary[str | None, threading.Lock] = weakref.WeakValueDictionary()
        self._queues_guard = threading.Lock()
        self._writing, self._waiting = threading.Semaphore(_MOST_WRITING), threading.Semaphore(_MOST_WAITING)
        try:
            self._dialect = dialect_for_search_path(self._pool)
        except BaseException:
            self.close()
            raise
        self._open(self._pool)

    @contextlib.contextmanager
    def _locked(self, namespaces: Collection[str | None]) -> Iterator[SqlTransaction]:
        deadline = deadline_in(self._lock_timeout)
        # The writers of one namespace queue here first, so that only one of them needs a connection.
        with self._queues_guard:
            queue = self._queues.setdefault(scope(namespaces), threading.Lock())
        with holding(queue, deadline):
            while True:
                with holding(self._writing, deadline), self._pool.begin(trying_statement(namespaces)) as begun:
                    connection, [(locked,)] = begun
                    if locked or self._wait_in_database(connection, namespaces, deadline):
                        yield connection
                        connection.commit()
                        return
                if not seconds_until(deadline):
                    raise lock_timed_out()
                time.sleep(min(_RETRY_SECONDS, seconds_until(deadline)))

    def _wait_in_database(self, connection: "_Connection", namespaces: Collection[str | None], deadline: float) -> bool:
        """Its queue is fair, but a place in it costs a connection. False if too many have one."""
        # A write to the cluster scope always may: the locks of a busy store are never all free at once.
        with contextlib.ExitStack() as place:
            if scope(namespaces) is not None:
                if not self._waiting.acquire(blocking=False):
                    return False
                place.callback(self._waiting.release)
            for statement in waiting_statements(namespaces, deadline):
                connection.query(statement)
        return True

    def _new_log(self, sql: Sql, rows: RowReader) -> SqlLog:
        return ListeningLog(sql, rows, self._settings)

    def close(self) -> None:
        self._pool.close()


class _Connection:
    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self._raw = raw

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with _as_faults():
            cursor = self._raw.execute(statement.replace("?", "%s"), parameters or None)
            while cursor.nextset():  # of several statements, the last one answers
                pass
            return cursor.fetchall() if cursor.rownumber is not None else ()

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None:
        if len(rows) == 1:
            self.query(statement, rows[0])
            return
        with _as_faults():
            self._raw.cursor().executemany(statement.replace("?", "%s"), rows)

    def commit(self) -> None:
        # After a statement has failed, COMMIT rolls back without complaint.
        if self._raw.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS:
            raise Unavailable("the transaction has failed", code="store-unavailable")
        with _as_faults():
            self._raw.commit()


class _Pool:
    def __init__(self, settings: dict[str, Any], lock_timeout: float) -> None:
        # Every statement is a lookup by key. A scan that was planned while a table was small would outlive that.
        # A scan that cannot be avoided then looks so costly that the server would compile it, on every write.
        self._setup = (
            f"SET lock_timeout = {milliseconds(lock_timeout)};"
            " SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off"
        )
        self._begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._setup.replace('SET', 'SET LOCAL')}"
        try:
            psycopg.connect(**settings).close()  # a pool would only time out, and not say why
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            raise Unavailable(f"cannot connect to PostgreSQL: {reason}", code="store-unavailable") from error
        self._pool = ConnectionPool(
            kwargs=settings | {"autocommit": True},
            configure=self._configure,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_CONNECTION_WAIT,
            reconnect_timeout=1,  # give up early and let the next request try, or retries back off for minutes
            open=True,
        )

    def _configure(self, raw: psycopg.Connection[Any]) -> None:
        """A pooler makes up the process ID. It may give each transaction another session, so none can keep a thing."""
        if raw.execute("SELECT pg_backend_pid()").fetchone() == (raw.info.backend_pid,):
            raw.execute(self._setup)
        else:
            raw.prepare_threshold = None

    def begin(self, statement: str) -> AbstractContextManager[tuple[_Connection, Sequence[Any]]]:
        """`borrow`, in a transaction."""
        return self.borrow(f"{self._begin}; {statement}")

    @contextlib.contextmanager
    def borrow(self, statement: str, parameters: Sequence[object] = ()) -> Iterator[tuple[_Connection, Sequence[Any]]]:
        """A connection that has run `statement`, and its rows. Those that died while idle are passed over."""
        for remaining in reversed(range(_MOST_CONNECTIONS + 1)):
            with _as_faults():
                raw = self._pool.getconn()
            try:
                try:
                    rows = (connection := _Connection(raw)).query(statement, parameters)
                except Unavailable:
                    if raw.closed and remaining:
                        continue
                    raise
                yield connection, rows
                return
            finally:
                with contextlib.suppress(psycopg.Error):
                    raw.rollback()
                self._pool.putconn(raw)

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with self.borrow(statement, parameters) as (_, rows):
            return rows

    def close(self) -> None:
        self._pool.close()


@contextlib.contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _as_fault(error) from error


def _as_fault(error: psycopg.Error) -> Fault:
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return lock_timed_out()
    reason = error.diag.message_primary or _POOL_TROUBLES.get(type(error), "the connection to PostgreSQL is lost")
    ends_session = error.diag.severity_nonlocalized in ("FATAL", "PANIC")  # as idle_in_transaction_session_timeout does
    if ends_session or isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        return Unavailable(f"the store cannot be used: {reason}", code="store-unavailable")
    return Internal(f"the store failed: {reason}", code="store-failed")
