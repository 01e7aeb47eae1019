"""A caller's view of the change log: one kind, one selector and one position."""

import math
import re
import threading
import time
import weakref
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self

from admission._storage import (
    Event,
    EventType,
    Store,
    change_log_of,
    failing_as_store,
    initial_events,
    out_of_reach,
    read_page,
    shared,
    version_of,
)
from admission.control_plane._feed import BATCH, Cursor, feed_of
from api_types._internal import R, Selector, with_metadata
from fault import BadRequest, Internal
from fault._wording import quote

if TYPE_CHECKING:
    import asyncio

_LONGEST_SLEEP = 3600
_recast = weakref.WeakKeyDictionary[Event[Any], dict[EventType, Event[Any]]]()
"""What an event that changes labels is to a selector. Watchers share that too."""


class _Read(NamedTuple):
    events: Sequence[Event[Any]]
    reached: int
    newest: int


class Position(Generic[R]):
    """All the state of a watch, so that a wait or a read can be abandoned at any point.

    Raises BadRequest for a bad cursor, and Internal for a store that keeps no change log.
    """

    def __init__(
        self,
        store: Store,
        kind: type[R],
        namespace: str | None,
        selector: Selector,
        after: str | None,
        timeout: float | None,
    ) -> None:
        if (log := change_log_of(store)) is None:
            raise Internal("this store keeps no change log, so it cannot be watched", code="no-change-log")
        if after is not None and not (isinstance(after, str) and re.fullmatch("[0-9]{1,18}", after)):
            raise BadRequest(f"{quote(after)} is not a resourceVersion", code="invalid-version")
        self._store, self._log, self._feed = store, log, feed_of(log)
        self._kind, self._namespace, self._selector = kind, namespace, selector
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self.cursor, self._must_list, self._delivered = Cursor(int(after or 0)), after is None, after
        self.ready = deque[Event[R]]()
        """Those that have been read and selected, but not delivered."""
        self._backlog_ends: int | None = None
        self._is_closed = False

    @property
    def version(self) -> str | None:
        if self.ready or self._must_list or self._is_closed:
            return self._delivered
        self._feed.catch_up(self.cursor)
        return str(self.cursor.reached)

    @property
    def is_over(self) -> bool:
        """What was committed before it began is delivered, however short the timeout."""
        if self._is_closed or self.ready or self._backlog_ends is None:
            return self._is_closed
        return time.monotonic() >= self._deadline and self.cursor.reached >= self._backlog_ends

    @property
    def seconds_left(self) -> float:
        return min(max(self._deadline - time.monotonic(), 0), _LONGEST_SLEEP)

    def deliver(self) -> Event[R] | None:
        try:
            event = self.ready.popleft()
        except IndexError:
            return None
        self._delivered = event.object.metadata.resource_version
        return event

    def take(self, was_waiting: bool) -> bool | None:
        """Move on with what the feed has. False if it is time to wait, and None if it is time to `read`."""
        self._feed.follow(self.cursor, self._kind, self._namespace)
        if self._backlog_ends is None or self.cursor.reached < self._backlog_ends:
            return None  # the feed may not have come that far
        if (events := self._feed.take(self.cursor, was_waiting)) is None:
            return None
        self._select(events)
        return bool(events)

    def read(self) -> _Read:
        """It moves nothing until it is given to `accept`."""
        after = self.cursor.reached
        if self._must_list:
            page = read_page(self._store, self._kind, self._namespace, self._selector)
            return _Read(initial_events(page), int(page.version or 0), int(page.version or 0))
        with failing_as_store():
            if after > (newest := self._log.version()):
                raise out_of_reach(after)
            events, reached = self._log.read([self._kind], after, BATCH)
        return _Read([shared(each) for each in events if self._is_within(each)], reached, newest)

    def accept(self, read: _Read) -> None:
        self._select(read.events)
        self.cursor.reached, self._must_list = max(read.reached, self.cursor.reached), False
        self._backlog_ends = read.newest if self._backlog_ends is None else self._backlog_ends

    def close(self) -> None:
        self._delivered, self._is_closed = self.version, True
        self.ready, self.cursor.topic = deque(), None

    def _is_within(self, event: Event[Any]) -> bool:
        return self._namespace in (None, event.object.metadata.namespace)

    def _select(self, events: Sequence[Event[Any]]) -> None:
        self.ready.extend(filter(None, map(self._through_selector, events)))

    def _through_selector(self, event: Event[R]) -> Event[R] | None:
        obj, before = event.object, event.previous
        if before is None:
            return event if self._selector.matches(obj.metadata) else None
        was_in = event.type != "ADDED" and self._selector.matches(before.metadata)
        if event.type != "DELETED" and self._selector.matches(obj.metadata):
            shown = Event("MODIFIED" if was_in else "ADDED", obj)
        elif was_in:
            shown = Event("DELETED", with_metadata(before, resource_version=str(version_of(event))))
        else:
            return None
        return _recast.setdefault(event, {}).setdefault(shown.type, shown)


