"""One connection to PostgreSQL, which sends statements together. A round trip costs more than most statements do."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeAlias

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.waiting import Wait
from psycopg_pool import PoolClosed, PoolTimeout

from admission._storage import after_fork, lost_lock
from fault import Fault, Internal, Unavailable

_Receiver: TypeAlias = Callable[[Any], object]

_MOST_PREPARED, _MOST_QUEUED = 200, 5000
_ROWS, _DONE, _SYNCED = pq.ExecStatus.TUPLES_OK, pq.ExecStatus.COMMAND_OK, pq.ExecStatus.PIPELINE_SYNC
_POOL_TROUBLES: dict[type, str] = {
    PoolClosed: "it is closed",
    PoolTimeout: "PostgreSQL cannot be reached, or every connection to it is busy",
}


class Session(psycopg.Connection[Any]):
    prepared: dict[str, bytes] | None = None
    """The names of its prepared statements, unless it is behind a pooler and so can keep none."""
    is_read_only = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        after_fork(self, Session._drop_copy)

    def is_behind_pooler(self) -> bool:
        """A pooler makes up the process ID."""
        return self.execute("SELECT pg_backend_pid()").fetchone() != (self.info.backend_pid,)

    def _drop_copy(self) -> None:
        """Closing it says goodbye on the parent's socket, so that goes first. Left open, it would keep the locks."""
        if not self.closed:
            with open(os.devnull, "rb") as nothing:  # noqa: PTH123
                os.dup2(nothing.fileno(), self.fileno(), inheritable=False)
            self.pgconn.finish()


class Connection:
    """One use of a session. Statements wait until an answer is needed. After one failure it refuses everything."""

    def __init__(self, session: Session) -> None:
        self._session, self._pg, self.is_pooled = session, session.pgconn, session.prepared is None
        self._queued: list[tuple[str, Sequence[object], _Receiver | None]] = []
        self._expected: dict[tuple[str, Sequence[object]], list[Any]] = {}
        self._failure: Fault | None = None

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        if not statement.startswith("SELECT"):
            self.forget()
        if (rows := self._expected.pop((statement, tuple(parameters)), None)) is None:
            rows = self.later(statement, parameters)
        self.send()
        return rows

    def later(self, statement: str, parameters: Sequence[object] = (), /) -> list[Any]:
        self._queued.append((statement, parameters, (rows := list[Any]()).extend))
        return rows

    def expect(self, statement: str, parameters: Sequence[object] = (), /) -> None:
        if (key := (statement, tuple(parameters))) not in self._expected:
            self._expected[key] = self.later(statement, parameters)

    def forget(self) -> None:
        """What was read ahead may no longer be true."""
        self._expected.clear()

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None:
        self.forget()
        for parameters in rows:
            self._queued.append((statement, parameters, None))
            if len(self._queued) >= _MOST_QUEUED:
                self.send()

    def commit(self) -> None:
        self.query("COMMIT")

    def send(self) -> None:
        if self._failure:
            raise self._failure.replace() from self._failure.__cause__
        if not self._queued:
            return
        queued, self._queued = self._queued, []
        self._failure = Unavailable("the transaction was interrupted", code="store-unavailable")
        try:
            with as_faults():
                self._pg.enter_pipeline_mode()
                try:
                    error = self._session.wait(self._receive(self._send(queued)))
                except BaseException:
                    self._session.close()  # nobody can tell how far the answers have come
                    raise
                self._pg.exit_pipeline_mode()
                if error:
                    self._session.is_read_only |= isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
                    raise error
        except Fault as fault:
            self._failure = fault
            raise
        self._failure = None

    def _send(self, queued: Sequence[tuple[str, Sequence[object], _Receiver | None]]) -> deque[_Receiver | None]:
        """Returns what is to be done with each answer."""
        pg, kept, receivers, preparing = self._pg, self._session.prepared, deque[_Receiver | None](), dict[str, bytes]()
        for statement, parameters, receiver in queued:
            values = [each if isinstance(each, bytes | None) else str(each).encode() for each in parameters]
            formats = [not isinstance(each, int) for each in parameters]  # text would end at a NUL
            name = (kept or {}).get(statement) or preparing.get(statement)
            if not name and kept is not None and len(kept) < _MOST_PREPARED and _recurs(statement, parameters):
                name = preparing[statement] = b"admission_%d" % (len(kept) + len(preparing))
                pg.send_prepare(name, _numbered(statement))
                receivers.append(lambda _, text=statement: kept.__setitem__(text, preparing[text]))  # type: ignore[misc]
            if name:
                pg.send_query_prepared(name, values, formats, 1)
            else:
                pg.send_query_params(_numbered(statement), values, None, formats, 1)
            receivers.append(receiver)
        pg.pipeline_sync()
        return receivers

    def _receive(self, receivers: deque[_Receiver | None]) -> Generator[Wait, Any, psycopg.Error | None]:
        pg, error = self._pg, None
        try:
            while pg.flush():
                yield Wait.RW
                pg.consume_input()
            while True:
                while pg.is_busy():
                    if (yield Wait.R):
                        pg.consume_input()
                if (result := pg.get_result()) is None:
                    if pg.status == pq.ConnStatus.BAD:
                        raise psycopg.OperationalError("the connection is lost")
                elif (status := result.status) == _SYNCED:
                    return error
                elif status not in (_ROWS, _DONE):
                    error = error or psycopg.errors.error_from_result(result)
                elif receiver := receivers.popleft():
                    receiver(_rows_of(result) if status == _ROWS else ())
        except psycopg.OperationalError as lost:
            raise error or lost from None


def _recurs(statement: str, parameters: Sequence[object]) -> bool:
    """The statements that wait for a lock have its key in their text."""
    return bool(parameters) or (statement.startswith("SELECT") and "admission_" in statement)


def _numbered(statement: str) -> bytes:
    first, *rest = statement.split("?")
    return (first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))).encode()


def _rows_of(result: Any) -> Sequence[Any]:
    if not result.ntuples:
        return ()
    (transformer := Transformer()).set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, tuple)


@contextlib.contextmanager
def as_faults() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _as_fault(error) from error


def _as_fault(error: psycopg.Error) -> Fault:
    if fault := lost_lock(error):
        return fault
    reason = error.diag.message_primary or _POOL_TROUBLES.get(type(error), "the connection to PostgreSQL is lost")
    ends_session = error.diag.severity_nonlocalized in ("FATAL", "PANIC")  # as idle_in_transaction_session_timeout does
    if ends_session or isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        return Unavailable(f"the store cannot be used: {reason}", code="store-unavailable")
    return Internal(f"the store failed: {reason}", code="store-failed")
