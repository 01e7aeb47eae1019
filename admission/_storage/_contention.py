"""Writes that want the same lock: taking turns, and the faults of those that lose."""

import contextlib
import threading
from collections.abc import Iterator

from admission._storage._deadline import seconds_until
from admission._storage._forks import after_fork
from fault import Unavailable

_LOCK_NOT_AVAILABLE, _DEADLOCK_DETECTED = "55P03", "40P01"
_MOST_WRAPPERS = 8


class Turns:
    """Lets `places` threads in at a time, in the order in which they came. Any thread may end a turn."""

    def __init__(self, places: int = 1) -> None:
        self._places = places
        self._start_afresh()
        after_fork(self, Turns._start_afresh)

    def _start_afresh(self) -> None:
        self._queue: list[threading.Lock] = []

    @contextlib.contextmanager
    def take(self, deadline: float) -> Iterator[None]:
        queue, bell = self._queue, threading.Lock()
        bell.acquire()
        try:
            queue.append(bell)
            if bell not in queue[: self._places] and not bell.acquire(timeout=seconds_until(deadline)):
                raise lock_timed_out()
            yield
        finally:  # It calls no Python function, because that is where an interrupt is raised.
            try:
                queue.remove(bell)
            finally:
                for admitted in queue[: self._places]:
                    try:  # noqa: SIM105
                        admitted.release()
                    except RuntimeError:  # it has been rung already
                        pass


def lock_timed_out() -> Unavailable:
    return Unavailable("another write held the lock for too long; try again", code="lock-timeout")


def lost_lock(error: BaseException | None) -> Unavailable | None:
    """The fault for PostgreSQL's deadlock or lock timeout, from any driver and through an ORM's wrapping."""
    for _ in range(_MOST_WRAPPERS):
        states = getattr(error, "sqlstate", None), getattr(error, "pgcode", None)
        if _DEADLOCK_DETECTED in states:
            return Unavailable("this write and another waited for each other; try again", code="deadlock")
        if _LOCK_NOT_AVAILABLE in states:
            return lock_timed_out()
        error = getattr(error, "orig", None) or getattr(error, "__cause__", None)
    return None
