import contextlib
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from admission._storage import Transaction, Turns, after_fork, deadline_in, fork_guard, lock_timed_out, seconds_until
from admission.stores._format import READ_META
from admission.stores._locks import (
    Lock,
    milliseconds,
    namespace_locks,
    scope,
    separate_locks,
    trying_statement,
    waiting_statement,
)
from admission.stores._postgres_log import ListeningLog
from admission.stores._postgres_settings import connection_settings, dialect_for_search_path
from admission.stores._postgres_wire import Connection, Session, as_faults
from admission.stores._row_writer import SqlWrite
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
_SILENCE_MS = 50_000  # after which the server ends the transaction of a replica that is lost or frozen
_IDLE = "idle_in_transaction_session_timeout"
_SETTINGS = (
    "SELECT set_config('lock_timeout', ?, {0}), set_config('enable_seqscan', 'off', {0}),"
    " set_config('enable_bitmapscan', 'off', {0}), set_config('jit', 'off', {0}),"
    f" set_config('{_IDLE}', CAST(CAST(LEAST({_SILENCE_MS},"
    f" NULLIF(1000 * EXTRACT(EPOCH FROM CAST(current_setting('{_IDLE}') AS INTERVAL)), 0)) AS INT) AS TEXT), {{0}})"
)
"""Every statement is a lookup by key. A scan that was planned while a table was small would outlive that. A scan that
cannot be avoided then looks so costly that the server would compile it, on every write."""
_KEEPALIVES = (
    f"SELECT set_config('tcp_user_timeout', '{_SILENCE_MS}', false), set_config('tcp_keepalives_idle', '20', false),"
    " set_config('tcp_keepalives_interval', '10', false), set_config('tcp_keepalives_count', '3', false)"
)
"""For a replica that is lost in the middle of a statement, when its transaction does not count as idle."""
_inherited: list[object] = []
"""The pools of parent processes. Collecting one would wait for its threads and locks."""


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
        migrating: bool,
    ) -> None:
        super().__init__(kinds, lock_timeout, read_only, log_size)
        self._settings = connection_settings(url)
        self._pool = _Pool(self._settings, lock_timeout)
        self._queues: weakref.WeakValueDictionary[str | None, Turns] = weakref.WeakValueDictionary()
        self._queues_guard = fork_guard()
        self._writing, self._waiting = Turns(_MOST_WRITING), Turns(_MOST_WAITING)
        try:
            self._dialect = dialect_for_search_path(self._pool)
        except BaseException:
            self.close()
            raise
        self._is_open = False
        self._open(self._pool, migrating)
        self._is_open = True

    @contextlib.contextmanager
    def try_transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        """`transaction`, but it locks each of up to 32 namespaces by itself, and raises `lock-timeout` at once."""
        with self._writing_rows(self._locked_if_free(separate_locks(namespaces))) as rows:
            yield SqlWrite(rows)

    @contextlib.contextmanager
    def _locked_if_free(self, locks: Sequence[Lock]) -> Iterator[SqlTransaction]:
        with self._writing.take(deadline_in(0)), self._begun(locks) as (connection, [(locked,)]):
            if not locked:
                raise lock_timed_out()
            yield connection
            connection.commit()

    @contextlib.contextmanager
    def _locked(self, namespaces: Collection[str | None]) -> Iterator[SqlTransaction]:
        deadline, locks = deadline_in(self._lock_timeout), namespace_locks(namespaces)
        # The writers of one namespace queue here first, so that only one of them needs a connection.
        with self._queues_guard:
            queue = self._queues.setdefault(scope(namespaces), Turns())
        with queue.take(deadline):
            while True:
                with self._writing.take(deadline), self._begun(locks) as (connection, [(locked,)]):
                    if locked or self._wait_in_database(connection, namespaces, deadline):
                        yield connection
                        connection.commit()
                        return
                if not seconds_until(deadline):
                    raise lock_timed_out()
                time.sleep(min(_RETRY_SECONDS, seconds_until(deadline)))

    def _begun(self, locks: Sequence[Lock]) -> AbstractContextManager[tuple[Connection, Sequence[Any]]]:
        self._pool.renew_if_read_only()
        return self._pool.borrow(partial(self._begin, locks))

    def _begin(self, locks: Sequence[Lock], connection: Connection) -> Sequence[Any]:
        """Whether the locks were free."""
        connection.later("BEGIN ISOLATION LEVEL READ COMMITTED")
        if connection.is_pooled:
            connection.later(_SETTINGS.format("true"), (str(milliseconds(self._lock_timeout)),))
        locked = connection.later(*trying_statement(locks))
        if self._is_open:
            connection.expect(READ_META)
        connection.send()
        return locked

    def _wait_in_database(self, connection: Connection, namespaces: Collection[str | None], deadline: float) -> bool:
        """Its queue is fair, but a place in it costs a connection. False if too many have one."""
        # A write to the cluster scope always may: the locks of a busy store are never all free at once.
        with contextlib.ExitStack() as place:
            if scope(namespaces) is not None:
                try:
                    place.enter_context(self._waiting.take(deadline_in(0)))
                except Unavailable:
                    return False
            connection.forget()
            connection.query(waiting_statement(namespace_locks(namespaces), deadline))
        return True

    def _new_log(self, sql: Sql, rows: RowReader, is_format_2: bool) -> SqlLog:
        return ListeningLog(sql, rows, is_format_2, self._settings)

    def close(self) -> None:
        self._pool.close()


