"""The one loop that takes requests through a pipeline, for a lone write and for a batch."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

import attrs

from admission._core._admission import Phase, Stage
from admission._core._attempt import attempt, is_failure, log_crashes, new_faults, notify
from admission._core._changes import Change
from admission._core._context import Context, ContextView
from admission._core._request import Request, change_of, contradiction, request_key, request_with
from admission._core._review import Outcome, Review, Step, changed_fields
from admission._core._rollout import ENFORCED, Mode
from admission._storage import Cancelled, ReadSession
from api_types import Resource
from api_types._internal import describe, same, with_metadata
from fault import BadRequest, Conflict, Fault, Invalid
from fault._wording import some

if TYPE_CHECKING:
    from admission._core._pipeline import Pipeline


@attrs.define
class _Case:
    """What is known so far about one request."""

    request: Request[Any]
    plan: Sequence[Stage] = ()
    mutated: Any = None
    denials: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()
    ran: dict[str, Step | float] = attrs.field(factory=dict)


class Run:
    """Checks requests as one batch: it mutates them all, then validates each against the end state.

    `lasting` holds what rules have worked out about that state, for a caller whose next batch ends in the same one.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        reads: ReadSession,
        requests: Iterable[Request[Any]],
        *,
        stop_at_denial: bool = False,
        lasting: dict[str, dict[object, Any]] | None = None,
    ) -> None:
        self._pipeline, self._reads, self._stop_at_denial, self._lasting = pipeline, reads, stop_at_denial, lasting
        self._cases = [self._open(request) for request in requests]

    def check(self, on_progress: Callable[[], object] | None = None) -> bool:
        """Whether every request is allowed. If the store fails, those that are still unchecked are not."""
        self._bind(None)
        for case in self._cases:
            self._run(case, Phase.MUTATING)
            case.mutated = case.request.object
            if case.request.old is not None and case.mutated is not None:
                case.request = request_with(case.request, object=_next_generation(case.request.old, case.mutated))
        self._bind(self._lasting)
        for case in self._cases:
            self._run(case, Phase.VALIDATING)
            if case.request.object is None and not case.denials:
                case.denials = self._unloaded_referrers(case.request)
            if self._reads.failure and not case.denials:
                case.denials = (self._reads.failure,)
            if on_progress:
                on_progress()
        return not any(case.denials for case in self._cases)

    @property
    def changes(self) -> list[Change]:
        """As the validators see them. One that changes nothing has `old` itself as `new`."""
        return [change_of(case.request) for case in self._cases]

    def finish(self, results: Sequence[Resource | None] | None = None, committed: bool = False) -> list[Review[Any]]:
        """The reviews, once the observers have heard them. `results` are the objects as a store would hold them."""
        stages, objects = self._pipeline.stages, results or [case.mutated for case in self._cases]
        reviews: list[Review[Any]] = [
            Review(
                case.request,
                obj,
                case.denials,
                case.warnings,
                str(uuid.uuid4()),
                committed,
                stages,
                case.plan,
                case.ran,
            )
            for case, obj in zip(self._cases, objects, strict=True)
        ]
        for review, observer in itertools.product(reviews, self._pipeline.observers):
            notify(observer, review)
        return reviews

    def _open(self, request: Request[Any]) -> _Case:
        try:
            if problem := contradiction(request):
                raise BadRequest(problem)
            return _Case(request, self._pipeline.plan(request.gvk, request.operation))
        except Fault as fault:
            return _Case(request, denials=(fault,))

    def _bind(self, lasting: dict[str, dict[object, Any]] | None) -> None:
        """Show every request the batch as it stands now."""
        if self._cases:
            self._context = Context(self._reads, self.changes, self._cases[0].request.identity, lasting)
        for case in self._cases:
            case.request = request_with(case.request, store=ContextView(self._context, request_key(case.request)))

    def _run(self, case: _Case, phase: Phase) -> None:
        for stage in case.plan:
            if stage.phase is not phase:
                continue
            if self._reads.waiter.cancelled:
                raise Cancelled
            if self._reads.failure or (self._stop_at_denial and case.denials):
                return
            case.ran[stage.name] = self._step(case, stage)

    def _step(self, case: _Case, stage: Stage) -> Step | float:
        """Call one admission, and give its result the effect that its rollout allows."""
        request, (name, _, _, rollout) = case.request, stage
        if rollout is not ENFORCED and (exemption := rollout.exemption(change_of(request), request.identity)):
            return Step(name, Outcome.SKIPPED, mode=rollout.mode, reason=exemption)
        self._context.running, self._context.warnings = (name, rollout), []
        started, mode, reason = perf_counter(), rollout.mode, None
        result, faults = attempt(stage, request)
        warned = tuple(self._context.warnings)
        if faults and rollout.ratchet and (left := new_faults(stage, request, faults)) != faults:
            faults, reason = left, "a ratchet excused what the stored object breaks too"
        if self._reads.failure:
            result, faults, mode = request.object, (self._reads.failure.replace(admission=name),), Mode.ENFORCE
        changes = () if result is request.object else changed_fields(request.object, result)
        if not (faults or changes or reason or warned):
            return perf_counter() - started

        log_crashes(faults, request)
        case.warnings += () if mode is Mode.AUDIT else warned
        if mode is Mode.ENFORCE:
            case.denials += faults
            case.request = request_with(request, object=result) if changes else request
        elif mode is Mode.WARN and changes:
            case.warnings += (Invalid(f"would change {some(changes)}", code="would-mutate", admission=name),)
        elif mode is Mode.WARN:
            case.warnings += faults
        outcome = _outcome(mode, faults, changes, warned)
        return Step(name, outcome, perf_counter() - started, mode, faults + warned, reason, changes)

    def _unloaded_referrers(self, request: Request[Any]) -> tuple[Fault, ...]:
        """A process that lacks a plugin has none of its rules, but must not delete what its objects reference."""
        try:
            kind = request.old and self._reads.unloaded_referrer(request.old)
        except Fault as failure:
            return (failure,)
        message = f"{describe(request_key(request))} is used by a {kind}, a kind that is not loaded; load its plugin"
        return (Conflict(message, code="still-referenced"),) if kind else ()


def _outcome(mode: Mode, faults: Sequence[Fault], changes: Sequence[str], warned: Sequence[Fault]) -> Outcome:
    if any(map(is_failure, faults)):
        return Outcome.ERRORED
    if not (faults or changes):
        return Outcome.WARNED if warned else Outcome.ALLOWED
    if mode is not Mode.ENFORCE:
        return Outcome.WARNED
    return Outcome.DENIED if faults else Outcome.MUTATED


def _next_generation(old: Resource, new: Resource) -> Resource:
    if same(old, new):
        return old
    if old.metadata.generation is None or same(old.spec, new.spec):
        return new
    return with_metadata(new, generation=old.metadata.generation + 1)
