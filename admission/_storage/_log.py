"""The change log, from which watches read."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, Protocol, TypeAlias

import attrs

from api_types import Resource
from api_types._internal import R, kind_info, with_metadata
from fault import Gone

LOG_SIZE = 20_000
EventType: TypeAlias = Literal["ADDED", "MODIFIED", "DELETED"]
Wake: TypeAlias = Callable[[Collection[str]], object]


@attrs.frozen(eq=False)
class Event(Generic[R]):
    """One committed change. The object has the change's own `resourceVersion`, even when it is deleted."""

    type: EventType
    object: R
    previous: R | None = attrs.field(default=None, repr=False)
    """The old object, if its labels changed. A selector uses it to tell that an object started or stopped matching."""


class ChangeLog(Protocol):
    """Every committed change, numbered in the order of the commits. Watches read it 20 times a second."""

    def version(self) -> int:
        """The number of the last change."""

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int, /) -> tuple[Sequence[Event[Any]], int]:
        """Return up to `limit` changes to `kinds` past `after`, and the number up to which that list is complete.

        It raises Gone if the log no longer reaches back that far.
        """


class Wakers:
    """Lets a log be read as soon as there is something new. `wake` gets the kinds that changed, as `<group>/<Kind>`."""

    def __init__(self) -> None:
        self._wakers: list[Wake] = []

    @contextlib.contextmanager
    def waking(self, wake: Wake) -> Iterator[None]:
        self._wakers.append(wake)
        try:
            yield
        finally:
            self._wakers.remove(wake)

    def announce(self, kinds: Collection[str]) -> None:
        for wake in tuple(self._wakers):
            wake(kinds)


class MemoryLog(Wakers):
    def __init__(self, size: int = LOG_SIZE, lock: "threading.RLock | None" = None) -> None:
        super().__init__()
        self._events, self._size, self._version = dict[int, Event[Any]](), size, first_version()
        self._lock = lock or threading.RLock()

    def version(self) -> int:
        with self._lock:
            return self._version

    def append(self, old: R | None, new: R | None) -> R:
        """Log a change, and return its object with its version. Hold the lock until the object can be read."""
        self._version += 1
        obj = with_metadata(old if new is None else new, resource_version=str(self._version))  # type: ignore[type-var]
        previous = None if new is None else old
        self._events[self._version] = Event(event_type(old is not None, new is not None), obj, previous)
        self._events.pop(self._version - self._size, None)
        return obj  # type: ignore[return-value]

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int) -> tuple[Sequence[Event[Any]], int]:
        """It reads no further than it must, and with no lock, so that a watcher far behind holds up no write."""
        names, last = {kind_info(kind).name for kind in kinds}, self.version()
        events = map(self._events.__getitem__, range(after + 1, last + 1))
        wanted = (each for each in events if kind_info(type(each.object)).name in names)
        try:
            return bounded(wanted, limit, max(after, last))
        except KeyError:
            raise too_old(after) from None


def event_type(existed: bool, exists: bool) -> EventType:
    return "DELETED" if not exists else "MODIFIED" if existed else "ADDED"


def version_of(event: Event[Any]) -> int:
    return int(event.object.metadata.resource_version)


def bounded(events: Iterable[Event[Any]], limit: int, reached: int) -> tuple[Sequence[Event[Any]], int]:
    first = [*itertools.islice(events, limit)]
    return first, version_of(first[-1]) if len(first) == limit else reached


def first_version() -> int:
    """From the clock, so that no version of an earlier store in the same place passes for one of this store."""
    return time.time_ns() // 1000


def too_old(after: int) -> Gone:
    return Gone(f"the change log no longer reaches back to version {after}; list again, and watch from there")
