"""The threads that writes run on. They are not those of reads, and no namespace can take them all."""

import asyncio
import contextlib
import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from admission._storage import having_waited, start

T = TypeVar("T")

_MOST_IN_A_NAMESPACE, _MOST_IN_ALL = 32, 256


class Writers:
    def __init__(self) -> None:
        self._threads = asyncio.Semaphore(_MOST_IN_ALL)
        self._places = weakref.WeakValueDictionary[str | None, asyncio.Semaphore]()

    async def run(self, namespace: str | None, write: Callable[[], T]) -> T:
        """The queue needs no timeout: the writes ahead have earlier deadlines, and give their places up at those."""
        arrived, loop = time.monotonic(), asyncio.get_running_loop()
        answer: asyncio.Future[T] = loop.create_future()

        def settle(how: Callable[[Any], object], outcome: object) -> None:
            if not answer.cancelled():
                how(outcome)

        def run() -> None:
            try:
                with having_waited(time.monotonic() - arrived):
                    outcome: tuple[Any, Any] = answer.set_result, write()
            except BaseException as error:
                outcome = answer.set_exception, error
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(settle, *outcome)

        if (place := self._places.get(namespace)) is None:
            place = self._places[namespace] = asyncio.Semaphore(_MOST_IN_A_NAMESPACE)
        async with place, self._threads:
            start(run)
            return await answer
