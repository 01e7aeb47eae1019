import contextlib
import re
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from admission.stores._base import holding, lock_timed_out
from admission.stores._format import POSTGRES
from admission.stores._locks import lock_statements, milliseconds, scope
from admission.stores._rows import SqlTransaction
from admission.stores._sql import SqlStore
from api_types import Resource
from fault import Fault, Internal, Unavailable

_MOST_CONNECTIONS = 16
_CONNECTION_WAIT = 3.0
_POOL_TROUBLES: dict[type, str] = {
    PoolClosed: "it is closed",
    PoolTimeout: "PostgreSQL cannot be reached, or every connection to it is busy",
}
# A server that has gone silent is noticed within half a minute. The URL may set these otherwise.
_DEFAULTS = {
    "application_name": "admission",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class PostgresStore(SqlStore):
    """For any number of replicas. Writes in different namespaces do not wait for each other."""

    _dialect = POSTGRES

    def __init__(self, url: str, kinds: Iterable[type[Resource]], lock_timeout: float, read_only: bool) -> None:
        super().__init__(kinds, lock_timeout, read_only)
        self._pool = _Pool(_settings(url), lock_timeout)
        self._queues: weakref.WeakValueDictionary[str | None, threading.Lock] = weakref.WeakValueDictionary()
        self._queues_guard = threading.Lock()
        self._open(self._pool)

    @contextlib.contextmanager
    def _locked(self, namespaces: Collection[str | None]) -> Iterator[SqlTransaction]:
        # The writers of one namespace queue here first, or they would take every connection just to wait on it.
        with self._queues_guard:
            queue = self._queues.setdefault(scope(namespaces), threading.Lock())
        begin = "; ".join(("BEGIN ISOLATION LEVEL READ COMMITTED", *lock_statements(namespaces)))
        with holding(queue, self._lock_timeout), self._pool.borrow(begin) as (connection, _):
            yield connection
            connection.commit()

    def close(self) -> None:
        self._pool.close()


def _settings(url: str) -> dict[str, Any]:
    """libpq quotes what it cannot parse, which may be the password, so its words are not passed on."""
    authority = re.split("[/?]", url.partition("://")[2])[0]
    with contextlib.suppress(psycopg.Error, UnicodeError):
        if url.count("@") == authority.count("@") <= 1 and "\0" not in url:
            settings = conninfo_to_dict(url)
            if all(port.isdecimal() for port in str(settings.get("port", "")).split(",") if port):
                return _DEFAULTS | settings
    raise ValueError("the PostgreSQL URL is malformed; percent-encode any of @ / ? # % or space in the password")


class _Connection:
    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self._raw = raw

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with _as_faults():
            cursor = self._raw.execute(statement.replace("?", "%s"), parameters or None)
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
        raw.execute(self._setup)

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
    if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        return Unavailable(f"the store cannot be used: {reason}", code="store-unavailable")
    return Internal(f"the store failed: {reason}", code="store-failed")
