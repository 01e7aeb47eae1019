"""One rule on one request: calling it, and giving its answer the effect that its rollout allows."""

import functools
import inspect
from collections.abc import Sequence
from operator import attrgetter
from time import perf_counter
from typing import Any, NamedTuple

import attrs

from admission._core._admission import Phase, Stage, crash, is_failure
from admission._core._crashes import log_crashes, without_error_text
from admission._core._remote import REMOTE_TIMEOUT, TimedWaiter, call_within
from admission._core._request import Batch, Call, Operation, Request, is_placeholder
from admission._core._review import FAILED_OPEN, Outcome, Step, changed_fields, skipped
from admission._core._rollout import ENFORCED, Mode
from admission._core._view import Timeline, timed_out
from admission._storage import Reads, discard, is_awaitable
from api_types import GVK
from api_types._internal import blamed, is_malformed_copy, kind_info, same, unchanged
from fault import Fault, Forbidden, Internal, Invalid
from fault._wording import some

_FIXED = ("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
_fixed = attrgetter(
    "name", "namespace", "uid", "resource_version", "generation", "creation_timestamp", "deletion_timestamp"
)


class BatchState:
    """A batch as it stands between two phases, which is what the rules of the next one see."""

    def __init__(
        self, reads: Reads, requests: Sequence[Request[Any]], stages: Sequence[Stage], lasting: dict[str, Any]
    ) -> None:
        self._changes = [each.change for each in requests]
        self.timeline = Timeline(reads, {each.key: (each.old, each.new) for each in self._changes})
        self.stages, self._requests, self._lasting = stages, requests, lasting
        self.unanswered: dict[str, tuple[Fault, ...]] = {}
        """The remote rules that have timed out. One that only warns or fails open is not waited for again."""
        self._batches: dict[str, Batch] = {}

    def batch_for(self, stage: Stage) -> Batch:
        if stage.name not in self._batches:
            shown = self._changes
            if stage.rollout is not ENFORCED:
                shown = [
                    each.change for each in self._requests if not stage.rollout.exemption(each.change, each.identity)
                ]
            self._batches[stage.name] = Batch(shown, self._lasting.setdefault(stage.name, {}))
        return self._batches[stage.name]

    def enforced(self, gvk: GVK, operation: Operation) -> Sequence[Any]:
        admissions = (each.admission for each in self.stages if each.rollout.mode is Mode.ENFORCE)
        return [each for each in admissions if each.handles(gvk, operation)]


class Effect(NamedTuple):
    step: Step
    object: Any
    denials: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()


def take_step(stage: Stage, request: Request[Any], state: BatchState) -> Effect:
    rollout, started = stage.rollout, perf_counter()
    if rollout is not ENFORCED and (exemption := rollout.exemption(request.change, request.identity)):
        return Effect(skipped(stage, exemption), request.object)
    (result, faults, warned), mode, reason = _call(stage, request, state), rollout.mode, None
    if faults and rollout.ratchet and (left := _new_faults(stage, request, state, faults)) != faults:
        faults, reason = left, "a ratchet let pass what the stored object breaks too"
    if faults and stage.phase is Phase.GATE and is_placeholder(request.old):
        faults = tuple(_undecided(stage) if isinstance(each, Internal) else each for each in faults)
    if failure := state.timeline.before.failure:
        result, faults, mode = request.object, (failure.replace(admission=stage.name),), Mode.ENFORCE
    changes = () if result is request.object else changed_fields(request.object, result)
    if not (faults or changes or warned or reason):
        step = Step(stage.name, Outcome.ALLOWED, perf_counter() - started, mode, phase=stage.phase, started=started)
        return Effect(step, request.object)

    if faults and not failure and _could_read_secrets(stage, request, state):
        faults = tuple(map(without_error_text, faults))
    log_crashes(faults)
    denials: tuple[Fault, ...] = ()
    warnings = () if mode is Mode.AUDIT else warned
    if mode is Mode.ENFORCE:
        tolerated = tuple(filter(is_failure, faults)) if rollout.fail_open and not failure else ()
        denials = tuple(fault for fault in faults if fault not in tolerated)
        warnings, reason = warnings + tolerated, FAILED_OPEN if tolerated else reason
    elif mode is Mode.WARN and changes:
        warnings += (Invalid(f"would change {some(changes)}", code="would-mutate", admission=stage.name),)
    elif mode is Mode.WARN:
        warnings += faults
    outcome, seconds = _outcome(mode, faults, changes, warned), perf_counter() - started
    step = Step(stage.name, outcome, seconds, mode, faults + warned, reason, changes, stage.phase, started)
    return Effect(step, result if mode is Mode.ENFORCE else request.object, denials, warnings)


def _call(stage: Stage, request: Request[Any], state: BatchState) -> tuple[Any, tuple[Fault, ...], tuple[Fault, ...]]:
    """The object to carry forward, the rule's faults and its warnings."""
    is_remote, waiter = stage.phase is Phase.REMOTE, state.timeline.before.waiter
    timeout = stage.rollout.timeout or (REMOTE_TIMEOUT if is_remote else None)
    if stage.name in state.unanswered:
        return request.object, state.unanswered[stage.name], ()
    deadline = None if timeout is None else (perf_counter() + timeout, timeout)
    call = Call(
        None if is_remote else state.timeline,
        request.key,
        "before" if stage.phase is Phase.GATE else "without",
        stage.across_namespaces,
        deadline,
        batch=state.batch_for(stage),
        admissions=state.enforced,
        waiter=TimedWaiter(waiter, timeout) if is_remote and timeout else waiter,
    )
    request = attrs.evolve(request, store=call)
    try:
        if is_remote and timeout:
            result, faults = call_within(timeout, functools.partial(_admit, stage, request))
        else:
            result, faults = _admit(stage, request)
    except Fault as fault:
        result, faults = request.object, (_named(fault, stage.name),)
    if deadline and perf_counter() > deadline[0] and not any(map(is_failure, faults)):
        result, faults = request.object, (_named(timed_out(deadline[1]), stage.name), *faults)
    if is_remote and (late := tuple(each for each in faults if each.code == "admission-timeout")):
        state.unanswered[stage.name] = late
    return result, faults, tuple([each.replace(admission=stage.name) for each in call.warnings])


def _admit(stage: Stage, request: Request[Any]) -> tuple[Any, tuple[Fault, ...]]:
    """The object to carry forward, and whatever the rule raises as faults under its name."""
    try:
        result = stage.admission.admit(request)
        if type(result) is not type(request.object):
            _refuse_lost_verdict(result)
        if result is request.object or stage.phase is not Phase.MUTATING or request.object is None:
            return request.object, ()
        if illegal := _illegal_mutation(request, result):
            raise Internal(f"a mutator may not {illegal}", code="illegal-mutation")
        return result, ()
    except Fault as fault:
        if stage.phase is Phase.MUTATING and is_malformed_copy(fault):
            message = f"made an object that is not a valid {request.gvk.kind}: {fault}"
            return request.object, (_named(Internal(message, code="illegal-mutation"), stage.name),)
        return request.object, tuple(_named(leaf, stage.name) for leaf in Fault.combine([fault]).leaves())
    except (Exception, SystemExit) as error:
        return request.object, (crash(stage.name, error),)


def _refuse_lost_verdict(result: object) -> None:
    """A validator's result is ignored, so these slips would allow the write."""
    if is_awaitable(result) or inspect.isgenerator(result):
        discard(result)
        raise Internal("returned without having run: admit() must be a plain function", code="admission-crashed")
    if any(isinstance(each, Fault) for each in (result if isinstance(result, list | tuple) else [result])):
        raise Internal("returned an error, which admit() must raise", code="admission-crashed")


def _illegal_mutation(request: Request[Any], after: Any) -> str | None:
    before = request.object
    if type(after) is not type(before):
        return f"change the kind: it must return a {before.kind}, not {type(after).__name__}"
    if (old := _fixed(before.metadata)) != (new := _fixed(after.metadata)):
        return next(f"change metadata.{key}" for key, a, b in zip(_FIXED, old, new, strict=True) if a != b)
    if request.operation is Operation.UPDATE_STATUS:
        return None if same(before.spec, after.spec) else "change spec"
    return None if same(before.status, after.status) else "change status"


def _named(fault: Fault, name: str) -> Fault:
    if is_failure(fault) and fault.field is None and name not in fault.message:
        return fault.replace(admission=name, message=f"{name}: {fault.message}")
    return fault.replace(admission=name)


def _undecided(stage: Stage) -> Fault:
    """For a gate that needs the object, where there is none. Any other answer would tell a stranger that."""
    return Forbidden(f"{stage.name} does not allow this", admission=stage.name)


def _new_faults(stage: Stage, request: Request[Any], state: BatchState, faults: Sequence[Fault]) -> tuple[Fault, ...]:
    """The faults that a ratchet lets stand: those that are new, or whose field has changed."""
    if request.old is None or request.object is None or stage.phase is Phase.GATE:
        return tuple(faults)
    _, before, _ = _call(stage, attrs.evolve(request, object=request.old), state)
    if stage.admission.handles(request.gvk, Operation.CREATE):  # some rules pass any update that changes nothing
        as_new = attrs.evolve(request, operation=Operation.CREATE, object=request.old, old=None)
        others = Reads(state.timeline.without(request.key), state.timeline.before.waiter)
        before += _call(stage, as_new, BatchState(others, [as_new], state.stages, {}))[1]
    known = {_signature(fault) for fault in before if not is_failure(fault) and fault.code != "too-many-errors"}
    return tuple(
        fault
        for fault in faults
        if _signature(fault) not in known or not unchanged(request.old, request.object, blamed(fault.field))
    )


def _signature(fault: Fault) -> tuple[object, ...]:
    return type(fault), fault.code, fault.field, fault.message


def _outcome(mode: Mode, faults: Sequence[Fault], changes: Sequence[str], warned: Sequence[Fault]) -> Outcome:
    if not (faults or changes):
        return Outcome.WARNED if warned else Outcome.ALLOWED
    if any(map(is_failure, faults)):
        return Outcome.ERRORED
    if mode is not Mode.ENFORCE:
        return Outcome.WARNED
    return Outcome.DENIED if faults else Outcome.MUTATED


def _could_read_secrets(stage: Stage, request: Request[Any], state: BatchState) -> bool:
    """A dry run may be of files, whose variables are secret in any kind."""
    return (
        stage.among_secrets
        or request.dry_run
        or any(kind_info(kind).has_hidden_fields for kind in state.timeline.kinds)
    )
