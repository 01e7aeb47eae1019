"""The one loop that takes requests through a pipeline, for a lone write and for a batch."""

import itertools
import uuid
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from admission._core._admission import Phase, Stage
from admission._core._attempt import notify
from admission._core._changes import Change, Operation, is_placeholder
from admission._core._context import Context, ContextView
from admission._core._invariants import invariants, only_lets_go
from admission._core._request import Request, change_of, contradiction, request_key, request_with
from admission._core._review import Review, Step
from admission._core._rollout import Mode
from admission._core._step import Case, take_step
from admission._core._wiring import only_needs_a_name
from admission._storage import Cancelled, ReadSession
from api_types import Resource
from api_types._internal import (
    Key,
    keep_unknown,
    respelled,
    same,
    with_metadata,
    with_status,
)
from fault import BadRequest, Fault

if TYPE_CHECKING:
    from admission._core._pipeline import Pipeline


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
        self._cases = [self._open(request) for request in requests]

    def check_gates(self) -> bool:
        """Whether no gate refuses any request."""
        gated = [case for case in self._cases if self._has(case, Phase.GATE)]
        if gated:
            self._bind(None, before=True)
        for case in gated:
            self._run(case, Phase.GATE)
        return not any(case.denials for case in gated)

    def check(self, on_progress: Callable[[], object] | None = None) -> bool:
        """Whether all but the remote rules allow every request. If the store fails, those still unchecked are not."""
        if not self.check_gates():
            return False
        self._bind(None)
        for case in self._cases:
            self._run(case, Phase.MUTATING)
            case.mutated = case.request.object
            _prepare_to_store(case)
        self._bind(self._lasting)
        for case in self._cases:
            self._run(case, Phase.VALIDATING)
            case.denials = case.denials or self._last_checks(case.request)
            if self._reads.failure and not case.denials:
                case.denials = (self._reads.failure,)
            if on_progress:
                on_progress()
        return not any(case.denials for case in self._cases)

    @property
    def remote_changes(self) -> list[Change]:
        """Those that a remote rule has a say on."""
        return [change_of(case.request) for case in self._cases if self._has(case, Phase.REMOTE)]

    def check_remotely(self) -> bool:
        """Whether the remote rules allow every request. It reads nothing, so call it with no lock held."""
        for case in self._cases:
            self._run(case, Phase.REMOTE)
        return not any(case.denials for case in self._cases)

    def adopt_remote_verdicts(self, earlier: "Run") -> bool:
        """Take them over, if the remote rules of `earlier` saw just what those of this run would see."""
        if not same(self.remote_changes, earlier.remote_changes):
            return False
        theirs = {request_key(case.request): case for case in earlier._cases}  # noqa: SLF001
        for case in (each for each in self._cases if self._has(each, Phase.REMOTE)):
            asked, names = theirs[request_key(case.request)], {each.name for each in _stages(case, Phase.REMOTE)}
            case.ran |= {name: step for name, step in asked.ran.items() if name in names}
            case.warnings += tuple(each for each in asked.warnings if each.admission in names)
        return True

    def refuse(self, fault: Fault) -> None:
        for case in self._cases:
            case.denials += (fault,) if self._has(case, Phase.REMOTE) else ()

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
                respelled(case.sent, case.denials),
                respelled(case.sent, case.warnings),
                str(uuid.uuid4()),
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
        obj, old = request.object, request.old
        case = Case(request, sent=obj, mutated=obj)
        try:
            if problem := contradiction(request):
                raise BadRequest(problem)
            case.plan = self._pipeline.plan(request.gvk, request.operation)
            if request_key(request) in self._terms.gates_only or only_lets_go(old, obj):
                case.plan = [each for each in case.plan if each.phase is Phase.GATE]
            elif is_placeholder(old):  # a row that does not decode, which no other rule could read
                case.plan = [each for each in case.plan if each.phase is Phase.GATE or only_needs_a_name(each)]
            elif self._terms.sets_status and obj and not same(obj.status, old and old.status):
                case.status_plan = self._pipeline.plan(request.gvk, Operation.UPDATE_STATUS)
        except Fault as fault:
            case.denials = (fault,)
        return case

    def _bind(self, lasting: dict[str, dict[object, Any]] | None, before: bool = False) -> None:
        """Show every request the batch as it stands now."""
        if not self._cases:
            return
        identity, changes, stages = self._cases[0].request.identity, self.changes, self._pipeline.stages
        for_deletes = for_writes = Context(self._reads, changes, identity, lasting, stages)
        if kept := self._terms.kept:
            marked = [Change(Operation.UPDATE, c.old, kept[c.key]) if c.key in kept else c for c in changes]
            for_writes = Context(self._reads, marked, identity, None, stages)
        for case in self._cases:
            context = for_writes if case.request.object else for_deletes
            case.request = request_with(case.request, store=ContextView(context, request_key(case.request), before))

    @staticmethod
    def _has(case: Case, phase: Phase) -> bool:
        return any(stage.rollout.mode is not Mode.OFF for stage in _stages(case, phase))

    def _run(self, case: Case, phase: Phase) -> None:
        stop_at_denial = self._terms.stop_at_denial or phase is Phase.GATE
        for plan in (case.plan, case.status_plan):
            for stage in (each for each in plan if each.phase is phase):
                if self._reads.waiter.cancelled:
                    raise Cancelled
                if self._reads.failure or (stop_at_denial and case.denials):
                    return
                if plan is case.plan:
                    case.ran[stage.name] = take_step(case, stage, case.request)
                elif not isinstance(step := case.ran.get(stage.name), Step) or not step.faults:
                    case.ran[stage.name] = take_step(case, stage, _as_status_write(case.request))

    def _last_checks(self, request: Request[Any]) -> tuple[Fault, ...]:
        """What holds for every write, whatever the pipeline."""
        try:
            return (*self._terms.last_check(request), *invariants(request, self._reads))
        except Fault as fault:
            return (fault,)


def _stages(case: Case, phase: Phase) -> Iterator[Stage]:
    return (stage for stage in (*case.plan, *case.status_plan) if stage.phase is phase)


def _as_status_write(request: Request[Any]) -> Request[Any]:
    old = with_status(request.object, request.old and request.old.status)
    return request_with(request, operation=Operation.UPDATE_STATUS, old=old)


def _prepare_to_store(case: Case) -> None:
    old, new = case.request.old, case.mutated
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
