"""The one loop that takes requests through a pipeline, for a lone write and for a batch."""

import itertools
import operator
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from admission._core._admission import GATE, MUTATING, REMOTE, VALIDATING, Phase, Plan
from admission._core._attempt import notify
from admission._core._changes import Change, Operation, is_placeholder
from admission._core._context import Context, ContextView
from admission._core._invariants import invariants, only_lets_go
from admission._core._request import Request, change_of, contradiction, request_key, request_with, view_of
from admission._core._review import Review, Step
from admission._core._step import Case, take_step
from admission._core._wiring import only_needs_a_name
from admission._storage import Cancelled, ReadSession
from api_types import Resource
from api_types._internal import (
    Key,
    keep_unknown,
    new_uuid,
    respelled,
    same,
    with_metadata,
    with_status,
)
from fault import BadRequest, Fault

if TYPE_CHECKING:
    from admission._core._pipeline import Pipeline


_request_of = operator.attrgetter("request")


class Terms(NamedTuple):
    """What the owner of a run asks of it, beyond the pipeline."""

    stop_at_denial: bool = False
    sets_status: bool = False
    """Whether a create or update that changes the status also meets the rules for writes of the status."""
    gates_only: Container[Key] = ()
    kept: Mapping[Key, Resource] = MappingProxyType({})
    """The deleted objects that will only be marked. Creates and updates see them, and deletes do not."""
    last_check: Callable[[Request[Any]], Iterable[Fault]] = lambda request: ()


