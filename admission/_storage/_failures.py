"""What a caller is told when a store fails, or a write loses its lock."""

import contextlib
from collections.abc import Iterator

from fault import Fault, Gone, Internal, Unavailable

_LOCK_NOT_AVAILABLE, _DEADLOCK_DETECTED = "55P03", "40P01"
_MOST_WRAPPERS = 8


def store_failure(error: Exception) -> Fault:
    """What to raise for an error out of a store. Even a `NotFound` of its own is no verdict on the write."""
    if isinstance(error, Internal | Unavailable):
        return error
    failure = lost_lock(error) or Internal("the store failed", code="store-failed")
    failure.__cause__ = error
    return failure


@contextlib.contextmanager
def failing_as_store() -> Iterator[None]:
    try:
        yield
    except Gone:
        raise
    except Exception as error:
        failure = store_failure(error)
        raise failure from failure.__cause__


def lock_timed_out() -> Unavailable:
    return Unavailable("another write held the lock for too long; try again", code="lock-timeout")


def lost_lock(error: BaseException | None) -> Unavailable | None:
    """The fault for PostgreSQL's deadlock or lock timeout, from any driver and through an ORM's wrapping."""
    for _ in range(_MOST_WRAPPERS):
        states = getattr(error, "sqlstate", None), getattr(error, "pgcode", None)
        if _DEADLOCK_DETECTED in states:
            return Unavailable("this write and another waited for each other; try again", code="deadlock")
        if _LOCK_NOT_AVAILABLE in states:
            return lock_timed_out()
        error = getattr(error, "orig", None) or getattr(error, "__cause__", None)
    return None
