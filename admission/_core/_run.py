"""The one loop that takes requests through a pipeline, for a lone write and for a batch."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

import attrs

from admission._core._admission import Phase, Stage
from admission._core._request import Change, Operation, Request, store_of
from admission._core._review import ALREADY_REFUSED, LEFT_OUT, Review, Step, skipped
from admission._core._rollout import Mode
from admission._core._step import BatchState, take_step
from admission._storage import Cancelled, Lookup, Reads, StoreReader, is_stub
from api_types import GVK, Resource
from api_types._internal import (
    MAX_BYTES,
    Key,
    is_larger,
    json_size,
    keep_unknown,
    key_of,
    kind_info,
    provenance,
    respelled,
    same,
    too_large,
    unstorable,
    with_metadata,
    with_status,
)
from fault import BadRequest, Fault, Invalid

_LARGEST = MAX_BYTES - 128
"""Some bytes are kept free for what the server sets later, such as the version."""


@attrs.define
class _Case:
    """What is known so far about one request."""

    request: Request[Any]
    sent: Resource | None
    mutated: Resource | None
    plan: Sequence[Stage] = ()
    status_plan: Sequence[Stage] = ()
    """If the write also sets the status, the stages that a write of the status alone would meet."""
    denials: tuple[Fault, ...] = ()
    warnings: tuple[Fault, ...] = ()
    steps: dict[str, Step] = attrs.field(factory=dict)


@attrs.frozen
class Run:
    """One batch on its way through a pipeline. `Pipeline.review_all` says what the options mean."""

    stages: Sequence[Stage]
    plan: Callable[[GVK, Operation], Sequence[Stage]]
    store: StoreReader | None
    phases: Collection[Phase] = tuple(Phase)
    sets_status: bool = False
    kept: Collection[Resource] = ()
    on_progress: Callable[[], object] | None = None
    stop_at_denial: bool = False
    started: float = attrs.field(factory=perf_counter)

    def review(self, requests: Sequence[Request[Any]]) -> list[Review[Any]]:
        cases = self._open(requests)
        self._check(cases, Reads.of(self.store))
        return [self._close(case) for case in cases]

    def _check(self, cases: Sequence[_Case], reads: Reads) -> None:
        state_for = self._states(cases, reads, lasting={})
        for case in cases:
            self._apply(Phase.GATE, case, state_for(case))
        if any(case.denials and case.steps for case in cases):
            return
        for case in cases:
            self._apply(Phase.MUTATING, case, state_for(case))
            if case.request.object is not None and (Phase.MUTATING in self.phases or Phase.VALIDATING in self.phases):
                case.denials += tuple(unstorable(case.request.old, case.request.object))
            _prepare_to_store(case)
        if Phase.VALIDATING not in self.phases and Phase.REMOTE not in self.phases:
            return
        state_for = self._states(cases, reads, reads.lasting)
        if Phase.VALIDATING in self.phases:
            with contextlib.suppress(Fault):  # a failure stays in `reads`, and refuses the write
                reads.lock_values(value for case in cases for value in _values_taken(case))
                reads.read_ahead(announced_lookups((case.plan, case.request.change) for case in cases))
            for case in cases:
                self._apply(Phase.VALIDATING, case, state_for(case))
                case.denials = case.denials or _broken_invariants(case.request.change, reads)
                if self.on_progress:
                    self.on_progress()
        if Phase.REMOTE in self.phases and not any(case.denials for case in cases):
            for case in cases:
                self._apply(Phase.REMOTE, case, state_for(case))
                if any(each.code == "admission-timeout" for each in case.denials):
                    return

    def _apply(self, phase: Phase, case: _Case, state: BatchState) -> None:
        reads, stop_at_denial = state.timeline.before, self.stop_at_denial or phase is Phase.GATE
        for plan in (case.plan, case.status_plan) if phase in self.phases else ():
            for stage in plan:
                if stage.phase is not phase:
                    continue
                if reads.waiter.cancelled:
                    raise Cancelled
                if reads.failure or (stop_at_denial and case.denials):
                    return
                if stage.name in case.steps and case.steps[stage.name].faults:
                    continue  # it is in both plans, and would repeat itself
                effect = take_step(stage, case.request if plan is case.plan else _status_write(case.request), state)
                case.steps[stage.name] = effect.step
                case.denials += effect.denials
                case.warnings += effect.warnings
                if effect.object is not case.request.object:
                    case.request = attrs.evolve(case.request, object=effect.object)

    def _states(self, cases: Sequence[_Case], reads: Reads, lasting: dict[str, Any]) -> Callable[[_Case], BatchState]:
        """The batch as it stands now. Creates and updates still see the `kept` objects, and deletes do not."""
        requests = [case.request for case in cases]
        for_deletes = for_writes = BatchState(reads, requests, self.stages, lasting)
        if kept := {key_of(obj): obj for obj in self.kept}:
            marked = [
                attrs.evolve(each, operation=Operation.UPDATE, object=kept[each.key]) if each.key in kept else each
                for each in requests
            ]
            for_writes = BatchState(reads, marked, self.stages, {})
        return lambda case: for_deletes if case.request.object is None else for_writes

    def _open(self, requests: Sequence[Request[Any]]) -> list[_Case]:
        cases, seen = [_Case(each, each.object, each.object) for each in requests], set[Key]()
        deleted_uids = {each.old.metadata.uid for each in requests if each.object is None and each.old is not None}
        for case in cases:
            request, change = case.request, case.request.change
            try:
                _refuse_contradiction(request, seen)
                case.plan = self.plan(request.gvk, request.operation)
                if is_clean_up(change) or _only_loses_owners(change, deleted_uids):
                    case.plan = [each for each in case.plan if each.phase is Phase.GATE]
                elif is_stub(change.old):
                    case.plan = [each for each in case.plan if each.phase is Phase.GATE or _needs_only_metadata(each)]
                elif self.sets_status and _changes_status(change):
                    case.status_plan = self.plan(request.gvk, Operation.UPDATE_STATUS)
            except Fault as fault:
                case.denials = (fault,)
        return cases

    def _close(self, case: _Case) -> Review[Any]:
        stages = {each.name: each for each in (*case.plan, *case.status_plan)}.values()
        steps = (
            case.steps.get(each.name) or skipped(each, ALREADY_REFUSED if each.phase in self.phases else LEFT_OUT)
            for each in stages
        )
        return Review(
            case.request if store_of(case.request) is self.store else attrs.evolve(case.request, store=self.store),
            case.mutated,
            respelled(case.sent, case.denials),
            respelled(case.sent, case.warnings),
            applicable_steps=tuple(steps),
            started=self.started,
            stages=self.stages,
        )


def announced_lookups(planned: Iterable[tuple[Sequence[Stage], Change]]) -> Iterator[Lookup]:
    """The reads that these stages expect to make for these changes. They are only hints, so an error is ignored."""
    with contextlib.suppress(Fault):
        for plan, change in planned:
            for stage in plan:
                if stage.rollout.mode is not Mode.OFF and hasattr(stage.admission, "lookups"):
                    with contextlib.suppress(Exception):
                        yield from stage.admission.lookups(change)


def _values_taken(case: _Case) -> Iterator[str]:
    """Those that must be unique across namespaces, and that the object did not hold before."""
    _, old, new = case.request.change
    rules: list[Any] = [each.admission for each in (*case.plan, *case.status_plan) if each.locks_values]
    for rule in rules if new is not None else ():
        try:
            taken = {*rule.claims(new)} - {*(() if old is None else rule.claims(old))}
        except Exception:
            continue  # the rule works its claims out too, so it crashes when it runs
        yield from map(repr, taken)


def is_clean_up(change: Change) -> bool:
    """Whether an object that is being deleted is deleted again, or changes only annotations, finalizers or status."""
    _, old, new = change
    if old is None or not old.metadata.deletion_timestamp:
        return False
    if new is None:
        return True
    annotations, finalizers = new.metadata.annotations, new.metadata.finalizers
    return same(with_status(with_metadata(old, annotations=annotations, finalizers=finalizers), new.status), new)


def _only_loses_owners(change: Change, deleted_uids: Collection[str | None]) -> bool:
    """Whether the object changes only by dropping owners that the batch deletes, which is part of their deletion."""
    _, old, new = change
    if old is None or new is None or (left := new.metadata.owner_references) == old.metadata.owner_references:
        return False
    others = tuple(each for each in old.metadata.owner_references if each in left or each.uid not in deleted_uids)
    return same(with_metadata(old, owner_references=others), new)


def _needs_only_metadata(stage: Stage) -> bool:
    return getattr(stage.admission, "needs_only_metadata", False) is True


def _changes_status(change: Change) -> bool:
    operation, old, new = change
    is_whole = new is not None and operation is not Operation.UPDATE_STATUS
    return is_whole and not same(getattr(new, "status", None), getattr(old, "status", None))


def _status_write(request: Request[Any]) -> Request[Any]:
    old = with_status(request.object, getattr(request.old, "status", None))
    return attrs.evolve(request, operation=Operation.UPDATE_STATUS, old=old)


def _refuse_contradiction(request: Request[Any], seen: set[Key]) -> None:
    operation, old, new = request.change
    if (new is None) != (operation is Operation.DELETE) or (old is None) != (operation is Operation.CREATE):
        raise BadRequest("a create has only an object, a delete only the old one, and an update both")
    for each in (new, old):
        if each is not None and each.gvk != request.gvk:
            actual = f"{each.api_version} {each.kind}"
            raise BadRequest(f"this request is for a {request.gvk.kind}, but its object is a {actual}")
    if new is not None and old is not None and key_of(new)[1:] != key_of(old)[1:]:
        raise BadRequest("an update cannot change an object's name or namespace")
    if request.key in seen:
        raise BadRequest("is in the batch twice", code="defined-twice")
    seen.add(request.key)


def _prepare_to_store(case: _Case) -> None:
    """The validators see the object with the stored fields that its class lacks, and with its next generation."""
    old, new = case.request.old, case.request.object
    if new is None or case.sent is None:
        return
    is_respelt = new is not case.sent and provenance(case.sent).version is not None
    case.mutated = with_metadata(new, provenance=provenance(case.sent)) if is_respelt else new
    try:
        new = keep_unknown(old, new)
    except Fault as fault:
        case.denials += (fault,)
    if old is not None and same(old, new):
        new = old
    elif old is not None and old.metadata.generation is not None and not same(old.spec, new.spec):
        new = with_metadata(new, generation=old.metadata.generation + 1)
    if new is not case.request.object:
        case.request = attrs.evolve(case.request, object=new)


def _broken_invariants(change: Change, reads: Reads) -> tuple[Fault, ...]:
    """What must hold for every write, whatever its pipeline."""
    (_, old, new), faults = change, []
    try:
        if (refusal := reads.write_refusal(old, new)) and not is_clean_up(change):
            faults.append(refusal)
    except Fault as fault:
        return (fault,)
    if new is not None and old is not None and old.metadata.deletion_timestamp:  # noqa: SIM102
        if not {*new.metadata.finalizers} <= {*old.metadata.finalizers}:
            message = "cannot gain a finalizer while the object is being deleted"
            faults.append(Invalid(message, code="being-deleted", field="metadata.finalizers"))
    if new is not None and kind_info(type(new)).has_size_limit:
        document = new.to_dict()
        if is_larger(document, _LARGEST) and (old is None or is_larger(document, json_size(old.to_dict()))):
            faults.append(too_large())
    return tuple(faults) or ((reads.failure,) if reads.failure else ())
