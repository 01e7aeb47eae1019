"""`namespaces` in the core group, which clients need to find. None is stored: any name may be used at any time."""

import asyncio
import contextlib
import hashlib
from collections.abc import Collection, Sequence

from anyio import to_thread
from starlette.requests import Request
from starlette.types import ASGIApp

from admission._core import Identity
from admission.control_plane import ControlPlane
from admission.server import _options as asked
from admission.server._access import Access, Guard
from admission.server._responses import MethodNotAllowed, json_response
from admission.server._streams import END_OF_INITIAL_EVENTS, Lines, Streams, line
from admission.server._views import Document, table, wants_table
from api_types import Metadata, Resource
from api_types._internal import DEFAULT_NAMESPACE, Selector


class Namespaces:
    """Lists the default namespace and those that hold an object, as far as the caller may list there."""

    def __init__(self, plane: ControlPlane, kinds: Sequence[type[Resource]], guard: Guard, streams: Streams) -> None:
        self._plane, self._guard, self._streams = plane, guard, streams
        self._kinds = [kind for kind in kinds if kind.namespaced]

    async def get(self, request: Request, identity: Identity) -> ASGIApp:
        """Every one exists. Or else, after a 404, kubectl would blame the namespace."""
        return json_response(_shown(request, [request.path_params["name"]], None, as_list=False))

    async def list(self, request: Request, identity: Identity) -> ASGIApp:
        selector = Selector(**asked.selection(request.query_params))
        if not asked.is_watch(request):
            names = await self._names(identity, selector)
            return json_response(_shown(request, sorted(names), _version(names), as_list=True))
        if not self._plane.can_watch:
            raise MethodNotAllowed("watch", advice="list again instead")

        async def is_same_caller() -> bool:
            return await self._guard.identify(request) == identity

        return self._streams.response(self._lines(request, identity, selector), None, is_same_caller)

    async def _names(self, identity: Identity, selector: Selector) -> set[str]:
        in_use, names = await to_thread.run_sync(lambda: [*map(self._plane.namespaces, self._kinds)]), set[str]()
        for kind, namespaces in zip(self._kinds, in_use, strict=True):
            for name in {DEFAULT_NAMESPACE, *namespaces} - names:
                if await self._shows(identity, selector, kind, name):
                    names.add(name)
        return names

    async def _shows(self, identity: Identity, selector: Selector, kind: type[Resource], name: str) -> bool:
        return selector.matches(Metadata(name=name)) and await self._guard.allows(identity, Access("list", kind, name))

    async def _lines(self, request: Request, identity: Identity, selector: Selector) -> Lines:
        """ADDED for each namespace as it gets its first object. One that is emptied stays until the next list."""
        options, news = asked.watch_options(request.query_params), asyncio.Queue[str | None](1)
        deadline = asyncio.get_running_loop().time() + options.seconds
        yield b""
        start = await to_thread.run_sync(self._store_version)
        names = await self._names(identity, selector)
        # A watcher that has missed some hears of all again. After a 410 it would list, and kopf ignores that list.
        if options.initial_events or options.after not in (None, _version(names)):
            # Only the last has a version to resume from.
            last = max(names, default=None)
            for name in sorted(names):
                yield line("ADDED", _shown(request, [name], _version(names if name == last else ()), as_list=False))
        if options.marks_their_end:
            metadata = {"resourceVersion": _version(names), **END_OF_INITIAL_EVENTS}
            yield line("BOOKMARK", {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})

        async def follow(kind: type[Resource]) -> None:
            with contextlib.suppress(Exception):  # the watch then ends, and the next one starts afresh
                async for event in self._plane.watch_async(kind, after=start):
                    name = event.object.metadata.namespace or ""
                    if (
                        event.type == "ADDED"
                        and name not in names
                        and await self._shows(identity, selector, kind, name)
                    ):
                        await news.put(name)
            await news.put(None)

        async def next_name() -> str | None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    return await news.get()
            return None

        followers = [asyncio.create_task(follow(kind)) for kind in self._kinds]
        try:
            while found := await next_name():
                if found not in names:
                    names.add(found)
                    yield line("ADDED", _shown(request, [found], _version(names), as_list=False))
        finally:
            for each in followers:
                each.cancel()

    def _store_version(self) -> str | None:
        """From a list that matches nothing."""
        pages = (self._plane.list(kind, DEFAULT_NAMESPACE, fields="metadata.name=") for kind in self._kinds)
        return next((page.version for page in pages), None)


def _version(names: Collection[str]) -> str:
    """A digest, so that any replica can tell whether a watcher knows just these."""
    return str(int.from_bytes(hashlib.sha256(" ".join(sorted(names)).encode()).digest()[:7]))


def _shown(request: Request, names: Sequence[str], version: str | None, as_list: bool) -> Document:
    versioned = {"resourceVersion": version} if version else {}
    items = [
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": name, **versioned},
            "status": {"phase": "Active"},
        }
        for name in names
    ]
    if wants_table(request):
        rows = (
            {"cells": [name, "Active", "<unknown>"], "object": item} for name, item in zip(names, items, strict=True)
        )
        return table({"Status": "string"}, rows, versioned)
    return {"apiVersion": "v1", "kind": "NamespaceList", "metadata": versioned, "items": items} if as_list else items[0]
