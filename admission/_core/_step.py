"""One admission on one request: calling it, and giving its result the effect that its rollout allows."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import attrs

from admission._core._admission import Phase, Stage
from admission._core._attempt import attempt, is_failure, log_crashes, named, new_faults
from admission._core._changes import is_placeholder
from admission._core._context import Context, ContextView, NoReads
from admission._core._remote import call_within, waiter_for
from admission._core._request import Request, change_of, request_key, request_with, view_of
from admission._core._review import FAILED_OPEN, Outcome, Step, changed_fields
from admission._core._rollout import ENFORCED, Mode
from admission._storage import timed_out
from fault import Fault, Invalid
from fault._wording import some


@attrs.define
class Case:
    """What is known so far about one request."""

    request: Request[Any]
    plan: Sequence[Stage] = ()
    status_plan: Sequence[Stage] = ()
    """If the write also sets the status, the stages that a write of the status alone would meet."""
    sent: Any = None
    mutated: Any = None
    denials: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()
    ran: dict[str, Step | float] = attrs.field(factory=dict)


def take_step(case: Case, stage: Stage, request: Request[Any]) -> Step | float:
    """An admission that only allowed the write gives just its seconds."""
    name, rollout, context = stage.name, stage.rollout, view_of(request).context
    if rollout is not ENFORCED and (exemption := rollout.exemption(change_of(request), request.identity)):
        return Step(name, Outcome.SKIPPED, mode=rollout.mode, reason=exemption)
    started, mode, reason = perf_counter(), rollout.mode, None
    result, faults, warned = _call(stage, request)
    if faults and rollout.ratchet and (left := new_faults(stage, request, faults, _call)) != faults:
        faults, reason = left, "a ratchet excused what the stored object breaks too"
    if stage.phase is Phase.GATE and is_placeholder(request.old):
        faults = tuple(fault for fault in faults if not is_failure(fault))  # it needs an object, and there is none
    if failure := context.reads.failure:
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


def _call(stage: Stage, request: Request[Any]) -> tuple[Any, tuple[Fault, ...], tuple[Fault, ...]]:
    """The object to carry forward, the faults and the warnings."""
    context, timeout = view_of(request).context, stage.rollout.timeout
    if stage.phase is Phase.REMOTE:  # in a context of its own, where an abandoned call can do no harm
        context = Context(NoReads(None, waiter_for(context.reads.waiter, timeout)), context.changes, request.identity)
        request = request_with(request, store=ContextView(context, request_key(request)))
    context.running, context.warnings, timeline = (stage.name, stage.rollout), [], context.timeline
    timeline.across_namespaces = stage.across_namespaces
    timeline.deadline = deadline = (perf_counter() + timeout, timeout) if timeout else None
    try:
        abandon_after = timeout if stage.phase is Phase.REMOTE else None
        result, faults = call_within(abandon_after, lambda: attempt(stage, request))
    except Fault as fault:
        result, faults = request.object, (named(fault, stage.name),)
    timeline.deadline = None
    if deadline and perf_counter() > deadline[0] and not any(map(is_failure, faults)):
        result, faults = request.object, (named(timed_out(deadline[1]), stage.name), *faults)
    return result, faults, tuple(context.warnings)


def _outcome(mode: Mode, faults: Sequence[Fault], changes: Sequence[str], warned: Sequence[Fault]) -> Outcome:
    if any(map(is_failure, faults)):
        return Outcome.ERRORED
    if not (faults or changes):
        return Outcome.WARNED if warned else Outcome.ALLOWED
    if mode is not Mode.ENFORCE:
        return Outcome.WARNED
    return Outcome.DENIED if faults else Outcome.MUTATED
