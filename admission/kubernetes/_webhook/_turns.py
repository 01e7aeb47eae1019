"""Writes of one namespace take turns to read and to hold, so that quick rules cannot keep undoing a slow one's reads.

This is only for progress. What keeps a rule true is that its reads are looked at again as the hold is added.
"""

import threading
import weakref
from collections.abc import Callable
from typing import Self

from admission.kubernetes._webhook._ledger import Busy


class Turn:
    """Taken when first needed, and given back on leaving."""

    def __init__(self, lock: threading.Semaphore, seconds_left: Callable[[], float]) -> None:
        self._lock, self._seconds_left, self._is_taken = lock, seconds_left, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._is_taken:
            self._is_taken = False
            self._lock.release()

    def take(self) -> None:
        self._is_taken = self._is_taken or self._lock.acquire(timeout=max(0.0, self._seconds_left()))
        if not self._is_taken:
            raise Busy("too many writes are being checked in this namespace; try again")


class Turns:
    def __init__(self) -> None:
        self._locks = weakref.WeakValueDictionary[str | None, threading.Semaphore]()
        self._guard = threading.Lock()

    def of(self, scope: str | None, seconds_left: Callable[[], float]) -> Turn:
        with self._guard:
            return Turn(self._locks.get(scope) or self._locks.setdefault(scope, threading.Semaphore()), seconds_left)
