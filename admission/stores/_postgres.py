import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from admission._storage import deadline_in, seconds_until
from admission.stores._base import holding, lock_timed_out
from admission.stores._format import READ_META
from admission.stores._locks import milliseconds, scope, trying_statement, waiting_statements
from admission.stores._postgres_log import ListeningLog
from admission.stores._postgres_settings import connection_settings, dialect_for_search_path
from admission.stores._postgres_wire import Connection, Session, as_faults
from admission.stores._rows import RowReader, Sql, SqlTransaction
from admission.stores._sql import SqlStore
from admission.stores._sql_log import SqlLog
from api_types import Resource
from fault import Unavailable

_MOST_CONNECTIONS = 20
_MOST_WRITING = 16  # the other connections are always there for reads
_MOST_WAITING = 4  # of those that write, so that the rest are there for namespaces that are free
_RETRY_SECONDS = 0.05
_CONNECTION_WAIT = 3.0
_SETTINGS = (
    "SELECT set_config('lock_timeout', ?, {0}), set_config('enable_seqscan', 'off', {0}),"
    " set_config('enable_bitmapscan', 'off', {0}), set_config('jit', 'off', {0})"
)
"""Every statement is a lookup by key. A scan that was planned while a table was small would outlive that. A scan that
cannot be avoided then looks so costly that the server would compile it, on every write."""


class PostgresStore(SqlStore):
    """For any number of replicas. Writes in different namespaces do not wait for each other."""

    locks_values = True

    def __init__(
        self,
        url: str,
        kinds: Iterable[type[Resource]],
        lock_timeout: float,
        read_only: bool,
        log_size: int,
        migrating: bool = False,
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
        self._is_open = False
        self._open(self._pool, migrating)
        self._is_open = True

    @contextlib.contextmanager
    def _locked(self, namespaces: Collection[str | None]) -> Iterator[SqlTransaction]:
        deadline = deadline_in(self._lock_timeout)
        # The writers of one namespace queue here first, so that only one of them needs a connection.
        with self._queues_guard:
            queue = self._queues.setdefault(scope(namespaces), threading.Lock())
        with holding(queue, deadline):
            while True:
                with holding(self._writing, deadline), self._pool.borrow(partial(self._begin, namespaces)) as begun:
                    connection, [(locked,)] = begun
                    if locked or self._wait_in_database(connection, namespaces, deadline):
                        yield connection
                        connection.commit()
                        return
                if not seconds_until(deadline):
                    raise lock_timed_out()
                time.sleep(min(_RETRY_SECONDS, seconds_until(deadline)))

    def _begin(self, namespaces: Collection[str | None], connection: Connection) -> Sequence[Any]:
        """Whether the locks were free."""
        connection.later("BEGIN ISOLATION LEVEL READ COMMITTED")
        if connection.is_pooled:
            connection.later(_SETTINGS.format("true"), (str(milliseconds(self._lock_timeout)),))
        locked = connection.later(*trying_statement(namespaces))
        if self._is_open:
            connection.expect(READ_META)
        connection.send()
        return locked

    def _wait_in_database(self, connection: Connection, namespaces: Collection[str | None], deadline: float) -> bool:
        """Its queue is fair, but a place in it costs a connection. False if too many have one."""
        # A write to the cluster scope always may: the locks of a busy store are never all free at once.
        with contextlib.ExitStack() as place:
            if scope(namespaces) is not None:
                if not self._waiting.acquire(blocking=False):
                    return False
                place.callback(self._waiting.release)
            connection.forget()
            for statement in waiting_statements(namespaces, deadline):
                connection.query(statement)
        return True

    def _new_log(self, sql: Sql, rows: RowReader, is_format_2: bool) -> SqlLog:
        return ListeningLog(sql, rows, is_format_2, self._settings)

    def close(self) -> None:
        self._pool.close()


class _Pool:
    def __init__(self, settings: dict[str, Any], lock_timeout: float) -> None:
        self._lock_timeout = lock_timeout
        try:
            psycopg.connect(**settings).close()  # a pool would only time out, and not say why
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            raise Unavailable(f"cannot connect to PostgreSQL: {reason}", code="store-unavailable") from error
        self._pool = ConnectionPool(
            connection_class=Session,
            kwargs=settings | {"autocommit": True, "prepare_threshold": None},
            configure=self._configure,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_CONNECTION_WAIT,
            reconnect_timeout=1,  # give up early and let the next request try, or retries back off for minutes
            open=True,
        )

    def _configure(self, session: Session) -> None:
        """A pooler makes up the process ID. It may give each transaction another session, so none can keep a thing."""
        if session.execute("SELECT pg_backend_pid()").fetchone() == (session.info.backend_pid,):
            Connection(session).query(_SETTINGS.format("false"), (str(milliseconds(self._lock_timeout)),))
            session.prepared = {}

    @contextlib.contextmanager
    def borrow(self, first: Callable[[Connection], Sequence[Any]]) -> Iterator[tuple[Connection, Sequence[Any]]]:
        """A connection on which `first` has been called, and its rows. Those that died while idle are passed over."""
        for remaining in reversed(range(_MOST_CONNECTIONS + 1)):
            with as_faults():
                session = self._pool.getconn()
            try:
                try:
                    rows = first(connection := Connection(session))
                except Unavailable:
                    if session.closed and remaining:
                        continue
                    raise
                yield connection, rows
                return
            finally:
                if session.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with contextlib.suppress(psycopg.Error):
                        session.rollback()
                self._pool.putconn(session)

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with self.borrow(lambda connection: connection.query(statement, parameters)) as (_, rows):
            return rows

    def close(self) -> None:
        self._pool.close()
