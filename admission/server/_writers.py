"""The threads that writes run on. They are not those of reads, and no namespace can take them all."""

import time
import weakref
from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, Semaphore, to_thread

from admission._storage import having_waited

T = TypeVar("T")

_MOST_IN_A_NAMESPACE, _MOST_IN_ALL = 32, 256


class Writers:
    def __init__(self) -> None:
        self._threads = CapacityLimiter(_MOST_IN_ALL)
        self._places = weakref.WeakValueDictionary[str | None, Semaphore]()

    async def run(self, namespace: str | None, write: Callable[[], T]) -> T:
        """The queue needs no timeout: the writes ahead have earlier deadlines, and give their places up at those."""
        arrived = time.monotonic()

        def run() -> T:
            with having_waited(time.monotonic() - arrived):
                return write()

        async with self._places.setdefault(namespace, Semaphore(_MOST_IN_A_NAMESPACE)):
            return await to_thread.run_sync(run, limiter=self._threads)
