"""The threads on which writes run: their own, so that slow writes hold up no read."""

import asyncio
import contextlib
import contextvars
import functools
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from admission.stores import lock_timed_out

T = TypeVar("T")

_MOST_WRITERS = 32
_LONGEST_GROUP = 0.02  # seconds after which a group takes in no further write


class Writers:
    """Writes run side by side, and the store's locks order them."""

    def __init__(self, threads: int = _MOST_WRITERS) -> None:
        self._threads = ThreadPoolExecutor(threads, "admission-write")

    async def run(self, write: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, contextvars.copy_context().run, write)


class _Job(NamedTuple):
    outcome: Future[Any]
    context: contextvars.Context
    write: Callable[[], Any]

    def run(self) -> Callable[[], None]:
        """Returns what tells the caller. A write that raises has been rolled back alone, and harms no other."""
        try:
            return functools.partial(self.outcome.set_result, self.context.run(self.write))
        except Exception as error:
            return functools.partial(self.outcome.set_exception, error)


@runtime_checkable
class SharesCommits(Protocol):
    """A store that can put several transactions of one thread under one commit."""

    _lock_timeout: float

    def _one_commit(self) -> contextlib.AbstractContextManager[None]: ...


class GroupedWriters(Writers):
    """For a store whose writers take turns anyway: the writes that are waiting share one commit.

    None is answered before that commit, not even a refusal, which may rest on an earlier write of the group.
    """

    def __init__(self, store: SharesCommits) -> None:
        super().__init__(threads=1)
        self._store, self._waiting = store, deque[_Job]()

    async def run(self, write: Callable[[], T]) -> T:
        self._waiting.append(job := _Job(Future(), contextvars.copy_context(), write))
        self._threads.submit(self._run_group)
        timer = asyncio.get_running_loop().call_later(self._store._lock_timeout or _LONGEST_GROUP, self._give_up, job)  # noqa: SLF001
        try:
            result: T = await asyncio.wrap_future(job.outcome)
        finally:
            timer.cancel()
        return result

    def _give_up(self, job: _Job) -> None:
        with contextlib.suppress(ValueError):  # it has started
            self._waiting.remove(job)
            if job.outcome.set_running_or_notify_cancel():
                job.outcome.set_exception(lock_timed_out())

    def _run_group(self) -> None:
        if not self._waiting:
            return
        started, answers = list[_Job](), list[Callable[[], None]]()
        try:
            with self._store._one_commit():  # noqa: SLF001
                closing = time.monotonic() + _LONGEST_GROUP
                while (not started or time.monotonic() < closing) and (job := self._next()):
                    started.append(job)
                    answers.append(job.run())
        except BaseException as error:
            for job in started:
                job.outcome.set_exception(error)
        else:
            for answer in answers:
                answer()

    def _next(self) -> _Job | None:
        with contextlib.suppress(IndexError):
            while not (job := self._waiting.popleft()).outcome.set_running_or_notify_cancel():
                pass
            return job
        return None


def writers_for(store: object) -> Writers:
    return GroupedWriters(store) if isinstance(store, SharesCommits) else Writers()
