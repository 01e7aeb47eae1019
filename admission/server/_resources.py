"""The resource routes: authorize, guard, read the body, and hand over to the control plane."""

from collections.abc import Iterable
from typing import Any

import attrs
from anyio import to_thread
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from admission._core import Identity, QuietPipeline, Review
from admission.control_plane import ControlPlane, WriteOptions
from admission.files import FileSource
from admission.server import _inputs as inputs
from admission.server._access import Access, Guard
from admission.server._redaction import redacted
from admission.server._responses import add_warnings, fault_response, json_response
from admission.server._routing import ResourceRoutes
from admission.server._writers import Writers
from api_types import Resource
from api_types._internal import kind_info
from fault import Fault

_READ_ONLY = QuietPipeline([])


class Resources:
    def __init__(self, source: ControlPlane | FileSource, kinds: Iterable[type[Resource]], guard: Guard) -> None:
        self._source, self._router, self._guard = source, ResourceRoutes(kinds), guard
        self._writers = Writers()

    async def respond(self, request: Request, identity: Identity) -> Response:
        access = self._router.access(request)
        try:
            await self._guard.require(identity, access)
            of_secrets = Access("read-secrets", access.kind, access.namespace, access.name, access.subresource)
            secrets = not (access.kind and kind_info(access.kind).has_hidden_fields) or await self._guard.allows(
                identity, of_secrets
            )
            call = _Call(plane_of(self._source), access, request.query_params, identity, secrets)
            if access.verb in ("get", "list"):
                return await to_thread.run_sync(call.read)
            if isinstance(self._source, FileSource):
                self._source.snapshot.transaction(())  # which refuses, before any body is read
            body = await inputs.read_body(request)
            return await self._writers.run(access.namespace, lambda: call.write(body))
        except Exception as error:
            return fault_response(error, access)


def plane_of(source: ControlPlane | FileSource) -> ControlPlane:
    """For one request, which thus sees one snapshot."""
    return source if isinstance(source, ControlPlane) else ControlPlane(source.snapshot, _READ_ONLY)


@attrs.define
class _Call:
    """The part of a request that may be slow, and so runs on a thread."""

    plane: ControlPlane
    access: Access
    query: QueryParams
    identity: Identity
    secrets: bool

    def read(self) -> Response:
        kind, namespace, name = self._target()
        options = inputs.list_options(self.query)
        if name:
            return json_response(self._shown(self.plane.get(kind, namespace, name)))
        page = self.plane.list(kind, namespace, **options)
        head = {"apiVersion": kind.api_version, "kind": f"{kind.kind}List"}
        metadata = {"continue": page.next} if page.next else {}
        return json_response(head | {"metadata": metadata, "items": [self._shown(obj) for obj in page]})

    def write(self, body: bytes) -> Response:
        warnings: list[Fault] = []
        reviews: list[Review[Any]] = []
        try:
            document = inputs.parse_object(body) if body or self.access.verb != "delete" else {}
            # kubectl asks for a dry run of a delete in the body only.
            dry_run = inputs.is_dry_run(self.query, document if self.access.verb == "delete" else {})
            result = self._write(
                document,
                WriteOptions(
                    identity=self.identity, dry_run=dry_run, on_warning=warnings.append, on_review=reviews.append
                ),
            )
            response = json_response(self._shown(result), 201 if self.access.verb == "create" else 200)
        except Fault as fault:
            response = fault_response(fault, self.access)
        add_warnings(response, warnings, self.access)
        if reviews:
            response.headers["Audit-Id"] = reviews[0].id
        return response

    def _write(self, document: dict[str, Any], options: WriteOptions) -> Resource:
        plane, verb, (kind, namespace, name) = self.plane, self.access.verb, self._target()
        if verb == "delete":
            version, uid = inputs.preconditions(document)
            return plane.delete(kind, namespace, name, resource_version=version, uid=uid, **options)
        document = inputs.addressed(document, self.access)
        if verb == "patch":
            patch = plane.patch_status if self.access.subresource else plane.patch
            return patch(kind, namespace, name, document, **options)
        if verb == "update":
            update = plane.update_status if self.access.subresource else plane.update
            return update(kind.from_dict(document), **options)
        if isinstance(metadata := document.get("metadata"), dict) and isinstance(metadata.get("name"), str):
            self.access = Access(verb, kind, namespace, metadata["name"])  # for kubectl to say what was refused
        return plane.create(kind.from_dict(document), **options)

    def _target(self) -> tuple[type[Resource], str | None, str]:
        assert self.access.kind
        return self.access.kind, self.access.namespace, self.access.name or ""

    def _shown(self, obj: Resource) -> dict[str, Any]:
        return obj.to_dict() if self.secrets else redacted(obj)
