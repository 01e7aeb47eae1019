"""Calling a remote rule, which may be async and may never return."""

import functools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from time import perf_counter
from typing import Any, TypeVar

from admission._core._view import timed_out
from admission._storage import Cancelled, LoopWaiter, Waiter, after_fork, fork_guard, start
from fault import Unavailable

T = TypeVar("T")

REMOTE_TIMEOUT = 10.0  # seconds, as for a Kubernetes webhook
_MOST_THREADS = 1000
_starting = fork_guard()


class _Threads:
    """Counts the calls that have not returned. A child has none of its parent's."""

    def __init__(self) -> None:
        self.free = threading.Semaphore(_MOST_THREADS)


_threads = _Threads()
after_fork(_threads, _Threads.__init__)


def call_within(timeout: float, call: Callable[[], T]) -> T:
    """Raises Unavailable past `timeout`, and leaves the call to end by itself on its own thread."""
    if not (free := _threads.free).acquire(blocking=False):
        raise Unavailable(f"{_MOST_THREADS} earlier remote calls have not returned", code="admission-timeout")
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)
        finally:
            free.release()

    start(work)
    try:
        return result.result(timeout)
    except TimeoutError:
        raise timed_out(timeout) from None


class TimedWaiter(Waiter):
    """Awaits on the caller's loop if there is one, since the rule's client may belong to it."""

    def __init__(self, caller: Waiter, timeout: float) -> None:
        self._caller, self._timeout, self._deadline = caller, timeout, perf_counter() + timeout

    def _await(self, awaitable: Any) -> Any:
        import asyncio

        with _starting:
            loop = self._caller.loop if isinstance(self._caller, LoopWaiter) else _own_loop(os.getpid())
        call = asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop)
        self._caller.cancel_too(call)
        try:
            return call.result(max(0.0, self._deadline - perf_counter()))
        except TimeoutError:
            if call.cancel():
                raise timed_out(self._timeout) from None
            raise
        except CancelledError:
            if self._caller.cancelled:
                raise Cancelled from None
            raise


@functools.cache
def _own_loop(process: int) -> Any:
    """One for all calls, so that a rule can keep an async client between them. A forked process needs its own."""
    import asyncio

    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, name="remote-rules", daemon=True).start()
    return loop


async def _awaited(awaitable: Awaitable[T]) -> T:
    try:
        return await awaitable
    except SystemExit as error:  # which would end the loop, and with it every other rule
        raise RuntimeError("it raised SystemExit") from error
