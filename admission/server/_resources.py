"""The resource routes: authorize, guard, read the body, and hand over to the control plane."""

from collections.abc import Container, Iterable

import attrs
from anyio import to_thread
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from admission._core import Identity, Pipeline
from admission.control_plane import ControlPlane, async_plane_of
from admission.files import FileSource
from admission.server import _options as asked
from admission.server._access import Access, Guard
from admission.server._bodies import read_body
from admission.server._responses import MethodNotAllowed, fault_response, json_response
from admission.server._routing import ResourceRoutes
from admission.server._streams import Streams
from admission.server._views import View, view_for
from admission.server._watching import Watching
from admission.server._writing import Writing
from api_types import Resource

_READ_ONLY = Pipeline([])


class Resources:
    def __init__(
        self, source: ControlPlane | FileSource, kinds: Iterable[type[Resource]], guard: Guard, streams: Streams
    ) -> None:
        self._source, self._router, self._guard, self._streams = source, ResourceRoutes(kinds), guard, streams
        self.plane = source if isinstance(source, ControlPlane) else ControlPlane(source, _READ_ONLY)
        self._async_plane = async_plane_of(self.plane)
        self._watching = Watching(self.plane)

    async def respond(self, request: Request, identity: Identity) -> ASGIApp:
        access, api_version = self._router.find(request)
        assert access.kind
        try:
            await self._guard.require(identity, access)
            view = view_for(request, access.kind, api_version, await self._guard.shows_secrets(identity, access))
            if access.verb not in ("get", "list"):
                return await self._write(request, identity, access, view)
            if asked.is_watch(request):
                return self._watch(request, identity, access, view)
            return await to_thread.run_sync(self._read, access, view, request.query_params)
        except Exception as error:
            return fault_response(error, access)

    def _read(self, access: Access, view: View, query: QueryParams) -> Response:
        # From one snapshot, even if the files are reloaded meanwhile.
        plane = ControlPlane(self._source.snapshot, _READ_ONLY) if isinstance(self._source, FileSource) else self.plane
        if access.name:
            return json_response(view.one(plane.get(view.kind, access.namespace, access.name)))
        page = plane.list(view.kind, access.namespace, **asked.selection(query), **asked.paging(query))
        asked.require_version(query, page.version)
        metadata = {"resourceVersion": page.version, "continue": page.next}
        return json_response(view.many(page, {key: value for key, value in metadata.items() if value}))

    def _watch(self, request: Request, identity: Identity, access: Access, view: View) -> ASGIApp:
        if not self.plane.can_watch:
            raise MethodNotAllowed("watch", advice="list again instead")
        if access.name:
            raise MethodNotAllowed("watch", advice="watch the collection, with fieldSelector=metadata.name=NAME")

        async def is_still_allowed() -> bool:
            caller = await self._guard.identify(request)
            allowed = await self._guard.allows(caller, access)
            return allowed and await self._guard.shows_secrets(caller, access) == view.secrets

        lines = self._watching.lines(view, access.namespace, request.query_params)
        return self._streams.response(lines, access, is_still_allowed)

    async def _write(self, request: Request, identity: Identity, access: Access, view: View) -> Response:
        if isinstance(self._source, FileSource):
            self._source.transaction(())  # which refuses, before any body is read
        writing = Writing(self._async_plane, access, view, request.query_params, await read_body(request))
        if access.verb == "delete" and access.name is None:
            writing.names = await self._deletable(identity, access, view.kind, request.query_params)
        return await writing.respond(identity)

    async def _deletable(
        self, identity: Identity, access: Access, kind: type[Resource], query: QueryParams
    ) -> Container[str]:
        """The selected names. The caller must be one who could have listed them, and deleted them one by one."""
        await self._guard.require(identity, attrs.evolve(access, verb="list"))
        listed = await self._async_plane.list(kind, access.namespace, **asked.selection(query))
        names = {obj.metadata.name for obj in listed}
        for name in names:
            await self._guard.require(identity, attrs.evolve(access, name=name))
        return names
