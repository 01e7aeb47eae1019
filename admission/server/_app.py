import contextlib
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import attrs
from anyio import to_thread
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from admission._core import Identity
from admission.control_plane import ControlPlane
from admission.files import FileSource
from admission.server._access import Access, Authenticator, Authorizer, Gate
from admission.server._discovery import discovery
from admission.server._metrics import Metrics
from admission.server._resources import Resources, plane_of
from admission.server._responses import MethodNotAllowed, fault_response, json_response, log_failure
from admission.server._routing import no_such_route
from api_types import Resource
from api_types._internal import Kinds
from fault import Fault, NotFound, Unavailable

_CORE_NAMESPACES = "/api/v1/namespaces/"


def create_app(
    source: ControlPlane | FileSource,
    kinds: Iterable[type[Resource]],
    *,
    authenticator: Authenticator,
    authorizer: Authorizer,
) -> ASGIApp:
    """An ASGI app that serves `kinds` from a control plane or, read-only, from files. Run it, or mount it."""
    return as_app(_Api(source, list(Kinds(kinds)), Gate(authenticator, authorizer)).respond)


def as_app(respond: Callable[[Request, str], Awaitable[Response]]) -> ASGIApp:
    """`respond` gets the path below the mount. Whatever it raises becomes a Status."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        try:
            response = await respond(Request(scope, receive), scope["path"].removeprefix(scope.get("root_path", "")))
        except Exception as error:
            response = fault_response(error)
        await response(scope, receive, send)

    return app


def metrics_app(metrics: Metrics, authenticator: Authenticator, authorizer: Authorizer) -> ASGIApp:
    gate = Gate(authenticator, authorizer)

    async def respond(request: Request, path: str) -> Response:
        await gate.require(await gate.identify(request), Access("get"))
        if path != "/metrics":
            raise NotFound("this port serves only /metrics", code="no-such-route")
        return Response(generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return as_app(respond)


class _Api:
    def __init__(self, source: ControlPlane | FileSource, kinds: list[type[Resource]], gate: Gate) -> None:
        self._source, self._kinds, self._gate = source, kinds, gate
        self._documents, self._resources = discovery(kinds), Resources(source, kinds, gate)

    async def respond(self, request: Request, path: str) -> Response:
        if path == "/healthz":
            return PlainTextResponse("ok")
        if path == "/readyz":
            return await to_thread.run_sync(self._readiness)
        identity = await self._gate.identify(request)
        if path.startswith("/apis/") and path.rstrip("/") not in self._documents:
            return await self._resources.respond(request, identity)
        response = await self._describe(path.rstrip("/"), identity)
        if request.method not in ("GET", "HEAD"):
            raise MethodNotAllowed(request.method)
        return response

    async def _describe(self, path: str, identity: Identity) -> Response:
        if path in self._documents:
            return await to_thread.run_sync(lambda: json_response(self._documents[path]()))
        if path == "/status":
            await self._gate.require(identity, Access("get"))
            return await to_thread.run_sync(lambda: json_response(self._status()))
        if path == "/openapi/v2":  # kubectl asks for it before it applies a List, and needs nothing from it
            return Response()
        if path.startswith(_CORE_NAMESPACES) and "/" not in (name := path.removeprefix(_CORE_NAMESPACES)):
            # After a 404, kubectl would blame the namespace. Here every namespace may be used.
            return json_response({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        raise no_such_route()

    def _readiness(self) -> Response:
        try:
            for kind in self._kinds[:1]:
                with contextlib.suppress(NotFound):  # no object is read, so that a damaged one takes no replica out
                    plane_of(self._source).get(kind, "readyz", "readyz")
        except Fault as fault:
            log_failure(fault, None)
            # Anyone may ask, so it says no more.
            return json_response(Unavailable("the store cannot be read").to_status(), Unavailable.status)
        return PlainTextResponse("ok")

    def _status(self) -> dict[str, Any]:
        if not isinstance(self._source, FileSource):
            return {"mode": "store"}
        snapshot, failure = self._source.snapshot, self._source.last_failure
        return {
            "mode": "file",
            "revision": snapshot.revision,
            "hash": snapshot.hash,
            "counts": {kind.plural: count for kind in self._kinds if (count := snapshot.count(kind, None))},
            "lastFailure": failure and {"findings": [attrs.asdict(finding) for finding in failure.findings]},
        }
