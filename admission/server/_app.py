import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

import attrs
from anyio import move_on_after, to_thread
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from admission._core import ANONYMOUS, Identity
from admission.control_plane import AsyncControlPlane, ControlPlane, blocking_plane_of
from admission.files import FileSource
from admission.server._access import Access, Authenticator, Authorizer, Guard
from admission.server._discovery import core_resources, discovery
from admission.server._metrics import Metrics
from admission.server._namespaces import Namespaces
from admission.server._resources import Resources
from admission.server._responses import MethodNotAllowed, fault_response, json_response, log_failure
from admission.server._streams import Streams
from api_types import Resource
from api_types._internal import Kinds
from fault import Fault, NotFound, Unavailable

_Handler: TypeAlias = Callable[[Request, Identity], Awaitable[ASGIApp]]

_READY_SECONDS = 4


def create_app(
    source: ControlPlane | AsyncControlPlane | FileSource,
    kinds: Iterable[type[Resource]],
    *,
    authenticator: Authenticator,
    authorizer: Authorizer,
    max_watches: int = 1000,
    stopping: asyncio.Event | None = None,
) -> ASGIApp:
    """Return an ASGI app that serves `kinds` from a control plane, or read-only from files. Run it or mount it.

    Setting `stopping` ends every watch. Open watches would otherwise hold up the shutdown of the host.
    """
    source = blocking_plane_of(source) if isinstance(source, AsyncControlPlane) else source
    kinds, guard, streams = list(Kinds(kinds)), Guard(authenticator, authorizer), Streams(max_watches, stopping)
    resources = Resources(source, kinds, guard, streams)
    plane, endpoint = resources.plane, Endpoint(resources.respond, guard)
    about, namespaces = _About(source, plane, kinds, guard), Namespaces(plane, kinds, guard, streams)
    readable: dict[str, _Handler] = {
        **{path: functools.partial(_document, make) for path, make in discovery(kinds, plane.can_watch).items()},
        "/status": about.status,
        "/openapi/v2": _nothing,
        "/api/v1": about.core_group,
        **{f"/api/v1/{plural}": namespaces.list for plural in ("namespaces", "ns")},
        **{f"/api/v1/{plural}/{{name}}": namespaces.get for plural in ("namespaces", "ns")},
    }
    routes = [
        Route("/apis/{group}/{version}/{plural}{rest:path}", endpoint),
        *(Route(path, PlainTextResponse("ok")) for path in ("/healthz", "/livez")),
        Route("/readyz", Endpoint(about.readiness, None)),
        *(
            Route(path + slash, Endpoint(handler, guard, read_only=True))
            for path, handler in readable.items()
            for slash in ("", "/")
        ),
    ]
    return Router(routes, redirect_slashes=False, default=endpoint)


def metrics_app(metrics: Metrics, authenticator: Authenticator, authorizer: Authorizer) -> ASGIApp:
    guard = Guard(authenticator, authorizer)

    async def respond(request: Request, identity: Identity) -> Response:
        await guard.require(identity, Access("get"))
        if request.scope["path"] != "/metrics":
            raise NotFound("this port serves only /metrics", code="no-such-route")
        text = await to_thread.run_sync(generate_latest, metrics.registry)  # it may wait for other processes
        return Response(text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return Endpoint(respond, guard)


@attrs.frozen
class Endpoint:
    """Identifies the caller, unless it has no guard, and turns whatever its handler raises into a Status."""

    handler: _Handler
    guard: Guard | None
    read_only: bool = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        response: ASGIApp
        try:
            identity = await self.guard.identify(request) if self.guard else ANONYMOUS
            if self.read_only and scope["path"].endswith("\n"):  # older versions of Starlette overlook it
                raise NotFound("there is no such route", code="no-such-route")
            if self.read_only and request.method not in ("GET", "HEAD"):
                raise MethodNotAllowed(request.method)
            response = await self.handler(request, identity)
        except Exception as error:
            response = fault_response(error)
        await response(scope, receive, send)


async def _document(make: Callable[[], Any], request: Request, identity: Identity) -> Response:
    return await to_thread.run_sync(lambda: json_response(make()))


async def _nothing(request: Request, identity: Identity) -> Response:
    """kubectl asks for OpenAPI 2 before it applies a List, and needs nothing from it."""
    return Response()


def _not_ready(cause: Fault) -> Response:
    """Anyone may ask, so only the log has the cause."""
    log_failure(cause, None)
    return json_response(Unavailable("the store cannot be used").to_status(), Unavailable.status)


class _About:
    """What the server tells of itself."""

    def __init__(
        self, source: ControlPlane | FileSource, plane: ControlPlane, kinds: list[type[Resource]], guard: Guard
    ) -> None:
        self._source, self._plane, self._kinds, self._guard = source, plane, kinds, guard

    async def core_group(self, request: Request, identity: Identity) -> Response:
        is_kubectl = request.headers.get("user-agent", "").startswith("kubectl")
        return json_response(core_resources(self._kinds, self._plane.can_watch, is_kubectl))

    async def readiness(self, request: Request, identity: Identity) -> Response:
        with move_on_after(_READY_SECONDS):
            return await to_thread.run_sync(self._readiness, abandon_on_cancel=True)
        return _not_ready(
            Unavailable(f"the store did not answer in {_READY_SECONDS} seconds", code="store-unavailable")
        )

    async def status(self, request: Request, identity: Identity) -> Response:
        await self._guard.require(identity, Access("get"))
        return await to_thread.run_sync(lambda: json_response(self._status()))

    def _readiness(self) -> Response:
        try:
            self._plane.check_current()
            for kind in self._kinds[:1]:
                with contextlib.suppress(NotFound):  # no object is read, so that a damaged one takes no replica out
                    self._plane.get(kind, "readyz", "readyz")
        except Fault as fault:
            return _not_ready(fault)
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
