"""Calling a remote rule, which may be async and may never return."""

import functools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from time import perf_counter
from typing import Any, TypeVar

from admission._core._view import timed_out
from admission._storage import LoopWaiter, Waiter, start
from fault import Unavailable

T = TypeVar("T")

_MOST_THREADS = 1000
_threads = threading.Semaphore(_MOST_THREADS)
_starting = threading.Lock()


def waiter_for(caller: Waiter, timeout: float | None) -> Waiter:
    """Awaits on the caller's loop if there is one, since the rule's client may belong to it."""
    if not isinstance(caller, LoopWaiter):
        return _TimedWaiter(None, timeout)
    return caller if timeout is None else _TimedWaiter(caller.wait(_running_loop()), timeout)


def call_within(timeout: float | None, call: Callable[[], T]) -> T:
    """Raises Unavailable past `timeout`, and leaves the call to end by itself on its own thread."""
    if timeout is None:
        return call()
    if not _threads.acquire(blocking=False):
        raise Unavailable(f"{_MOST_THREADS} earlier remote calls have not returned", code="admission-timeout")
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)
        finally:
            _threads.release()

    start(work)
    try:
        return result.result(timeout)
    except TimeoutError:
        raise timed_out(timeout) from None


class _TimedWaiter(Waiter):
    def __init__(self, loop: Any, timeout: float | None) -> None:
        self._loop, self._timeout, self._started = loop, timeout, perf_counter()

    def _await(self, awaitable: Any) -> Any:
        import asyncio

        with _starting:
            loop = self._loop or _own_loop(os.getpid())
        call = asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop)
        left = self._timeout and max(0.0, self._started + self._timeout - perf_counter())
        try:
            return call.result(left)
        except TimeoutError:
            if self._timeout and call.cancel():
                raise timed_out(self._timeout) from None
            raise


@functools.cache
def _own_loop(process: int) -> Any:
    """One for all calls, so that a rule can keep an async client between them. A forked process needs its own."""
    import asyncio

    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, name="remote-rules", daemon=True).start()
    return loop


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable


async def _running_loop() -> Any:
    import asyncio

    return asyncio.get_running_loop()
