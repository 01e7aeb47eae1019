"""One reader of a change log, shared by all of its watchers."""

import bisect
import contextlib
import itertools
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from admission._secrets import may_hold_secrets
from admission._storage import ChangeLog, Event, Place, after_fork, place_of, shared, size_of, version_of, waking
from api_types import Resource
from api_types._internal import kind_info

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

BATCH = 256
_CACHED_EVENTS, _CACHED_BYTES = 1024, 16 << 20
_POLL = 0.05  # seconds
_LINGER = 20  # polls with no watcher, so that one which reconnects finds the thread still there
_MOST_UNREAD = 32  # commits that concern no watcher, so that not even a short log is pruned ahead of the feed


class Cursor:
    """How far one watcher has read."""

    def __init__(self, reached: int) -> None:
        self.reached, self.must_read = reached, False
        self.topic: _Topic | None = None
        self.wake: Callable[[], object] | None = None
        """Called when there may be more to read: on `loop`, if there is one."""
        self.loop: AbstractEventLoop | None = None


class _Topic:
    """The last changes to one kind, in one namespace or in all. It lives as long as it has a cursor."""

    def __init__(self) -> None:
        self.cursors = weakref.WeakSet[Cursor]()
        self.versions, self.events = deque[int](), deque[Event[Any]]()
        self.start: int | None = None
        """`events` are all that there are after this version, as far as the feed has read."""
        self.last_secret = 0
        """The version of the last event that held one."""

    def skip(self, cursors: Iterable[Cursor], reached: int | None) -> None:
        """Move those that have had every event on to `reached`, so that the log is not pruned ahead of them."""
        if self.start is not None and reached is not None:
            last = self.versions[-1] if self.versions else self.start
            for cursor in cursors:
                if last <= cursor.reached < reached:
                    cursor.reached = reached

    def drop(self, through: int) -> None:
        while self.versions and self.versions[0] <= through:
            self.start, _ = self.versions.popleft(), self.events.popleft()


