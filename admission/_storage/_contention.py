"""Writes that want the same lock take turns."""

import contextlib
import threading
from collections.abc import Iterator

from admission._storage._deadline import seconds_until
from admission._storage._failures import lock_timed_out
from admission._storage._forks import after_fork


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