class Run:
    """Checks requests as one batch: it gates them all, mutates them all, then validates each against the end state.

    `lasting` holds what rules have worked out about that state, for a caller whose next batch ends in the same one.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        reads: ReadSession,
        requests: Iterable[Request[Any]],
        terms: Terms = Terms(),  # noqa: B008
        lasting: dict[str, dict[object, Any]] | None = None,
    ) -> None:
        self._pipeline, self._reads, self._terms, self._lasting = pipeline, reads, terms, lasting
        self._context = Context(reads, pipeline.stages)
        self._cases = [*map(self._open, requests)]
        self._show_changes(None)

    def check_gates(self) -> bool:
        """Whether no gate refuses any request."""
        allowed = True
        for case in self._cases:
            if case.meets(GATE):
                after = case.request
                case.request = request_with(after, store=ContextView(self._context, view_of(after).key, "before"))
                self._run(case, GATE)
                case.request, allowed = after, allowed and not case.denials
        return allowed

    def check(self, on_progress: Callable[[], object] | None = None) -> bool:
        """Whether all but the remote rules allow every request. If the store fails, those still unchecked are not."""
        if not (allowed := self.check_gates()):
            return False
        for case in self._cases:
            self._run(case, MUTATING)
            _prepare_to_store(case)
        self._show_changes(self._lasting)
        for case in self._cases:
            self._run(case, VALIDATING)
            if denials := case.denials or self._last_checks(case.request):
                case.denials, allowed = denials, False
            if on_progress:
                on_progress()
        return allowed

    @property
    def remote_changes(self) -> list[Change]:
        """Those that a remote rule has a say on."""
        return [change_of(case.request) for case in self._cases if case.meets(REMOTE)]

    def check_remotely(self) -> bool:
        """Whether the remote rules allow every request. It reads nothing, so call it with no lock held."""
        allowed = True
        for case in self._cases:
            self._run(case, REMOTE)
            allowed = allowed and not case.denials
        return allowed

    def adopt_remote_verdicts(self, earlier: "Run") -> bool:
        """Take them over, if the remote rules of `earlier` saw just what those of this run would see."""
        if not same(self.remote_changes, earlier.remote_changes):
            return False
        theirs = {request_key(case.request): case for case in earlier._cases}  # noqa: SLF001
        for case in (each for each in self._cases if each.meets(REMOTE)):
            asked = theirs[request_key(case.request)]
            names = {each.name for plan in (case.plan, case.status_plan) for each in plan.by_phase[REMOTE]}
            case.ran |= {name: step for name, step in asked.ran.items() if name in names}
            case.warnings += tuple(each for each in asked.warnings if each.admission in names)
        return True

    def refuse(self, fault: Fault) -> None:
        for case in self._cases:
            case.denials += (fault,) if case.meets(REMOTE) else ()

    @property
    def changes(self) -> Sequence[Change]:
        """As the validators see them. One that changes nothing has `old` itself as `new`."""
        return self._context.changes

    def verdict(self) -> Any:
        """The object of a lone request, or its denials raised. No review is made unless an observer wants one."""
        if self._pipeline.observers:
            self.finish()
        if (case := self._cases[0]).denials:
            raise Fault.combine(respelled(case.sent, case.denials))
        return case.mutated

    def finish(self, results: Sequence[Resource | None] | None = None, committed: bool = False) -> list[Review[Any]]:
        """The reviews, once the observers have heard them. `results` are the objects as a store would hold them."""
        stages, objects = self._pipeline.stages, results or [case.mutated for case in self._cases]
        reviews: list[Review[Any]] = [
            Review(
                case.request,
                obj,
                case.denials and respelled(case.sent, case.denials),
                case.warnings and respelled(case.sent, case.warnings),
                new_uuid(),
                committed,
                stages,
                [*case.plan, *(each for each in case.status_plan if each not in case.plan)]
                if case.status_plan
                else case.plan,
                case.ran,
            )
            for case, obj in zip(self._cases, objects, strict=True)
        ]
        for review, observer in itertools.product(reviews, self._pipeline.observers):
            notify(observer, review)
        return reviews

    def _open(self, request: Request[Any]) -> Case:
        obj, old, key, terms = request.object, request.old, request_key(request), self._terms
        case = Case(request_with(request, store=ContextView(self._context, key)))
        try:
            if problem := contradiction(request):
                raise BadRequest(problem)
            case.plan = self._pipeline.plan(request.gvk, request.operation)
            if key in terms.gates_only or (old and only_lets_go(old, obj)):
                case.plan = Plan(case.plan.by_phase[GATE])
            elif old and is_placeholder(old):  # a row that does not decode, which no other rule could read
                case.plan = Plan(each for each in case.plan if each.phase is GATE or only_needs_a_name(each))
            elif terms.sets_status and obj and not same(obj.status, old and old.status):
                case.status_plan = self._pipeline.plan(request.gvk, Operation.UPDATE_STATUS)
        except Fault as fault:
            case.denials = (fault,)
        return case

    def _show_changes(self, lasting: dict[str, dict[object, Any]] | None) -> None:
        """Show every request the batch as it stands now."""
        self._context.show(map(_request_of, self._cases), lasting)
        if kept := self._terms.kept:
            context = Context(self._reads, self._pipeline.stages)
            requests = ((case.request, kept.get(request_key(case.request))) for case in self._cases)
            context.show(
                [
                    request_with(each, operation=Operation.UPDATE, object=marked) if marked else each
                    for each, marked in requests
                ]
            )
            for case in (each for each in self._cases if each.request.object):
                case.request = request_with(case.request, store=ContextView(context, request_key(case.request)))

    def _run(self, case: Case, phase: Phase) -> None:
        reads, stop_at_denial = self._reads, self._terms.stop_at_denial or phase is GATE
        for plan in (case.plan, case.status_plan):
            for stage in plan.by_phase[phase]:
                if reads.waiter.cancelled:
                    raise Cancelled
                if reads.failure or (stop_at_denial and case.denials):
                    return
                if plan is case.plan:
                    case.ran[stage.name] = take_step(case, stage, case.request)
                elif not isinstance(step := case.ran.get(stage.name), Step) or not step.faults:
                    case.ran[stage.name] = take_step(case, stage, _as_status_write(case.request))

    def _last_checks(self, request: Request[Any]) -> tuple[Fault, ...]:
        """What holds for every write, whatever the pipeline."""
        try:
            faults = (*self._terms.last_check(request), *invariants(request, self._reads))
        except Fault as fault:
            return (fault,)
        return faults or ((self._reads.failure,) if self._reads.failure else ())


def _as_status_write(request: Request[Any]) -> Request[Any]:
    old = with_status(request.object, request.old and request.old.status)
    return request_with(request, operation=Operation.UPDATE_STATUS, old=old)


def _prepare_to_store(case: Case) -> None:
    old = case.request.old
    new = case.mutated = case.request.object
    if new is None:
        return
    try:
        new = keep_unknown(old, new)
    except Fault as fault:
        case.denials += (fault,)
    if (new := _next_generation(old, new) if old else new) is not case.request.object:
        case.request = request_with(case.request, object=new)


def _next_generation(old: Resource, new: Resource) -> Resource:
    if same(old, new):
        return old
    if old.metadata.generation is None or same(old.spec, new.spec):
        return new
    return with_metadata(new, generation=old.metadata.generation + 1)
