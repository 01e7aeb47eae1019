import functools
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from admission._core.review import Review
from admission.server._access import Access, Authenticator, Authorizer, Gate
from admission.server._app import as_app
from fault import NotFound

_BUCKETS = (0.00001, 0.0001, 0.001, 0.01, 0.1, 1, 10)


class Metrics:
    """An observer that counts for Prometheus, in a registry of its own unless given one. No label names an object."""

    def __init__(self, registry: CollectorRegistry | None = None) -> None:
        self.registry = registry = registry or CollectorRegistry()
        reviews = Counter(
            "admission_reviews", "Writes that were judged.", ("kind", "operation", "allowed"), registry=registry
        )
        steps = Counter("admission_steps", "What each admission did.", ("admission", "outcome"), registry=registry)
        seconds = Histogram(
            "admission_step_seconds",
            "How long each admission took.",
            ("admission",),
            registry=registry,
            buckets=_BUCKETS,
        )
        # Finding a series by its labels costs more than counting in it.
        self._reviews, self._steps = functools.cache(reviews.labels), functools.cache(steps.labels)
        self._seconds = functools.cache(seconds.labels)
        self._reloads = Counter("admission_reloads", "Reloads of the resource files.", ("outcome",), registry=registry)
        for outcome in ("success", "failure"):
            self._reloads.labels(outcome)

    def __call__(self, review: Review[Any]) -> None:
        request = review.request
        self._reviews(request.gvk.kind, request.operation, "true" if review.allowed else "false").inc()
        for name, (outcome, seconds, *_) in review._records.items():
            self._steps(name, outcome).inc()
            if seconds:
                self._seconds(name).observe(seconds)

    def count_reload(self, ok: bool) -> None:
        self._reloads.labels("success" if ok else "failure").inc()


def metrics_app(metrics: Metrics, authenticator: Authenticator, authorizer: Authorizer) -> ASGIApp:
    gate = Gate(authenticator, authorizer)

    async def respond(request: Request, path: str) -> Response:
        await gate.require(await gate.identify(request), Access("get"))
        if path != "/metrics":
            raise NotFound("this port serves only /metrics", code="no-such-route")
        return Response(generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return as_app(respond)
