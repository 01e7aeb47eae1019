"""A watch of one kind, as the lines that Kubernetes would send."""

import contextlib
import functools
import time
import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any

from anyio import to_thread
from starlette.datastructures import QueryParams

from admission._storage import Event, initial_events
from admission.control_plane import ControlPlane, Page
from admission.server import _options as asked
from admission.server._streams import END_OF_INITIAL_EVENTS, Lines, line
from admission.server._views import TableView, View

_BOOKMARK_SECONDS = 60.0
_INITIAL_BYTES = 64 << 10


class Watching:
    """All the watches of one control plane. Those that see an event in the same way share its line."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._lines = weakref.WeakKeyDictionary[Event[Any], dict[View, bytes]]()
        """A line goes with its event, so none outlasts a secret."""

    async def lines(self, view: View, namespace: str | None, query: QueryParams) -> Lines:
        options, selection = asked.watch_options(query), asked.selection(query)
        after, deadline, existing = options.after, time.monotonic() + options.seconds, deque[Event[Any]]()
        listing = functools.partial(self._plane.list, view.kind, namespace)
        if options.initial_events:
            after, existing = await to_thread.run_sync(lambda: _as_events(listing(**selection)))
            asked.require_version(query, after)
        elif after is None:
            after = (await to_thread.run_sync(functools.partial(listing, limit=1))).version
        yield b""
        while existing:
            *short, last = await to_thread.run_sync(self._first_lines, view, existing)
            yield b"".join(short)
            yield last
            for _ in range(len(short) + 1):
                existing.popleft()
            del short, last
        if options.marks_their_end:
            yield line("BOOKMARK", view.bookmark({"resourceVersion": after, **END_OF_INITIAL_EVENTS}))
        while True:
            seconds = max(0, min(deadline - time.monotonic(), _BOOKMARK_SECONDS))
            watch = self._plane.watch_async(view.kind, namespace, after=after, **selection, timeout=seconds)
            async with contextlib.aclosing(watch):
                async for event in watch:
                    yield self._line(view, event)
                    del event  # a quiet watch keeps none
            after = watch.version
            if options.bookmarks:
                yield line("BOOKMARK", view.bookmark({"resourceVersion": after}))
            if time.monotonic() >= deadline:
                return

    def _first_lines(self, view: View, events: Iterable[Event[Any]]) -> list[bytes]:
        lines, size = list[bytes](), 0
        for event in events:
            lines.append(self._line(view, event))
            if (size := size + len(lines[-1])) >= _INITIAL_BYTES:
                break
        return lines

    def _line(self, view: View, event: Event[Any]) -> bytes:
        if isinstance(view, TableView):  # it has the age, which does not keep
            return line(event.type, view.one(event.object))
        if (made := (lines := self._lines.setdefault(event, {})).get(view)) is None:
            made = lines.setdefault(view, line(event.type, view.one(event.object)))
        return made


def _as_events(page: Page[Any]) -> tuple[str | None, deque[Event[Any]]]:
    return page.version, deque(initial_events(page))
