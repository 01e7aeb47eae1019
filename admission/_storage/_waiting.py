"""How plain functions wait for async stores: they run on a thread, and hand each awaitable to the caller's task."""

import contextlib
import contextvars
import inspect
import queue
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

from admission._storage._forks import after_fork
from fault import Internal

T = TypeVar("T")
_Inbox: TypeAlias = "queue.SimpleQueue[Callable[[], object]]"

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

    async def run(self, work: Callable[[], T]) -> T:
        # A thread of its own: in a bounded pool, waiting rules could starve the very reads that they wait for.
        start(lambda: self._work(work))
        try:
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
        if question[0] == "raise":
            raise question[1]
        return cast(T, question[1])

    def _work(self, work: Callable[[], object]) -> None:
        try:
            self._ask("return", work())
        except BaseException as error:
            self._ask("raise", error)

    def _ask(self, verb: str, value: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed, so the call was cancelled
            self.loop.call_soon_threadsafe(self._questions.put_nowait, (verb, value))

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
