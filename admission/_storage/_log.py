"""The change log, from which watches read."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Generic, Literal, Protocol, TypeAlias, cast

import attrs

from api_types import Resource
from api_types._internal import R, kind_info, provenance, with_metadata
from fault import Gone

LOG_SIZE = 20_000
READ_BYTES = 256 << 10
"""A read of a bundled log gives one event, and at most this much more."""
EventType: TypeAlias = Literal["ADDED", "MODIFIED", "DELETED"]
Place: TypeAlias = tuple[str, str | None]
"""A kind, as `<group>/<Kind>`, and a namespace."""
Wake: TypeAlias = Callable[[Collection[Place]], object]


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

        It may stop short of both `limit` and the last change. It raises Gone if the log does not reach `after`.
        """


class Wakers:
    """Lets a log be read as soon as there is something new. `wake` gets the places that changed."""

    def __init__(self) -> None:
        self._wakers: list[Wake] = []

    @contextlib.contextmanager
    def waking(self, wake: Wake) -> Iterator[None]:
        self._wakers.append(wake)
        try:
            yield
        finally:
            self._wakers.remove(wake)

    def announce(self, places: Collection[Place]) -> None:
        for wake in tuple(self._wakers):
            wake(places)


class MemoryLog(Wakers):
    def __init__(self, size: int = LOG_SIZE, lock: "threading.RLock | None" = None) -> None:
        super().__init__()
        self._events, self._sizes, self._bytes = dict[int, Event[Any]](), dict[int, int](), 0
        self._size, self._version = size, first_version()
        self._lock = lock or threading.RLock()

    def version(self) -> int:
        with self._lock:
            return self._version

    def append(self, old: R | None, new: R | None) -> R:
        """Log a change, and return its object with its version. Hold the lock until the object can be read."""
        version = self._version + 1
        obj = cast(R, with_metadata(old if new is None else new, resource_version=str(version)))  # type: ignore[type-var]
        is_relabelled = old is not None and old.metadata.labels != obj.metadata.labels
        event = Event(event_type(old is not None, new is not None), obj, old if is_relabelled else None)
        self._sizes[version], self._events[version], self._version = size_of(event), event, version
        self._bytes += self._sizes[version]
        while len(self._events) > self._size or (self._bytes > log_bytes(self._size) and len(self._events) > 1):
            self._prune(version - len(self._events) + 1)
        return obj

    def _prune(self, version: int) -> None:
        del self._events[version]
        self._bytes -= self._sizes.pop(version)

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int) -> tuple[Sequence[Event[Any]], int]:
        """It reads no further than it must, and with no lock, so that a watcher far behind holds up no write."""
        if after > (last := self.version()):
            raise out_of_reach(after)
        names, found, room = {kind_info(kind).name for kind in kinds}, list[Event[Any]](), READ_BYTES
        try:
            for version in range(after + 1, last + 1):
                if kind_info(type((event := self._events[version]).object)).name in names:
                    room -= self._sizes[version] if found else 0
                    if room < 0 or len(found) == limit:
                        return found, version - 1
                    found.append(event)
        except KeyError:
            raise out_of_reach(after) from None
        return found, last


def log_bytes(log_size: int) -> int:
    """How much a log may hold. One that is given more changes than the default gets room for them."""
    return max(64 << 20, log_size * (3 << 10))


def size_of(event: Event[Any]) -> int:
    """About its bytes as JSON."""
    return sum(len(ascii(each.to_dict(stored=True))) for each in (event.object, event.previous) if each is not None)


def place_of(obj: Resource) -> Place:
    return kind_info(type(obj)).name, obj.metadata.namespace


_in_use = weakref.WeakValueDictionary[tuple[object, ...], Event[Any]]()


def shared(event: Event[R]) -> Event[R]:
    """An equal event, the same one for all who hold it at once. It is never the log's own, so it goes when they do."""
    key = type(event.object), event.type, event.object.metadata.resource_version
    if (known := _in_use.get(key)) is None or _content(known) != _content(event):  # as when a secret has been removed
        _in_use[key] = known = Event(event.type, event.object, event.previous)
    return known


def _content(event: Event[Any]) -> list[object]:
    return [(each, provenance(each)) for each in (event.object, event.previous) if each is not None]


def initial_events(objects: Iterable[R]) -> list[Event[R]]:
    """Oldest first, so that a watcher that is cut off among them misses none when it resumes."""
    return sorted((shared(Event("ADDED", obj)) for obj in objects), key=version_of)


def event_type(existed: bool, exists: bool) -> EventType:
    return "DELETED" if not exists else "MODIFIED" if existed else "ADDED"


def version_of(event: Event[Any]) -> int:
    version = event.object.metadata.resource_version or ""
    return int(version) if version.isdecimal() else 0


def first_version() -> int:
    """From the clock, so that no version of an earlier store in the same place passes for one of this store."""
    return time.time_ns() // 1000


def out_of_reach(after: int) -> Gone:
    """It has been pruned, or it was lost when a backup was restored."""
    return Gone(f"the change log does not reach version {after}; list again, and watch from there")
