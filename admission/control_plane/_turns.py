"""A write that waits for the lock, and the caller that waits for it."""

import contextvars
import queue
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic
from typing import Any, TypeVar

from admission._storage import Cancelled, having_waited
from admission.control_plane._write import Write

T = TypeVar("T")


class Turn:
    """For a caller that is a task. Its rules run on a thread of the queue, with its context variables."""

    def __init__(self, write: Write) -> None:
        self.write, self._context = write, contextvars.copy_context()
        self.arrived, self.is_alone = monotonic(), not write.can_combine
        self.scope = next(iter(write.scopes)) if len(write.scopes) == 1 else None
        self.lane = self.scope
        """Writes of one lane exclude each other, so only one thread at a time works on them."""

    def call(self, work: Callable[[], T]) -> T:
        return self._context.run(work)

    def take_alone(self) -> None:
        with having_waited(monotonic() - self.arrived):
            self.write.take_turn()

    def end(self) -> None:
        """Observers may block, so they are called here and not on the caller's loop."""
        if not self.write.is_open:
            self._context.run(self.write.tell_observers)


class BlockingTurn(Turn):
    """For a caller that is a thread. Its rules run on that thread, since they may use what belongs to it."""

    def __init__(self, write: Write) -> None:
        self._inbox = queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        super().__init__(write)

    def end(self) -> None:
        if self.write.waiter.cancelled:
            super().end()
        self._inbox.put(None)

    def call(self, work: Callable[[], T]) -> T:
        self._inbox.put((work, answer := Future[T]()))
        while not wait([answer], 0.1).done:
            if self.write.waiter.cancelled:
                raise Cancelled
        return answer.result()

    def wait(self) -> None:
        """An interrupt cancels the write, unless its commit has begun."""
        try:
            while job := self._inbox.get():
                try:
                    job[1].set_result(job[0]())
                except (Exception, Cancelled) as error:
                    job[1].set_exception(error)
        except BaseException:
            self.write.waiter.cancelled = True
            raise
