"""One reader of a change log, shared by all of its watchers."""

import contextlib
import itertools
import threading
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from admission._storage import ChangeLog, Event, version_of, waking
from api_types import Resource
from api_types._internal import kind_info, same_kind

BATCH = 256
_POLL = 0.05  # seconds
_LINGER = 20  # polls with no watcher, so that one which reconnects finds the thread still there


class _Recent:
    """The last changes to one kind. They are all that there are after `start`, up to the feed's cursor."""

    def __init__(self) -> None:
        self.events = deque[Event[Any]]()
        self.start: int | None = None
        self.wakers: set[Callable[[], object]] = set()


class Feed:
    """A thread reads the log while anything watches. It queues nothing for a watcher: one that lags reads the log."""

    def __init__(self, log: ChangeLog) -> None:
        self._log, self._lock, self._woken = log, threading.Lock(), threading.Event()
        self._kinds: dict[type[Resource], _Recent] = {}
        self._names: Collection[str] = ()
        self._cursor, self._is_running = 0, False

    @contextlib.contextmanager
    def subscription(self, kind: type[Resource], wake: Callable[[], object]) -> Iterator[None]:
        """Until it is left, `wake` is called from another thread whenever there may be more to read."""
        with self._lock:
            (recent := self._kinds.setdefault(kind, _Recent())).wakers.add(wake)
            if not self._is_running:
                threading.Thread(target=self._run, name="admission-watch", daemon=True).start()
                self._is_running = True
        self._woken.set()
        try:
            yield
        finally:
            recent.wakers.discard(wake)  # with no lock: the garbage collector may get here on any thread

    def recent(self, kind: type[Resource], after: int) -> tuple[Sequence[Event[Any]], int] | None:
        """What `ChangeLog.read` would give, or None if that is not at hand."""
        with self._lock:
            if (recent := self._kinds[kind]).start is None or after < recent.start:
                return None
            newest = itertools.takewhile(lambda each: version_of(each) > after, reversed(recent.events))
            return [*newest][::-1], max(after, self._cursor)

    def _run(self) -> None:
        idle = 0
        with waking(self._log, self._wake):
            while True:
                self._woken.wait(_POLL)
                self._woken.clear()
                with self._lock:
                    kinds = self._kinds = {kind: each for kind, each in self._kinds.items() if each.wakers}
                    kinds, idle = dict(kinds), 0 if kinds else idle + 1
                    if idle > _LINGER:
                        self._is_running = False
                        return
                self._names = {kind_info(kind).name for kind in kinds}
                for recent in self._advance(kinds) if kinds else ():
                    for wake in tuple(recent.wakers):
                        with contextlib.suppress(RuntimeError):  # its event loop has been closed
                            wake()

    def _wake(self, names: Collection[str]) -> None:
        if any(name in self._names for name in names):
            self._woken.set()

    def _advance(self, kinds: dict[type[Resource], _Recent]) -> Collection[_Recent]:
        """Read once, and return the kinds whose watchers should look."""
        try:
            after = self._cursor if any(each.start is not None for each in kinds.values()) else self._log.version()
            events, reached = self._log.read(kinds, after, BATCH)
        except Exception:  # each watcher now reads the log itself, and so meets the error if it concerns it
            with self._lock:
                for recent in kinds.values():
                    recent.events, recent.start = deque(), None
            return kinds.values()
        with self._lock:
            self._cursor, changed = reached, {each for each in kinds.values() if each.start is None}
            for recent in changed:
                recent.start = after
            for event in events:
                for recent in (each for kind, each in kinds.items() if same_kind(type(event.object), kind)):
                    recent.events.append(event)
                    changed.add(recent)
                    # Only the log learns at the commit that a secret has been replaced, so no copy of one is kept.
                    if len(recent.events) > BATCH or kind_info(type(event.object)).has_hidden_fields:
                        recent.start = version_of(recent.events.popleft())
        if len(events) == BATCH:
            self._woken.set()
        return changed


_feeds: "weakref.WeakValueDictionary[int, Feed]" = weakref.WeakValueDictionary()


def feed_of(log: ChangeLog) -> Feed:
    """Control planes on one store share it. It holds the log, so the id stands for no other while it lives."""
    return _feeds.setdefault(id(log), Feed(log))
