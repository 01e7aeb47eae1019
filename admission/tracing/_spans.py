import time
from typing import Any

from opentelemetry import trace

from admission._core import Outcome, Review, Step

_MOST_WRITES, _LONGEST_NAME = 20, 400


class Tracing:
    """An observer that makes each write a span under the caller's, with a child for each rule that ran.

    It records names and codes, but no value and no message. Of a batch it records 20 writes, the refused ones first.
    """

    def __init__(self, tracer_provider: trace.TracerProvider | None = None) -> None:
        self._tracer = trace.get_tracer("admission", tracer_provider=tracer_provider)

    def __call__(self, review: Review[Any]) -> None:
        batch = review.batch or [review]
        if review.id == batch[0].id:
            for each in sorted(batch, key=lambda each: each.allowed)[:_MOST_WRITES]:
                self._record(each, len(batch))

    def _record(self, review: Review[Any], batch_size: int) -> None:
        request, epoch = review.request, time.time_ns() - _nanoseconds(time.perf_counter())
        span = self._tracer.start_span(
            f"{request.operation} {request.gvk.kind}",
            start_time=epoch + _nanoseconds(review.started),
            attributes={
                "admission.kind": request.gvk.kind,
                "admission.namespace": (request.namespace or "")[:_LONGEST_NAME],
                "admission.name": request.name[:_LONGEST_NAME],
                "admission.allowed": review.allowed,
                "admission.committed": review.committed,
                "admission.dry_run": request.dry_run,
                "admission.codes": sorted({each.code for each in review.denials}),
                "admission.review.id": review.id,
                "admission.lock.seconds": review.lock_seconds,
                "admission.batch.size": batch_size,
            },
        )
        if any(each.status >= 500 for each in review.denials):
            span.set_status(trace.StatusCode.ERROR)
        for step in review.applicable_steps if span.is_recording() else ():
            if step.outcome is not Outcome.SKIPPED:
                self._record_step(step, span, epoch)
        span.end(epoch + _nanoseconds(time.perf_counter()))

    def _record_step(self, step: Step, write: trace.Span, epoch: int) -> None:
        span = self._tracer.start_span(
            step.admission,
            trace.set_span_in_context(write),
            start_time=epoch + _nanoseconds(step.started),
            attributes={
                "admission.outcome": step.outcome.value,
                "admission.mode": step.mode.value,
                "admission.codes": sorted({each.code for each in step.faults}),
            },
        )
        if step.outcome is Outcome.ERRORED:
            span.set_status(trace.StatusCode.ERROR)
        span.end(epoch + _nanoseconds(step.started + step.seconds))


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
