"""The webhook as an ASGI app."""

import contextlib
import functools
import hmac
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Protocol, Self

import anyio
from prometheus_client import CollectorRegistry, Counter, Gauge
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from admission._core import Identity, Pipeline
from admission.kubernetes._webhook._adapting import for_cluster
from admission.kubernetes._webhook._answers import Answers
from admission.kubernetes._webhook._api import Api
from admission.kubernetes._webhook._checker import Checker
from admission.kubernetes._webhook._lease import Lease
from admission.kubernetes._webhook._live import LiveCluster
from admission.kubernetes._webhook._options import DEFAULT_NAME, HOLD_SECONDS, LEASE_SECONDS, check_name, check_token
from admission.kubernetes._webhook._question import HEAD, Question
from admission.kubernetes._webhook._replica import Replica
from admission.server import Access, Authenticator, Authorizer, Endpoint, Guard, json_response, read_body
from api_types import Resource
from api_types._internal import MAX_BYTES, Kinds
from fault import BadRequest, Fault, Invalid, NotFound

_log = logging.getLogger("admission.webhook")
_LARGEST_REVIEW = 2 * MAX_BYTES + (1 << 20)
_MOST_THREADS = 1000  # a write that waits has one, and an API server has at most 600 in flight by default


class Callers(Authenticator, Authorizer, Protocol):
    """Knows who calls. A caller must be allowed to `create` at the cluster scope."""


def create_webhook(
    pipeline: Pipeline,
    kinds: Iterable[type[Resource]],
    *,
    kubeconfig: str | os.PathLike[str] | None = None,
    lease: str = DEFAULT_NAME,
    lease_seconds: int = LEASE_SECONDS,
    hold_seconds: float = HOLD_SECONDS,
    path_token: str | None = None,
    callers: Callers | None = None,
    registry: CollectorRegistry | None = None,
) -> "Webhook":
    """Return an ASGI app that serves `pipeline` to a cluster at `/mutate` and `/validate`, and watches `kinds` there.

    Without a `kubeconfig` it uses the pod's service account. `lease` is a name or `NAMESPACE/NAME`, which all replicas
    must share. `hold_seconds` must be longer than any write can take. With a `path_token`, each path starts with
    `/TOKEN`. `callers` is both an authenticator and an authorizer, such as `Tokens`. With neither, anyone who can reach
    the app may call. A configuration that cannot work raises ValueError.
    """
    kinds = tuple(Kinds(kinds))
    if not (0 < hold_seconds <= 86_400 and 1 <= lease_seconds <= 86_400):
        raise ValueError("a hold and a Lease must last for at least a moment, and for at most a day")
    namespace, _, name = lease.rpartition("/")
    for each in filter(None, (namespace, name or " ")):
        check_name(each)
    if path_token is not None:
        check_token(path_token)
    pipeline = for_cluster(pipeline, kinds)
    for kind in kinds:
        for reference in (each for each in kind.references if each.on_delete == "cascade"):
            _log.warning("a cluster has no cascade, so %s %s refuses its target's deletion", kind.kind, reference.path)
    api = Api(kubeconfig)
    replica = Replica(
        api, Lease(api, namespace or api.own_namespace, name, lease_seconds, hold_seconds), kinds, hold_seconds
    )
    live = LiveCluster(api)
    answers = Answers(Checker(pipeline, kinds, replica.ledger, live), pipeline, kinds, live)
    guard = None if callers is None else Guard(callers, callers)
    return Webhook(replica, answers, path_token, guard, registry or CollectorRegistry())


class Webhook:
    """It takes part in the election during the ASGI lifespan, or inside `with`."""

    def __init__(
        self, replica: Replica, answers: Answers, token: str | None, guard: Guard | None, registry: CollectorRegistry
    ) -> None:
        self._replica, self._token, self._guard = replica, token, guard
        self._threads: anyio.CapacityLimiter | None = None
        counter = Counter("admission_webhook_answers", "Reviews, by status.", ("endpoint", "code"), registry=registry)
        self._counter = functools.cache(counter.labels)
        Gauge("admission_webhook_holds", "Admitted writes not yet seen.", registry=registry).set_function(
            replica.count_holds
        )
        Gauge("admission_webhook_ready", "1 on the active replica.", registry=registry).set_function(
            lambda: self._obstacle() is None
        )
        prefix = "" if token is None else "/{token}"
        routes = [
            Route(f"{prefix}/{name}", Endpoint(functools.partial(self._review, name, answer), guard), methods=["POST"])
            for name, answer in (("mutate", answers.mutate), ("validate", answers.validate))
        ]
        routes += [Route("/healthz", PlainTextResponse("ok")), Route("/readyz", self._readiness)]
        self._router = Router(
            routes, redirect_slashes=False, default=Endpoint(_no_route, None), lifespan=self._lifespan
        )

    def __enter__(self) -> Self:
        self._replica.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._replica.stop()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._router(scope, receive, send)

    @contextlib.asynccontextmanager
    async def _lifespan(self, app: object) -> AsyncIterator[None]:
        self._replica.start()
        try:
            yield
        finally:
            await anyio.to_thread.run_sync(self._replica.stop)

    async def _review(
        self, endpoint: str, answer: Callable[[Question], dict[str, Any]], request: Request, caller: Identity
    ) -> Response:
        if self._token and not hmac.compare_digest(request.path_params["token"].encode(), self._token.encode()):
            return await _no_route(request, caller)
        if self._guard:
            await self._guard.require(caller, Access("create"))
        body = await read_body(request, _LARGEST_REVIEW)

        def respond() -> Response:
            question = Question(_parsed(body.object))
            # It is not ready until it has written its own Lease, so no rule on Leases may apply to that one.
            response: dict[str, Any] = (
                {"allowed": True} if question.is_about_lease(*self._replica.lease_place) else answer(question)
            )
            self._counter(endpoint, response.get("status", {}).get("code", 200)).inc()
            return json_response(HEAD | {"response": {"uid": question.uid} | response})

        self._threads = self._threads or anyio.CapacityLimiter(_MOST_THREADS)  # it needs a running loop
        return await anyio.to_thread.run_sync(respond, limiter=self._threads)

    async def _readiness(self, request: Request) -> Response:
        obstacle = self._obstacle()
        return json_response(obstacle.to_status(), obstacle.status) if obstacle else PlainTextResponse("ok")

    def _obstacle(self) -> Fault | None:
        try:
            self._replica.ledger()
        except Fault as fault:
            return fault
        return None


def _parsed(parse: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return parse()
    except Invalid as fault:  # it is nested too deeply
        raise BadRequest(fault.message, code=fault.code) from None


async def _no_route(request: Request, caller: Identity) -> Response:
    served = "/healthz and /readyz, and /mutate and /validate after its path token, if it has one"
    raise NotFound(f"this port serves {served}", code="no-such-route")
