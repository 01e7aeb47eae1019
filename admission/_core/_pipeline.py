"""The ways into a pipeline."""

import copy
import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import attrs

from admission._core._admission import Admission, Phase, Stage, crash
from admission._core._request import Change, Operation, Request, store_of
from admission._core._review import Review
from admission._core._rollout import Mode, Rollout
from admission._core._run import Run
from admission._core._wiring import check_observer, refuse_mistakes, stages_of
from admission._storage import LoopWaiter, Reads, StoreReader
from api_types import GVK, Resource
from api_types._internal import R, kind_info
from fault import Fault

_log = logging.getLogger("admission")


class ReviewOptions(TypedDict, total=False):
    """The keyword arguments of `Pipeline.review_all`."""

    phases: Collection[Phase]
    """The phases to run. By default they all do."""
    notify: bool
    """With False, the observers hear nothing until you call `Pipeline.notify`."""
    sets_status: bool
    """Whether a create or update that changes the status also meets the rules for writes of the status."""
    kept: Collection[Resource]
    """The deleted objects that finalizers will keep, as they will be stored. Creates and updates still see them."""
    on_progress: Callable[[], object] | None
    """Called as each request has been validated."""


class Pipeline:
    """Runs gates, mutators, validators and then remote validators, each in the order given.

    A pipeline is immutable and thread-safe. Each observer is called with every review once its outcome is known, and
    cannot change the verdict, even by raising.

    Prefer `pipeline_for`, because this class runs just what it is given.
    """

    def __init__(
        self,
        admissions: Iterable[Admission],
        *,
        rollouts: Mapping[str, Rollout] | None = None,
        observers: Iterable[Callable[[Review[Any]], object]] = (),
        kinds: Iterable[type[Resource]] = (),
    ) -> None:
        self._kinds, self._observers = tuple(kinds), tuple(observers)
        self._stages = _among(self._kinds, stages_of(tuple(admissions), rollouts or {}))
        self._plans: dict[tuple[GVK, Operation], Sequence[Stage]] = {}
        for observer in self._observers:
            check_observer(observer)
        if self._kinds:
            refuse_mistakes(self._stages, self._kinds)

    @property
    def kinds(self) -> Sequence[type[Resource]]:
        """The kinds that `pipeline_for` was given. Every rule has been checked to run on one of them."""
        return self._kinds

    @property
    def stages(self) -> Sequence[Stage]:
        """Every rule with its rollout, in the order that they run."""
        return self._stages

    @property
    def observers(self) -> Sequence[Callable[[Review[Any]], object]]:
        return self._observers

    def plan(self, gvk: GVK, operation: Operation) -> Sequence[Stage]:
        """The stages that apply to a kind and an operation. They are cached, so other stages cost a write nothing."""
        if (plan := self._plans.get((gvk, operation))) is None:
            operation = Operation(operation)
            plan = self._plans[gvk, operation] = tuple(each for each in self._stages if _handles(each, gvk, operation))
        return plan

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        """Whether any rule that is not switched off applies."""
        return any(each.rollout.mode is not Mode.OFF for each in self.plan(gvk, operation))

    def lock_scope(
        self, gvk: GVK, operation: Operation, namespace: str | None, *, by_value: bool = False
    ) -> str | None:
        """What a write must lock: its own namespace, or None for all of them if one of its rules reads across them.

        Pass `by_value` if the store that you give to the review has `lock_values`, which is enough for `rules.Unique`.
        """
        try:
            plan = self.plan(gvk, operation)
        except Fault:
            return namespace  # the review meets the same fault, and reports it
        wide = [each for each in plan if each.across_namespaces and each.rollout.mode is not Mode.OFF]
        return namespace if all(by_value and each.locks_values for each in wide) else None

    def locks(self, writes: Iterable[Request[Any] | Change], *, by_value: bool = False) -> set[str | None]:
        """The `lock_scope` of each write of a batch, as `Store.transaction` and `lock_postgres` take them."""
        return {self.lock_scope(each.key[0].gvk, each.operation, each.key[1], by_value=by_value) for each in writes}

    def admit(self, request: Request[R]) -> R:
        """Return the object to store (None on delete), or raise the errors of the first rule that refuses it."""
        run = Run(self._stages, self.plan, store_of(request), stop_at_denial=True)
        review: Review[R] = self.notify(run.review([request]))[0]
        if review.denials:
            raise Fault.combine(review.denials)
        return review.object

    def review(self, request: Request[R]) -> Review[R]:
        """Run every rule, and return the results instead of raising an error."""
        return self.review_all([request], store_of(request))[0]

    def review_all(
        self, requests: Iterable[Request[Any]], store: StoreReader | None, **options: Unpack[ReviewOptions]
    ) -> list[Review[Any]]:
        """Check requests as one batch, by their end state, and return a review for each.

        `store` shows the state before the batch. Store the batch only if every review allows it: once a gate refuses
        one request, no other rule runs on any, and remote rules run only if all else has passed.
        """
        notify, settings = options.get("notify", True), {key: each for key, each in options.items() if key != "notify"}
        reviews = Run(self._stages, self.plan, store, **settings).review([*requests])  # type: ignore[arg-type]
        return self.notify(reviews) if notify else reviews

    def notify(self, reviews: Iterable[Review[Any]], *, committed: bool = False) -> list[Review[Any]]:
        """Give reviews to the observers, marked as `committed` if you have stored their batch, and return them."""
        told = [attrs.evolve(each, committed=True) if committed and not each.committed else each for each in reviews]
        for review in (attrs.evolve(each, batch=told) for each in told) if told[1:] and self._observers else told:
            for observer in self._observers:
                try:
                    observer(review)
                except Exception as error:
                    _log.error("the observer %r raised %s", observer, type(error).__name__)
        return told

    async def admit_async(self, request: Request[R]) -> R:
        """`admit` for async stores and probers. The rules run on a thread, and their awaitables run in this task."""
        waiter = LoopWaiter()
        return await waiter.run(lambda: self.admit(attrs.evolve(request, store=Reads(store_of(request), waiter))))

    async def review_async(self, request: Request[R]) -> Review[R]:
        """`review` for async stores and probers."""
        return (await self.review_all_async([request], store_of(request)))[0]

    async def review_all_async(
        self, requests: Iterable[Request[Any]], store: StoreReader | None, **options: Unpack[ReviewOptions]
    ) -> list[Review[Any]]:
        """`review_all` for async stores and probers."""
        waiter = LoopWaiter()
        reviews = await waiter.run(lambda: self.review_all(requests, Reads(store, waiter), **options))
        return [attrs.evolve(each, request=attrs.evolve(each.request, store=store)) for each in reviews]


def serving(pipeline: Pipeline, kinds: Sequence[type[Resource]]) -> Pipeline:
    """`pipeline` for a store that holds `kinds`, any of whose secrets its rules could read."""
    if (stages := _among(kinds, pipeline.stages)) is not pipeline.stages:
        pipeline = copy.copy(pipeline)
        pipeline._stages, pipeline._plans = stages, {}  # noqa: SLF001
    return pipeline


def _among(kinds: Sequence[type[Resource]], stages: Sequence[Stage]) -> Sequence[Stage]:
    if all(each.among_secrets for each in stages) or not any(kind_info(kind).has_hidden_fields for kind in kinds):
        return stages
    return tuple(each._replace(among_secrets=True) for each in stages)


def _handles(stage: Stage, gvk: GVK, operation: Operation) -> bool:
    try:
        return stage.admission.handles(gvk, operation)
    except Exception as error:
        if stage.rollout.mode is not Mode.ENFORCE:
            return True  # it can block nothing, so let it run and be seen
        raise crash(stage.name, error) from error
