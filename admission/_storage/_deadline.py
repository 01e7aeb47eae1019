"""One deadline for all the queues and locks that a write waits for."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar

from admission._storage._context import setting

_waited = ContextVar("waited", default=0.0)


@contextlib.contextmanager
def having_waited(seconds: float) -> Iterator[None]:
    """Count the time spent in a queue before the store towards the store's own timeout."""
    with setting(_waited, seconds):
        yield


def deadline_in(timeout: float) -> float:
    return time.monotonic() + timeout - _waited.get()


def seconds_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())
