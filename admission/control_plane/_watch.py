"""A caller's view of the change log: one kind, one selector and one position."""

import math
import re
import threading
import time
from collections.abc import AsyncGenerator, Generator, Iterator, Sequence
from typing import Any, Generic, Self

from admission._storage import Event, Store, change_log_of, failing_as_store, read_page, version_of
from admission.control_plane._feed import BATCH, feed_of
from api_types._internal import R, Selector, with_metadata
from fault import BadRequest, Internal
from fault._wording import quote

_LONGEST_SLEEP = 3600


class Position(Generic[R]):
    """Raises BadRequest for a bad cursor, and Internal for a store that keeps no change log."""

    def __init__(
        self,
        store: Store,
        kind: type[R],
        namespace: str | None,
        selector: Selector,
        after: str | None,
        timeout: float | None,
    ) -> None:
        self._store = store
        if (log := change_log_of(store)) is None:
            raise Internal("this store keeps no change log, so it cannot be watched", code="no-change-log")
        if after is not None and not (isinstance(after, str) and re.fullmatch("[0-9]{1,18}", after)):
            raise BadRequest(f"{quote(after)} is not a resourceVersion", code="invalid-version")
        self._log, self.feed = log, feed_of(log)
        self.kind, self._namespace, self._selector = kind, namespace, selector
        self.version = None if after is None else int(after)
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._backlog_ends: int | None = None

    def at_hand(self) -> tuple[Sequence[Event[Any]], int] | None:
        """The next changes, if that takes no read of the store. The first read is always one, so that it is fresh."""
        return None if self._backlog_ends is None else self.feed.recent(self.kind, self.version or 0)

    def read(self) -> tuple[Sequence[Event[Any]], int]:
        with failing_as_store():
            if self._backlog_ends is None:
                self._backlog_ends = self._log.version()
            if self.version is not None:
                return self._log.read([self.kind], self.version, BATCH)
        page = read_page(self._store, self.kind, self._namespace, self._selector)
        return [Event("ADDED", obj) for obj in page], int(page.version or 0)

    def pass_on(self, events: Sequence[Event[Any]], reached: int) -> Iterator[Event[R]]:
        for event in events:
            self.version = self.version if self.version is None else version_of(event)
            if self._namespace in (None, event.object.metadata.namespace) and (shown := self._through_selector(event)):
                yield shown
        self.version = reached

    @property
    def seconds_left(self) -> float | None:
        """None once it is over. What was committed before it began is delivered, however short the timeout."""
        left = self._deadline - time.monotonic()
        if left <= 0 and (self.version or 0) >= (self._backlog_ends or 0):
            return None
        return min(max(left, 0), _LONGEST_SLEEP)

    def _through_selector(self, event: Event[R]) -> Event[R] | None:
        obj, before = event.object, event.object if event.previous is None else event.previous
        was_in = event.type != "ADDED" and self._selector.matches(before.metadata)
        is_in = event.type != "DELETED" and self._selector.matches(obj.metadata)
        if is_in:
            return Event("MODIFIED" if was_in else "ADDED", obj)
        return (
            Event("DELETED", with_metadata(before, resource_version=obj.metadata.resource_version)) if was_in else None
        )


class _Resumable:
    _position: Position[Any]

    @property
    def version(self) -> str | None:
        """The version from which another watch can resume. It advances even while no event matches."""
        return None if self._position.version is None else str(self._position.version)


class Watch(_Resumable, Generic[R]):
    """An iterator of events. To stop early, drop it or close it."""

    def __init__(self, position: Position[R]) -> None:
        self._position, self._events = position, _follow(position)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event[R]:
        return next(self._events)

    def close(self) -> None:
        self._events.close()


class AsyncWatch(_Resumable, Generic[R]):
    """`Watch` for asyncio. It holds no thread while it waits."""

    def __init__(self, position: Position[R]) -> None:
        self._position, self._events = position, _follow_async(position)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event[R]:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


def _follow(position: Position[R]) -> Generator[Event[R], None, None]:
    woken = threading.Event()
    with position.feed.subscription(position.kind, woken.set):
        while True:
            woken.clear()
            events, reached = position.at_hand() or position.read()
            yield from position.pass_on(events, reached)
            if (left := position.seconds_left) is None:
                return
            if not events:
                woken.wait(left)


async def _follow_async(position: Position[R]) -> AsyncGenerator[Event[R], None]:
    import asyncio  # only its users pay for importing it

    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    alarm: asyncio.TimerHandle | None = None  # one for all the waits: each event is waited for by every watcher

    def ring() -> None:
        nonlocal alarm
        alarm = None
        woken.set()

    with position.feed.subscription(position.kind, lambda: loop.call_soon_threadsafe(woken.set)):
        try:
            while True:
                woken.clear()
                events, reached = position.at_hand() or await asyncio.to_thread(position.read)
                for event in position.pass_on(events, reached):
                    yield event
                if (left := position.seconds_left) is None:
                    return
                if not events:
                    alarm = alarm or loop.call_later(left, ring)
                    await woken.wait()
        finally:
            if alarm:
                alarm.cancel()
