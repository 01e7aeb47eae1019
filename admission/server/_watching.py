"""A watch of one kind, as the lines that Kubernetes would send."""

import contextlib
import functools
import time
from collections.abc import Hashable, Sequence
from typing import Any

from anyio import to_thread
from starlette.datastructures import QueryParams

from admission._storage import Event
from admission.control_plane import ControlPlane
from admission.server import _options as asked
from admission.server._streams import END_OF_INITIAL_EVENTS, Lines, line
from admission.server._views import TableView, View
from api_types import Resource
from api_types._internal import kind_info

_BOOKMARK_SECONDS = 60.0
_INITIAL_BATCH = 100
_MOST_KEPT = 4 << 20  # bytes


class Watching:
    """All the watches of one control plane. Those that see an event in the same way share its line."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._kept, self._kept_bytes = plane, dict[Hashable, bytes](), 0

    async def lines(self, view: View, namespace: str | None, query: QueryParams) -> Lines:
        options, selection = asked.watch_options(query), asked.selection(query)
        after, deadline, existing = options.after, time.monotonic() + options.seconds, list[Resource]()
        listing = functools.partial(self._plane.list, view.kind, namespace)
        if options.initial_events:
            page = await to_thread.run_sync(functools.partial(listing, **selection))
            asked.require_version(query, after := page.version)
            # Oldest first, so that a client that is cut off among them misses none when it resumes.
            existing = sorted(page, key=_version, reverse=True)
            del page
        elif after is None:
            after = (await to_thread.run_sync(functools.partial(listing, limit=1))).version
        yield b""
        while existing:
            batch = [existing.pop() for _ in range(min(_INITIAL_BATCH, len(existing)))]
            yield await to_thread.run_sync(_added, view, batch)
            del batch
        if options.marks_their_end:
            yield line("BOOKMARK", view.bookmark({"resourceVersion": after, **END_OF_INITIAL_EVENTS}))
        while True:
            seconds = max(0, min(deadline - time.monotonic(), _BOOKMARK_SECONDS))
            watch = self._plane.watch_async(view.kind, namespace, after=after, **selection, timeout=seconds)
            async with contextlib.aclosing(watch):
                async for event in watch:
                    yield self._line(view, event)
            after = watch.version
            if options.bookmarks:
                yield line("BOOKMARK", view.bookmark({"resourceVersion": after}))
            if time.monotonic() >= deadline:
                return

    def _line(self, view: View, event: Event[Any]) -> bytes:
        # A table has the age, which does not keep, and a secret may be replaced.
        if isinstance(view, TableView) or (view.secrets and kind_info(view.kind).has_hidden_fields):
            return line(event.type, view.one(event.object))
        if (made := self._kept.get(key := (view, event.type, event.object.metadata.resource_version))) is None:
            made = line(event.type, view.one(event.object))
            if self._kept_bytes > _MOST_KEPT:
                self._kept, self._kept_bytes = {}, 0
            self._kept[key], self._kept_bytes = made, self._kept_bytes + len(made)
        return made


def _added(view: View, objects: Sequence[Resource]) -> bytes:
    return b"".join(line("ADDED", view.one(obj)) for obj in objects)


def _version(obj: Resource) -> int:
    version = obj.metadata.resource_version or ""
    return int(version) if version.isdecimal() else 0