class Feed:
    """A thread reads the log while anything watches. It queues nothing for a watcher: one that lags reads the log."""

    def __init__(self, log: ChangeLog) -> None:
        self._log, self._commits = log, itertools.count(1)
        self._topics: dict[type[Resource], weakref.WeakValueDictionary[str | None, _Topic]] = {}
        self._unstarted = weakref.WeakSet[_Topic]()
        self._cached, self._cached_bytes = deque[tuple[weakref.ref[_Topic], int, int]](), 0
        self._reached: int | None = None
        self._lock, self._woken, self._is_running = threading.Lock(), threading.Event(), False
        after_fork(self, Feed._leave_parent)

    def follow(self, cursor: Cursor, kind: type[Resource], namespace: str | None) -> None:
        """Until its `topic` is unset or it is dropped, the cursor is woken for these changes and moved past others."""
        if cursor.topic is not None and self._is_running:
            return
        with self._lock:
            topics = self._topics.get(kind, weakref.WeakValueDictionary())
            self._topics = self._topics | {kind: topics}  # a copy, because `_hear` takes no lock
            cursor.topic = topic = topics.setdefault(namespace, _Topic())
            topic.cursors.add(cursor)
            if topic.start is None:
                self._unstarted.add(topic)
                self._woken.set()
            if not self._is_running:
                threading.Thread(target=self._run, name="admission-watch", daemon=True).start()
                self._is_running = True

    def catch_up(self, cursor: Cursor) -> None:
        with self._lock:
            if (topic := cursor.topic) is not None:
                topic.skip([cursor], self._reached)

    def take(self, cursor: Cursor, was_waiting: bool) -> Sequence[Event[Any]] | None:
        """The cursor's next event, if there is one yet. None if only the log can tell.

        A secret goes only to a watcher that was waiting for it. By any later time it may have been replaced.
        """
        with self._lock:
            if cursor.must_read:
                cursor.must_read = False
                return None
            if (topic := cursor.topic) is None or topic.start is None:
                return ()
            if cursor.reached < topic.start:
                return None
            if (place := bisect.bisect(topic.versions, cursor.reached)) == len(topic.events):
                return ()
            if not was_waiting and _has_secrets(topic.events[place]):
                return None
            cursor.reached = topic.versions[place]
            return (topic.events[place],)

    def _hear(self, places: Collection[Place]) -> None:
        if next(self._commits) % _MOST_UNREAD == 0 or any(self._topics_at(each) for each in places):
            self._woken.set()

    def _topics_at(self, place: Place) -> list[_Topic]:
        name, namespace = place
        of_kind = (topics for kind, topics in self._topics.items() if kind_info(kind).name == name)
        return [topic for topics in of_kind for each in {namespace, None} if (topic := topics.get(each)) is not None]

    def _run(self) -> None:
        idle = 0
        with waking(self._log, self._hear):
            while True:
                self._woken.wait(_POLL)
                self._woken.clear()
                with self._lock:
                    self._topics = {kind: topics for kind, topics in self._topics.items() if topics}
                    if not self._topics:
                        self._reached, idle = None, idle + 1
                        if idle > _LINGER:
                            self._is_running = False
                            return
                        continue
                idle = 0
                _wake(self._advance())

    def _advance(self) -> Collection[Cursor]:
        """Read once, and return the cursors that should look."""
        with self._lock:
            kinds, starting = [*self._topics], [*self._unstarted]
        try:
            after = self._log.version() if self._reached is None else self._reached
            events, reached = self._log.read(kinds, after, BATCH)
            is_behind = after < reached < self._log.version()
            with self._lock:
                for topic in starting:
                    topic.start = after
                    self._unstarted.discard(topic)
                changed = self._cache(events)
                self._reached = reached
                cursors = [cursor for topic in {*starting, *changed} for cursor in topic.cursors]
        except Exception:  # each watcher now reads the log itself, and so meets the error if it concerns it
            with self._lock:
                return self._start_over()
        if is_behind:
            self._woken.set()
        return cursors

    def _cache(self, events: Sequence[Event[Any]]) -> Collection[_Topic]:
        changed, before = set[_Topic](), self._reached or 0
        for event in events:
            if not (topics := [each for each in self._topics_at(place_of(event.object)) if each.start is not None]):
                continue
            event, size = shared(event), size_of(event)
            for topic in topics:
                if topic not in changed:
                    topic.skip(topic.cursors, before)
                    changed.add(topic)
                if event.type != "ADDED" and topic.last_secret:  # which this may replace, as only the log can tell
                    topic.drop(min(topic.last_secret, before))
                if _has_secrets(event):
                    topic.last_secret = version_of(event)
                topic.versions.append(version_of(event))
                topic.events.append(event)
                self._cached.append((weakref.ref(topic), version_of(event), size))
                self._cached_bytes += size
        while len(self._cached) > _CACHED_EVENTS or self._cached_bytes > _CACHED_BYTES:
            holder, version, size = self._cached.popleft()
            self._cached_bytes -= size
            if (oldest := holder()) is not None:
                oldest.drop(version)
        return changed

    def _start_over(self) -> Collection[Cursor]:
        topics = [topic for each in self._topics.values() for topic in each.values()]
        for topic in topics:
            topic.skip(topic.cursors, self._reached)
            topic.versions, topic.events, topic.start = deque(), deque(), None
        self._unstarted.update(topics)
        self._reached = None
        for cursor in (cursors := [cursor for topic in topics for cursor in topic.cursors]):
            cursor.must_read = True
        return cursors

    def _leave_parent(self) -> None:
        self._lock, self._woken, self._is_running = threading.Lock(), threading.Event(), False
        self._reached = None  # the parent's thread may have been halfway through a batch
        for cursor in self._start_over():
            cursor.wake = cursor.loop = None


def _has_secrets(event: Event[Any]) -> bool:
    return may_hold_secrets(event.object) or (event.previous is not None and may_hold_secrets(event.previous))


def _wake(cursors: Iterable[Cursor]) -> None:
    """An event loop is interrupted once for all of its watchers."""
    by_loop = defaultdict[Any, list[Callable[[], object]]](list)
    for cursor in cursors:
        if (wake := cursor.wake) is not None:
            by_loop[cursor.loop].append(wake)
    _call(by_loop.pop(None, ()))
    for loop, wakes in by_loop.items():
        with contextlib.suppress(RuntimeError):  # it has been closed
            loop.call_soon_threadsafe(_call, wakes)


def _call(wakes: Iterable[Callable[[], object]]) -> None:
    for wake in wakes:
        wake()


_feeds: "weakref.WeakValueDictionary[int, Feed]" = weakref.WeakValueDictionary()


def feed_of(log: ChangeLog) -> Feed:
    """Control planes on one store share it. It holds the log, so the id stands for no other while it lives."""
    return _feeds.setdefault(id(log), Feed(log))
