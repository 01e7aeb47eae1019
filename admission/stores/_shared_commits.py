"""Group commit for a database whose writers take turns: those that are waiting share one sync to the disk."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from admission._storage import deadline_in, seconds_until
from admission.stores._base import lock_timed_out
from admission.stores._rows import Sql, SqlTransaction
from fault import Fault, Unavailable

_LONGEST_GROUP = 0.02  # seconds after which a group takes in no further write
_LONGEST_DELAY = 0.1  # seconds for which a write that has finished waits for one that has not


class Connection(Sql, Protocol):
    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None: ...

    @property
    def reusable(self) -> bool: ...


class _Group:
    """One open transaction of the database, in which each write is a savepoint."""

    def __init__(self, transaction: AbstractContextManager[Connection]) -> None:
        self._open, self.ended = contextlib.ExitStack(), threading.Event()
        self.connection = self._open.enter_context(transaction)
        self._closing = time.monotonic() + _LONGEST_GROUP
        self.failure: Fault | None = None

    @property
    def has_room(self) -> bool:
        return self.connection.reusable and time.monotonic() < self._closing

    def commit(self, before_waking: Callable[[], object] = lambda: None) -> None:
        self.failure = Unavailable("the commit was interrupted", code="store-unavailable")
        try:
            self._open.close()
            self.failure = None
            before_waking()
        except Fault as fault:
            self.failure = fault
        finally:
            self.ended.set()


class _Write(SqlTransaction):
    """The write whose turn it is. It can step out of its group, so that those before it commit without it.

    It then runs its statements again in a new transaction. Another process may have come between the two, so it goes on
    only if every statement answers as before.
    """

    def __init__(self, group: _Group | None, begin: Callable[[float], _Group], deadline: float) -> None:
        self.group, self._begin, self._wait_left = group, begin, seconds_until(deadline)
        self.thread, self._guard = threading.get_ident(), threading.RLock()
        self._holds_up_others, self._in_savepoint, self._has_written = group is not None, False, False
        self._history: list[tuple[Callable[[Connection], object], object]] = []
        self._failure: Fault | None = None

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        try:
            with self._guard:
                self._enter()
            yield
            with self._guard:
                if self._has_written or self._failure:
                    self._enter()
                self._leave(keep=True)
        finally:
            with self._guard:
                self._leave(keep=False)

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        rows: Sequence[Any] = self._run(
            lambda sql: sql.query(statement, parameters), not statement.startswith("SELECT")
        )
        return rows

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None:
        self._run(lambda sql: sql.execute_many(statement, rows), True)

    def query_beside(self, statement: str, parameters: Sequence[object]) -> Sequence[Any] | None:
        """A read of all the writes before this one, and not of its own. None if what is committed is just that."""
        with self._guard:
            if self._holds_up_others and not self._has_written:
                return self.query(statement, parameters)
            self.step_out_of(self.group)
            self._enter()  # so that no other process writes between the read and this write
            return None

    def step_out_of(self, group: _Group | None) -> None:
        """Commit `group`, if it is this write that it waits for. Any thread may ask."""
        with self._guard:
            if group and group is self.group and self._holds_up_others:
                with contextlib.suppress(Fault):  # the commit then fails too
                    self._leave(keep=False)
                self.group = None
                group.commit(before_waking=self._begin_if_free)
                self._failure = group.failure

    def _begin_if_free(self) -> None:
        with contextlib.suppress(Fault):
            self.group = self._begin(time.monotonic())

    def _run(self, statement: Callable[[Connection], Any], writes: bool) -> Any:
        with self._guard:
            answer = statement(self._enter())
            self._has_written |= writes
            if self._holds_up_others:
                self._history.append((statement, answer))
            return answer

    def _enter(self) -> Connection:
        if self._failure:
            raise self._failure.replace() from self._failure.__cause__
        if not self.group:
            deadline = time.monotonic() + self._wait_left
            try:
                self.group = self._begin(deadline)
            finally:
                self._wait_left = seconds_until(deadline)
        connection = self.group.connection
        if not self._in_savepoint:
            connection.query("SAVEPOINT write")
            self._in_savepoint = True
            if any(statement(connection) != answer for statement, answer in self._history):
                message = "another process changed what this write had read; try again"
                self._failure = Unavailable(message, code="store-unavailable")
                raise self._failure.replace()
        return connection

    def _leave(self, keep: bool) -> None:
        was_inside, self._in_savepoint, self._holds_up_others = self._in_savepoint, False, False
        if was_inside and self.group:
            if not keep:
                self.group.connection.query("ROLLBACK TO write")
            self.group.connection.query("RELEASE write")


class SharedCommits:
    """No write returns, not even a refused one, before its group has committed: its verdict may rest on the others."""

    def __init__(
        self, begin: Callable[[float], AbstractContextManager[Connection]], committed: Sql, timeout: float
    ) -> None:
        """`begin` opens a transaction before a deadline, and commits it on leaving. `committed` reads outside one."""
        self._begin, self._committed, self._timeout = begin, committed, timeout
        self._guard, self._busy, self._waiting = threading.Lock(), False, deque[threading.Event]()
        self._group: _Group | None = None
        self._write: _Write | None = None

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        """A read outside any transaction. A rule that makes one must see the writes that came before its own."""
        write = self._write
        rows = write.query_beside(statement, parameters) if write and write.thread == threading.get_ident() else None
        return self._committed.query(statement, parameters) if rows is None else rows

    @contextlib.contextmanager
    def transaction(self) -> Iterator[SqlTransaction]:
        self._take_turn(deadline := deadline_in(self._timeout))
        self._write = write = _Write(self._group, lambda until: _Group(self._begin(until)), deadline)
        try:
            with write.savepoint():
                yield write
        finally:
            self._write, self._group = None, write.group
            self._end_turn()
            if write.group:
                self._await_commit(write.group)

    def _await_commit(self, group: _Group) -> None:
        """The write in progress may be slow, or be waiting for a lock that this thread's caller holds."""
        while not group.ended.wait(_LONGEST_DELAY):
            if write := self._write:
                write.step_out_of(group)
        if group.failure:
            raise group.failure.replace() from group.failure.__cause__

    def _take_turn(self, deadline: float) -> None:
        with self._guard:
            if not self._busy:
                self._busy = True
                return
            self._waiting.append(turn := threading.Event())
        try:
            if not turn.wait(seconds_until(deadline)):
                raise lock_timed_out()
        except BaseException:
            with self._guard:
                if not turn.is_set():
                    self._waiting.remove(turn)
                    raise
            self._end_turn()  # it came at the last moment, and others may be waiting for this thread to commit
            raise

    def _end_turn(self) -> None:
        """Hand the open group to the next writer, or else commit it."""
        with self._guard:
            if self._group and self._group.has_room and self._waiting:
                self._waiting.popleft().set()
                return
        group, self._group = self._group, None
        try:
            if group:
                group.commit()
        finally:
            with self._guard:
                self._busy = bool(self._waiting)
                if self._waiting:
                    self._waiting.popleft().set()
