import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Self

from admission._storage import SortKey, StoredKinds, Transaction, seconds_until
from api_types import Resource
from api_types._internal import R
from fault import Internal, Unavailable

_LONGEST_WAIT = 86_400


class BuiltinStore(ABC):
    """A store with every indexed read. It is safe across threads. Close it, or use it in a `with` block."""

    def __init__(self, kinds: Iterable[type[Resource]], lock_timeout: float = 10.0, read_only: bool = False) -> None:
        if not 0 <= lock_timeout <= _LONGEST_WAIT:
            raise ValueError(f"lock_timeout must be from 0 to {_LONGEST_WAIT} seconds")
        self._kinds = StoredKinds(kinds)
        self._lock_timeout, self._read_only = lock_timeout, read_only

    @abstractmethod
    def transaction(self, namespaces: Collection[str | None]) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None: ...

    @abstractmethod
    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]: ...

    @abstractmethod
    def count(self, kind: type[R], namespace: str | None) -> int: ...

    @abstractmethod
    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterable[R]: ...

    @abstractmethod
    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def kinds(self) -> Collection[type[Resource]]:
        """Those that it was opened with."""
        return tuple(self._kinds)

    def unloaded_kinds(self) -> Sequence[str]:
        """The names of the kinds of which it holds objects, though it was not opened with them."""
        return ()

    def _refuse_if_read_only(self) -> None:
        if self._read_only:
            raise Internal("the store was opened read-only", code="read-only")


@contextlib.contextmanager
def holding(lock: "threading.Lock | threading.Semaphore", deadline: float) -> Iterator[None]:
    if not lock.acquire(timeout=seconds_until(deadline)):
        raise lock_timed_out()
    try:
        yield
    finally:
        lock.release()


def lock_timed_out() -> Unavailable:
    return Unavailable("another write held the lock for too long; try again", code="lock-timeout")
