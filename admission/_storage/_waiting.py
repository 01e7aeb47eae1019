"""How plain functions wait for async stores: they run on a thread, and hand each awaitable to the caller's task."""

import contextlib
import contextvars
import inspect
import math
import queue
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

from admission._storage._failures import lock_timed_out
from admission._storage._forks import after_fork
from fault import Internal

T = TypeVar("T")
_Inbox: TypeAlias = "queue.SimpleQueue[Callable[[], object]]"
Pool: TypeAlias = tuple[object, int]
"""A name, and how many threads may work under it for one event loop."""

_MOST_CALLS = 32
_depth = contextvars.ContextVar("depth", default=0)
_rooms = weakref.WeakValueDictionary[object, Any]()
_IDLE_SECONDS = 2
_idle = deque[_Inbox]()
after_fork(_idle, deque.clear)


class Cancelled(BaseException):
    """Unwinds the rules once their caller has gone. `except Exception` in a rule does not stop it."""


def is_awaitable(value: object) -> bool:
    return hasattr(value, "__await__")


def discard(awaitable: object) -> None:
    if inspect.iscoroutine(awaitable):
        awaitable.close()


class Waiter:
    """The waiter of a plain `admit`, which has no loop to wait on."""

    cancelled = False

    def wait(self, value: T | Awaitable[T]) -> T:
        result: T = self._await(value) if hasattr(value, "__await__") else value
        if self.cancelled:
            raise Cancelled
        return result

    def cancel_too(self, call: "Future[Any]") -> None:
        """Cancel `call` if the caller goes before it has ended."""

    def _await(self, awaitable: Any) -> Any:
        discard(awaitable)
        raise Internal("met an awaitable; use admit_async or review_async", code="needs-async")


NO_LOOP = Waiter()


class LoopWaiter(Waiter):
    """Serves one call. Awaiting in the caller's own task means that its cancellation reaches the read in flight."""

    def __init__(self) -> None:
        import asyncio  # slow to import, and most users of the command never need it

        self.loop = asyncio.get_running_loop()
        self._questions: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()
        self._answers: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        self._calls: set[Future[Any]] = set()

    def cancel_too(self, call: "Future[Any]") -> None:
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        if self.cancelled:
            call.cancel()

    async def run(self, work: Callable[[], T], *pools: Pool, patience: float = math.inf) -> T:
        """Call `work` on a thread, once each of `pools` has room. Raises Unavailable after `patience` seconds."""
        import asyncio

        # Work that waits for a nested call keeps its thread, so such a call has pools of its own.
        keys = [(id(self.loop), _depth.get(), *each) for each in pools or [("calls", _MOST_CALLS)]]
        with contextlib.ExitStack() as places:
            try:
                async with asyncio.timeout(None if patience == math.inf else patience):
                    for room in [_rooms.setdefault(key, asyncio.Semaphore(key[-1])) for key in keys]:
                        await room.acquire()
                        places.callback(self._soon, room.release)
            except TimeoutError:
                raise lock_timed_out() from None
            held = places.pop_all()
        return cast(T, await self.serve(lambda: start(lambda: self._work(work, held))))

    async def serve(self, begin: Callable[[], object]) -> object:
        """Call `begin`, and then await what other threads ask for until `finish_together`."""
        token = _depth.set(_depth.get() + 1)
        try:
            begin()
            while (question := await self._questions.get())[0] == "await":
                try:
                    self._answers.put((await question[1], None))
                except Exception as error:
                    self._answers.put((None, error))
        finally:
            self.cancelled = True
            self._answers.put((None, Cancelled()))
            for call in tuple(self._calls):
                call.cancel()
            with contextlib.suppress(ValueError):  # the garbage collector may close this in another context
                _depth.reset(token)
        if question[0] == "raise":
            raise question[1]
        return question[1]

    def wake(self) -> None:
        """End `serve`. Call it on the loop."""
        self._questions.put_nowait(("return", None))

    def _work(self, work: Callable[[], object], places: contextlib.ExitStack) -> None:
        with places:
            try:
                self._ask("return", work())
            except BaseException as error:
                self._ask("raise", error)

    def _ask(self, verb: str, value: object) -> None:
        self._soon(partial(self._questions.put_nowait, (verb, value)))

    def _soon(self, call: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed, so the call was cancelled
            self.loop.call_soon_threadsafe(call)

    def _await(self, awaitable: Any) -> Any:
        value, error = None, cast("BaseException | None", Cancelled())
        if not self.cancelled:
            self._ask("await", awaitable)
            value, error = self._answers.get()
        if isinstance(error, Cancelled):
            discard(awaitable)
        if error:
            raise error
        return value


def finish_together(waiters: Iterable[Waiter]) -> None:
    """End the `serve` of each, waking each loop once. Threads that take turns at the interpreter are slow."""
    by_loop = defaultdict(list)
    for waiter in waiters:
        if isinstance(waiter, LoopWaiter):
            by_loop[waiter.loop].append(waiter)
    for loop, own in by_loop.items():
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(_wake_all, own)


def _wake_all(waiters: Iterable[LoopWaiter]) -> None:
    for waiter in waiters:
        waiter.wake()


async def on_thread(work: Callable[[], T]) -> T:
    """Call `work` without blocking the loop, on one of a bounded number of threads."""
    return await LoopWaiter().run(work, ("plain", _MOST_CALLS))


def start(work: Callable[[], object]) -> None:
    """Call `work`, which must not raise, on another thread with the caller's context variables.

    Threads are used again. Unlike those of a pool they have no limit, end when idle, and never hold up an exit.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        threading.Thread(target=_serve, args=(inbox := queue.SimpleQueue(),), name="admission", daemon=True).start()
    inbox.put(partial(contextvars.copy_context().run, work))


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except queue.Empty:
            try:
                return _idle.remove(inbox)
            except ValueError:  # it has just been taken
                continue
