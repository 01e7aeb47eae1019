import functools
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram

from admission._core import FAILED_OPEN, Review

_BUCKETS = (0.00001, 0.0001, 0.001, 0.01, 0.1, 1, 10)


class Metrics:
    """An observer that keeps Prometheus metrics, in its own registry unless given one. No label names an object."""

    def __init__(self, registry: CollectorRegistry | None = None) -> None:
        self.registry = registry = registry or CollectorRegistry()
        reviews = Counter(
            "admission_reviews", "Writes that were checked.", ("kind", "operation", "allowed"), registry=registry
        )
        steps = Counter("admission_steps", "What each rule did.", ("admission", "outcome"), registry=registry)
        seconds = Histogram(
            "admission_step_seconds",
            "How long each rule took.",
            ("admission",),
            registry=registry,
            buckets=_BUCKETS,
        )
        # Finding a series by its labels costs more than counting in it.
        self._reviews, self._steps = functools.cache(reviews.labels), functools.cache(steps.labels)
        self._seconds = functools.cache(seconds.labels)
        self._timeouts = Counter("admission_timeouts", "Rules that ran out of time.", ("admission",), registry=registry)
        self._fail_opens = Counter(
            "admission_fail_opens", "Failures of a rule that only warned.", ("admission",), registry=registry
        )
        self._reloads = Counter("admission_reloads", "Reloads of the resource files.", ("outcome",), registry=registry)
        for outcome in ("success", "failure"):
            self._reloads.labels(outcome)

    def __call__(self, review: Review[Any]) -> None:
        request = review.request
        self._reviews(request.gvk.kind, request.operation, "true" if review.allowed else "false").inc()
        for step in review.applicable_steps:
            self._steps(step.admission, step.outcome).inc()
            if any(fault.code == "admission-timeout" for fault in step.faults):
                self._timeouts.labels(step.admission).inc()
            if step.reason == FAILED_OPEN:
                self._fail_opens.labels(step.admission).inc()
            if step.seconds:
                self._seconds(step.admission).observe(step.seconds)

    def count_reload(self, ok: bool) -> None:
        self._reloads.labels("success" if ok else "failure").inc()
