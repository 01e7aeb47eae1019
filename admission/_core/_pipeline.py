from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from admission._core._admission import Admission, Phase, Plan, Stage, crash
from admission._core._changes import Operation
from admission._core._overridable import overridable
from admission._core._request import Request, store_behind
from admission._core._review import Review
from admission._core._rollout import Mode, Rollout
from admission._core._run import Run, Terms
from admission._core._stages import check_observer, stages_of
from admission._core._wiring import warn_of_mistakes
from admission._storage import NO_LOOP, LoopWaiter, ReadSession, Waiter
from api_types import GVK
from api_types._internal import R

_FIRST_DENIAL, _ALL_DENIALS = Terms(stop_at_denial=True), Terms()


class Pipeline:
    """Runs gates, mutators, validators and then remote validators, each in the order given.

    A pipeline is immutable and thread-safe. Each observer is called with every review once its outcome is known, and
    cannot change the verdict, even by raising.

    Prefer `pipeline_for`. This class adds no rules of its own, and only warns when it sees that a declaration is not
    enforced.
    """

    __slots__ = ("_observers", "_plans", "_stages")

    def __init__(
        self,
        admissions: Iterable[Admission],
        *,
        rollouts: Mapping[str, Rollout] | None = None,
        observers: Iterable[Callable[[Review[Any]], object]] = (),
    ) -> None:
        self._stages, self._observers = stages_of(tuple(admissions), rollouts or {}), tuple(observers)
        for observer in self._observers:
            check_observer(observer)
        self._plans: dict[tuple[GVK, Operation], Plan] = {}
        if not isinstance(self, QuietPipeline):
            warn_of_mistakes(self._stages, None, stacklevel=2)

    @overridable
    def stages(self) -> Sequence[Stage]:
        """Every admission with its rollout, in the order that they run."""
        return self._stages

    @overridable
    def observers(self) -> Sequence[Callable[[Review[Any]], object]]:
        return self._observers

    def plan(self, gvk: GVK, operation: Operation) -> Plan:
        """The stages that apply to a kind and an operation. They are cached, so other stages cost a write nothing."""
        if (plan := self._plans.get((gvk, operation))) is None:
            operation = Operation(operation)
            plan = self._plans[gvk, operation] = Plan(each for each in self._stages if _handles(each, gvk, operation))
        return plan

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        """Whether any admission that is not switched off applies."""
        return bool(without_subclass(self).plan(gvk, operation).phases)

    def lock_scope(self, gvk: GVK, operation: Operation, namespace: str | None) -> str | None:
        """What a write must lock: its own namespace, or None for all of them if one of its rules reads across them."""
        return None if self.plan(gvk, operation).reads_across else namespace

    def admit(self, request: Request[R]) -> R:
        """Return the object to store (None on delete), or raise the faults of the first admission that refuses it."""
        admitted: R = self._run(request, NO_LOOP, _FIRST_DENIAL).verdict()
        return admitted

    def review(self, request: Request[R]) -> Review[R]:
        """Run every admission, and return the results instead of raising a fault."""
        return self._run(request, NO_LOOP, _ALL_DENIALS).finish()[0]

    async def admit_async(self, request: Request[R]) -> R:
        """`admit` for async stores and probers. The rules run on a thread, and their awaitables run in this task."""
        waiter = LoopWaiter()
        admitted: R = await waiter.run(lambda: self._run(request, waiter, _FIRST_DENIAL).verdict())
        return admitted

    async def review_async(self, request: Request[R]) -> Review[R]:
        """`review` for async stores and probers."""
        waiter = LoopWaiter()
        return await waiter.run(lambda: self._run(request, waiter, _ALL_DENIALS).finish()[0])

    def _run(self, request: Request[R], waiter: Waiter, terms: Terms) -> Run:
        run = Run(without_subclass(self), ReadSession(store_behind(request), waiter), (request,), terms)
        if run.check():
            run.check_remotely()
        return run


class QuietPipeline(Pipeline):
    """Gives no WiringWarning, because its maker has checked the wiring or, as in a unit test, wants only some rules."""

    __slots__ = ()


def without_subclass(pipeline: Pipeline) -> Pipeline:
    """The same rules. A host's subclass, which has a `__dict__`, may mean anything by `stages`, `plan` and the like."""
    if not hasattr(pipeline, "__dict__"):
        return pipeline
    plain = object.__new__(Pipeline)
    for name in Pipeline.__slots__:
        setattr(plain, name, getattr(pipeline, name))
    return plain


def switched_off(pipeline: Pipeline, *phases: Phase) -> Pipeline:
    """`pipeline`, with the rules of some phases skipped."""
    stages = (pipeline := without_subclass(pipeline)).stages
    if not any(each.phase in phases for each in stages):
        return pipeline
    rollouts = {each.name: Rollout(Mode.OFF) if each.phase in phases else each.rollout for each in stages}
    return QuietPipeline((each.admission for each in stages), rollouts=rollouts, observers=pipeline.observers)


def _handles(stage: Stage, gvk: GVK, operation: Operation) -> bool:
    try:
        return stage.admission.handles(gvk, operation)
    except Exception as error:
        if stage.rollout.mode is not Mode.ENFORCE:
            return True  # it can block nothing, so let it run and be seen
        raise crash(stage.name, error) from error
