"""One admission on one request: calling it, and giving its result the effect that its rollout allows."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, TypeAlias

from admission._core._admission import REMOTE, Phase, Plan, Stage
from admission._core._attempt import attempt, is_failure, log_crashes, named, new_faults
from admission._core._changes import is_missing
from admission._core._context import ContextView, NoReads
from admission._core._remote import call_within, waiter_for
from admission._core._request import Request, change_of, request_key, request_with, view_of
from admission._core._review import FAILED_OPEN, Outcome, Step, Trace, changed_fields
from admission._core._rollout import ENFORCED, Mode
from admission._storage import timed_out
from fault import Fault, Invalid
from fault._wording import some

_Answer: TypeAlias = tuple[Any, tuple[Fault, ...], tuple[Fault, ...]]
"""The object to carry forward, the faults and the warnings."""


_NO_PLAN = Plan()


class Case:
    """What is known so far about one request."""

    __slots__ = ("denials", "mutated", "plan", "ran", "request", "sent", "status_plan", "warnings")

    def __init__(self, request: Request[Any]) -> None:
        self.request, self.sent, self.mutated, self.plan = request, request.object, request.object, _NO_PLAN
        self.status_plan = _NO_PLAN
        """If the write also sets the status, the stages that a write of the status alone would meet."""
        self.denials: tuple[Fault, ...] = ()
        self.warnings: tuple[Fault, ...] = ()
        self.ran: dict[str, Trace] = {}

    def meets(self, phase: Phase) -> bool:
        return phase in self.plan.phases or phase in self.status_plan.phases


def take_step(case: Case, stage: Stage, request: Request[Any]) -> Trace:
    rollout = stage.rollout
    if rollout is not ENFORCED and (exemption := rollout.exemption(change_of(request), request.identity)):
        return Step(stage.name, Outcome.SKIPPED, mode=rollout.mode, reason=exemption)
    started = perf_counter()
    result, faults, warned = _call(stage, request)
    if not (faults or warned or view_of(request).context.before.failure):
        if result is request.object:
            return perf_counter() - started
        if rollout is ENFORCED:
            case.request = request_with(case.request, object=result)
            return perf_counter() - started, request.object, result
    return _apply_rollout(case, stage, request, (result, faults, warned), started)


def _apply_rollout(case: Case, stage: Stage, request: Request[Any], answer: _Answer, started: float) -> Trace:
    (result, faults, warned), name, rollout = answer, stage.name, stage.rollout
    mode, reason = rollout.mode, None
    if faults and rollout.ratchet and (left := new_faults(stage, request, faults, _call)) != faults:
        faults, reason = left, "a ratchet excused what the stored object breaks too"
    if stage.phase is Phase.GATE and is_missing(request.old):
        faults = tuple(fault for fault in faults if not is_failure(fault))  # it needs an object, and there is none
    if failure := view_of(request).context.before.failure:
        result, faults, mode = request.object, (failure.replace(admission=name),), Mode.ENFORCE
    changes = () if result is request.object else changed_fields(request.object, result)
    if not (faults or changes or reason or warned):
        return perf_counter() - started

    log_crashes(faults, request)
    case.warnings += () if mode is Mode.AUDIT else warned
    if mode is Mode.ENFORCE:
        excused = tuple(filter(is_failure, faults)) if rollout.fail_open and not failure else ()
        case.denials += tuple(fault for fault in faults if fault not in excused)
        case.warnings += excused
        case.request = request_with(case.request, object=result) if changes else case.request
        reason = FAILED_OPEN if excused else reason
    elif mode is Mode.WARN and changes:
        case.warnings += (Invalid(f"would change {some(changes)}", code="would-mutate", admission=name),)
    elif mode is Mode.WARN:
        case.warnings += faults
    outcome = _outcome(mode, faults, changes, warned)
    return Step(name, outcome, perf_counter() - started, mode, faults + warned, reason, changes)


def _call(stage: Stage, request: Request[Any]) -> _Answer:
    context, timeout = view_of(request).context, stage.rollout.timeout
    if stage.phase is REMOTE:  # in a context of its own, where an abandoned call can do no harm
        context = context.detached(NoReads(None, waiter_for(context.before.waiter, timeout)))
        request = request_with(request, store=ContextView(context, request_key(request)))
    context.stage, context.warnings, context.across_namespaces = stage, (), stage.across_namespaces
    result, faults = attempt(stage, request) if timeout is None else _attempt_within(timeout, stage, request)
    return result, faults, context.warnings


def _attempt_within(timeout: float, stage: Stage, request: Request[Any]) -> tuple[Any, tuple[Fault, ...]]:
    context, deadline = view_of(request).context, perf_counter() + timeout
    context.deadline = deadline, timeout
    try:
        result, faults = call_within(timeout if stage.phase is REMOTE else None, lambda: attempt(stage, request))
    except Fault as fault:
        result, faults = request.object, (named(fault, stage.name),)
    context.deadline = None
    if perf_counter() > deadline and not any(map(is_failure, faults)):
        return request.object, (named(timed_out(timeout), stage.name), *faults)
    return result, faults


def _outcome(mode: Mode, faults: Sequence[Fault], changes: Sequence[str], warned: Sequence[Fault]) -> Outcome:
    if any(map(is_failure, faults)):
        return Outcome.ERRORED
    if not (faults or changes):
        return Outcome.WARNED if warned else Outcome.ALLOWED
    if mode is not Mode.ENFORCE:
        return Outcome.WARNED
    return Outcome.DENIED if faults else Outcome.MUTATED
