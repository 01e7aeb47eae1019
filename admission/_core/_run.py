"""The one loop that takes requests through a pipeline, for a lone write and for a batch."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from admission._core._admission import Phase, Stage
from admission._core._attempt import notify
from admission._core._changes import Change, Operation
from admission._core._context import Context, ContextView
from admission._core._request import Request, change_of, contradiction, request_key, request_with
from admission._core._review import Review, Step
from admission._core._rollout import Mode
from admission._core._step import Case, take_step
from admission._storage import Cancelled, ReadSession
from api_types import Resource
from api_types._internal import MAX_BYTES, json_size, same, too_large, with_metadata, with_status
from fault import BadRequest, Fault

if TYPE_CHECKING:
    from admission._core._pipeline import Pipeline


_SERVER_FIELDS = 128
"""Bytes kept free for what the server sets later, such as the version."""


class Run:
    """Checks requests as one batch: it gates them all, mutates them all, then validates each against the end state.

    `lasting` holds what rules have worked out about that state, for a caller whose next batch ends in the same one.
    With `sets_status`, a create or update that changes the status also meets the rules for writes of the status.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        reads: ReadSession,
        requests: Iterable[Request[Any]],
        *,
        stop_at_denial: bool = False,
        sets_status: bool = False,
        lasting: dict[str, dict[object, Any]] | None = None,
    ) -> None:
        self._pipeline, self._reads, self._stop_at_denial, self._lasting = pipeline, reads, stop_at_denial, lasting
        self._cases = [self._open(request, sets_status) for request in requests]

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
            if case.request.old is not None and case.mutated is not None:
                case.request = request_with(case.request, object=_next_generation(case.request.old, case.mutated))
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
                case.denials,
                case.warnings,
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

    def _open(self, request: Request[Any], sets_status: bool) -> Case:
        try:
            if problem := contradiction(request):
                raise BadRequest(problem)
            case = Case(request, self._pipeline.plan(request.gvk, request.operation), mutated=request.object)
            if sets_status and request.object and not same(request.object.status, request.old and request.old.status):
                case.status_plan = self._pipeline.plan(request.gvk, Operation.UPDATE_STATUS)
            return case
        except Fault as fault:
            return Case(request, mutated=request.object, denials=(fault,))

    def _bind(self, lasting: dict[str, dict[object, Any]] | None, before: bool = False) -> None:
        """Show every request the batch as it stands now."""
        if self._cases:
            context = Context(self._reads, self.changes, self._cases[0].request.identity, lasting)
        for case in self._cases:
            case.request = request_with(case.request, store=ContextView(context, request_key(case.request), before))

    @staticmethod
    def _has(case: Case, phase: Phase) -> bool:
        return any(stage.rollout.mode is not Mode.OFF for stage in _stages(case, phase))

    def _run(self, case: Case, phase: Phase) -> None:
        stop_at_denial = self._stop_at_denial or phase is Phase.GATE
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
            if objection := self._reads.objection(request.old, request.object):
                raise objection
            if (
                request.object
                and (size := json_size(request.object.to_dict())) > MAX_BYTES - _SERVER_FIELDS
                and (request.old is None or size > json_size(request.old.to_dict()))
            ):
                raise too_large()
        except Fault as fault:
            return (fault,)
        return ()


def _stages(case: Case, phase: Phase) -> Iterator[Stage]:
    return (stage for stage in (*case.plan, *case.status_plan) if stage.phase is phase)


def _as_status_write(request: Request[Any]) -> Request[Any]:
    old = with_status(request.object, request.old and request.old.status)
    return request_with(request, operation=Operation.UPDATE_STATUS, old=old)


def _next_generation(old: Resource, new: Resource) -> Resource:
    if same(old, new):
        return old
    if old.metadata.generation is None or same(old.spec, new.spec):
        return new
    return with_metadata(new, generation=old.metadata.generation + 1)
