"""Group commit for a database whose writers take turns: those that are waiting share one sync to the disk."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from admission.stores._base import lock_timed_out
from admission.stores._rows import SqlTransaction
from fault import Fault, Unavailable

_LONGEST_GROUP = 0.02  # seconds after which a group takes in no further write


class Connection(SqlTransaction, Protocol):
    @property
    def reusable(self) -> bool: ...


class _Group:
    """One open transaction of the database, in which each write is a savepoint."""

    def __init__(self, transaction: AbstractContextManager[Connection]) -> None:
        self._open, self._ended = contextlib.ExitStack(), threading.Event()
        self.connection = self._open.enter_context(transaction)
        self._closing = time.monotonic() + _LONGEST_GROUP
        self._failure: Fault | None = None

    @property
    def has_room(self) -> bool:
        return self.connection.reusable and time.monotonic() < self._closing

    def commit(self) -> None:
        self._failure = Unavailable("the commit was interrupted", code="store-unavailable")
        try:
            self._open.close()
            self._failure = None
        except Fault as fault:
            self._failure = fault
        finally:
            self._ended.set()

    def wait(self) -> None:
        self._ended.wait()
        if self._failure:
            raise self._failure.replace() from self._failure.__cause__


class SharedCommits:
    """No write returns, not even a refused one, before its group has committed: its verdict may rest on the others."""

    def __init__(self, begin: Callable[[float], AbstractContextManager[Connection]], timeout: float) -> None:
        """`begin` opens a transaction before a deadline, and commits it on leaving."""
        self._begin, self._timeout = begin, timeout
        self._guard, self._busy, self._waiting = threading.Lock(), False, deque[threading.Event]()
        self._group: _Group | None = None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        deadline, group = time.monotonic() + self._timeout, None
        self._take_turn()
        try:
            group = self._group = self._group or _Group(self._begin(deadline))
            group.connection.query("SAVEPOINT write")
            try:
                yield group.connection
            except BaseException:
                group.connection.query("ROLLBACK TO write")
                raise
            finally:
                group.connection.query("RELEASE write")
        finally:
            self._end_turn()
            if group:
                group.wait()

    def _take_turn(self) -> None:
        with self._guard:
            if not self._busy:
                self._busy = True
                return
            self._waiting.append(turn := threading.Event())
        try:
            if not turn.wait(self._timeout):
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