class _Resumable:
    _position: Position[Any]

    @property
    def version(self) -> str | None:
        """The version from which another watch can resume. It advances even while no event matches."""
        return self._position.version


class Watch(_Resumable, Generic[R]):
    """An iterator of events. To stop early, drop it, or close it from any thread."""

    def __init__(self, position: Position[R]) -> None:
        self._position, self._woken, self._in_use = position, threading.Event(), threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event[R]:
        if not self._in_use.acquire(blocking=False):
            raise ValueError("another thread is already waiting on this watch")
        try:
            return self._next()
        finally:
            self._in_use.release()

    def _next(self) -> Event[R]:
        position, was_waiting = self._position, False
        position.cursor.wake = self._woken.set
        while True:
            self._woken.clear()
            if position.is_over:
                position.close()
                raise StopIteration
            if (event := position.deliver()) is not None:
                return event
            if (has_moved := position.take(was_waiting)) is None:
                position.accept(position.read())
            elif not has_moved:
                was_waiting = self._woken.wait(position.seconds_left)

    def close(self) -> None:
        self._position.close()
        self._woken.set()


class AsyncWatch(_Resumable, Generic[R]):
    """`Watch` for asyncio. It holds no thread while it waits, and a wait that is cancelled loses nothing."""

    def __init__(self, position: Position[R]) -> None:
        self._position, self._is_in_use = position, False
        self._alarm: _Alarm | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event[R]:
        if self._is_in_use:
            raise RuntimeError("another task is already waiting on this watch")
        self._is_in_use = True
        try:
            return await self._next()
        finally:
            self._is_in_use = False

    async def _next(self) -> Event[R]:
        import asyncio  # only its users pay for importing it

        position, was_waiting, loop = self._position, False, asyncio.get_running_loop()
        if (alarm := self._alarm) is None or position.cursor.loop is not loop:
            alarm = self._alarm = _Alarm(loop, asyncio.Event())
            position.cursor.loop, position.cursor.wake = loop, alarm.woken.set
        while True:
            alarm.woken.clear()
            if position.is_over:
                await self.aclose()
                raise StopAsyncIteration
            if (event := position.deliver()) is not None:
                return event
            if (has_moved := position.take(was_waiting)) is None:
                position.accept(await asyncio.to_thread(position.read))
            elif not has_moved:
                alarm.timer = alarm.timer or loop.call_later(position.seconds_left, alarm.ring)
                was_waiting = await alarm.woken.wait()

    async def aclose(self) -> None:
        self._position.close()
        if self._alarm is not None and not self._alarm.loop.is_closed():
            self._alarm.loop.call_soon_threadsafe(self._alarm.ring)


class _Alarm:
    """One timer for all the waits of a watch: each event is waited for by every watcher."""

    def __init__(self, loop: "asyncio.AbstractEventLoop", woken: "asyncio.Event") -> None:
        self.loop, self.woken = loop, woken
        self.timer: asyncio.TimerHandle | None = None

    def ring(self) -> None:
        if self.timer is not None:
            self.timer.cancel()
        self.timer = None
        self.woken.set()