class _Pool:
    def __init__(self, settings: dict[str, Any], lock_timeout: float) -> None:
        self._settings, self._lock_timeout, self._closed = settings, lock_timeout, False
        try:
            psycopg.connect(**settings).close()  # a pool would only time out, and not say why
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            raise Unavailable(f"cannot connect to PostgreSQL: {reason}", code="store-unavailable") from error
        self._pool, self._is_read_only = self._new_pool(), False
        after_fork(self, _Pool._start_afresh)

    def _start_afresh(self) -> None:
        _inherited.append(self._pool)
        self._pool = self._new_pool()

    def _new_pool(self) -> ConnectionPool[Session]:
        return ConnectionPool(
            connection_class=Session,
            kwargs=self._settings | {"autocommit": True, "prepare_threshold": None},
            configure=self._configure,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_CONNECTION_WAIT,
            reconnect_timeout=1,  # give up early and let the next request try, or retries back off for minutes
            open=False,  # until it is used, which a child may never do
        )

    def _configure(self, session: Session) -> None:
        """A pooler may give each transaction another session, so none can keep a thing."""
        if not session.is_behind_pooler():
            Connection(session).query(_SETTINGS.format("false"), (str(milliseconds(self._lock_timeout)),))
            session.execute(_KEEPALIVES)
            session.prepared = {}

    @contextlib.contextmanager
    def borrow(self, first: Callable[[Connection], Sequence[Any]]) -> Iterator[tuple[Connection, Sequence[Any]]]:
        """A connection on which `first` has been called, and its rows. Those that died while idle are passed over."""
        pool = self._pool
        for remaining in reversed(range(_MOST_CONNECTIONS + 1)):
            with as_faults():
                if pool.closed and not self._closed:
                    pool.open()
                session = pool.getconn()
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
                if pool is self._pool:  # or else this is a child, forked in the middle of it
                    self._give_back(session)

    def renew_if_read_only(self) -> None:
        """A session stays read-only once its database no longer is, and after a failover it leads to the standby."""
        if self._is_read_only:
            self._is_read_only = False
            self._pool.drain()

    def _give_back(self, session: Session) -> None:
        try:
            if session.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                with contextlib.suppress(psycopg.Error):
                    session.rollback()
            self._is_read_only |= session.is_read_only
        finally:
            self._pool.putconn(session)

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with self.borrow(lambda connection: connection.query(statement, parameters)) as (_, rows):
            return rows

    def close(self) -> None:
        self._closed = True
        self._pool.close()
