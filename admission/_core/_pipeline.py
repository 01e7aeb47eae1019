import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from admission._core._admission import Admission, Phase
from admission._core._attempt import crash
from admission._core._request import Operation, Request
from admission._core._review import Review
from admission._core._rollout import Mode, Rollout
from admission._core._run import Entry, contradiction, run
from admission._core._wiring import check_observer, check_wiring
from admission._storage import NO_LOOP, ChangeSet, LoopWaiter, Reads, StoreView, Waiter
from api_types import GVK
from api_types._internal import R
from fault import BadRequest, Fault

_log = logging.getLogger("admission")


class Plan(NamedTuple):
    """The admissions that apply to one kind and operation."""

    mutators: tuple[Entry, ...]
    validators: tuple[Entry, ...]
    by_name: dict[str, Entry]


_NOTHING = Plan((), (), {})


class Pipeline:
    """All mutating admissions, then all validating ones, each in the order given. Immutable and thread-safe.

    Each observer is called with every review. It cannot change the verdict, even by raising.
    """

    __slots__ = ("_entries", "_names", "_observers", "_plans")

    def __init__(
        self,
        admissions: Iterable[Admission],
        *,
        rollouts: Mapping[str, Rollout] | None = None,
        observers: Iterable[Callable[[Review[Any]], object]] = (),
    ) -> None:
        admissions, rollouts = tuple(admissions), rollouts or {}
        check_wiring(admissions, rollouts)
        entries = (Entry(each.name, each, each.phase == Phase.MUTATING, rollouts.get(each.name)) for each in admissions)
        self._entries = tuple(sorted(entries, key=lambda entry: not entry.mutating))
        self._names = tuple(entry.name for entry in self._entries)
        self._observers = tuple(observers)
        for observer in self._observers:
            check_observer(observer)
        self._plans: dict[tuple[GVK, Operation], Plan] = {}

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        """Whether any admission that is not switched off applies."""
        entries = self._plan(gvk, Operation(operation)).by_name.values()
        return any(not entry.rollout or entry.rollout.mode is not Mode.OFF for entry in entries)

    def admit(self, request: Request[R]) -> R:
        """The object to store (None on delete). Raises the faults of the first admission that refuses it."""
        return _verdict(self._review(request, NO_LOOP, stop_at_denial=True))

    def review(self, request: Request[R]) -> Review[R]:
        """Run every admission, and report rather than raise."""
        return self._review(request, NO_LOOP, stop_at_denial=False)

    async def admit_async(self, request: Request[R]) -> R:
        """`admit` over async stores and probers. The rules run on a thread, and their awaitables in this task."""
        waiter = LoopWaiter()
        return _verdict(await waiter.run(lambda: self._review(request, waiter, stop_at_denial=True)))

    async def review_async(self, request: Request[R]) -> Review[R]:
        """`review` over async stores and probers."""
        waiter = LoopWaiter()
        return await waiter.run(lambda: self._review(request, waiter, stop_at_denial=False))

    def _review(self, request: Request[R], waiter: Waiter, stop_at_denial: bool) -> Review[R]:
        # Fresh reads, so that a request which is run again sees the store as it is then.
        view = request.store
        store = view if view._set.members else view._set.reads.store  # noqa: SLF001
        review, plan = self._begin(request._with(store=StoreView(ChangeSet(Reads(store, waiter)), view._key)))  # noqa: SLF001
        run(plan.mutators + plan.validators, review, stop_at_denial=stop_at_denial)
        self._publish(review)
        return review

    def _begin(self, request: Request[R]) -> tuple[Review[R], Plan]:
        try:
            if problem := contradiction(request):
                raise BadRequest(problem)
            plan = self._plan(request.gvk, request.operation)
        except Fault as fault:
            review = Review(request, self._names, {})
            review._denials = (fault,)  # noqa: SLF001
            return review, _NOTHING
        return Review(request, self._names, plan.by_name), plan

    def _plan(self, gvk: GVK, operation: Operation) -> Plan:
        """Worked out once, so that admissions for other kinds cost a write nothing."""
        if (plan := self._plans.get((gvk, operation))) is None:
            entries = [entry for entry in self._entries if _handles(entry, gvk, operation)]
            plan = self._plans[gvk, operation] = Plan(
                tuple(entry for entry in entries if entry.mutating),
                tuple(entry for entry in entries if not entry.mutating),
                {entry.name: entry for entry in entries},
            )
        return plan

    def _mutators(self) -> "Pipeline":
        """Its mutating phase alone, unobserved."""
        entries = [entry for entry in self._entries if entry.mutating]
        rollouts = {entry.name: entry.rollout for entry in entries if entry.rollout}
        return Pipeline((entry.admission for entry in entries), rollouts=rollouts)

    def _publish(self, review: Review[Any]) -> None:
        for observer in self._observers:
            try:
                observer(review)
            except Exception as error:
                _log.error("the observer %r raised %s", observer, type(error).__name__)


def _handles(entry: Entry, gvk: GVK, operation: Operation) -> bool:
    try:
        return entry.admission.handles(gvk, operation)
    except Exception as error:
        if entry.rollout and entry.rollout.mode is not Mode.ENFORCE:
            return True  # it can block nothing, so let it run and be seen
        raise crash(entry.name, error) from error


def _verdict(review: Review[R]) -> R:
    if review._denials:  # noqa: SLF001
        raise Fault.combine(review._denials)  # noqa: SLF001
    return review.object
