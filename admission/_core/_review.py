"""What a pipeline found."""

import enum
import functools
import uuid
from collections.abc import Sequence
from time import perf_counter
from typing import Any, Generic

import attrs

from admission._core._admission import Phase, Stage
from admission._core._request import Request
from admission._core._rollout import Mode
from api_types import Resource
from api_types._internal import R, kind_info, render
from fault import Fault

ALREADY_REFUSED = "already refused"
LEFT_OUT = "its phase was not asked for"
FAILED_OPEN = "failed open"


class Outcome(enum.StrEnum):
    """The result of one rule in a review."""

    SKIPPED = "skipped"
    ALLOWED = "allowed"
    MUTATED = "mutated"
    DENIED = "denied"
    WARNED = "warned"
    """It gave a warning, or would have refused or mutated but is in warn or audit mode."""
    ERRORED = "errored"


@attrs.frozen
class Step:
    """What one rule did."""

    admission: str
    outcome: Outcome
    seconds: float = 0.0
    mode: Mode = Mode.ENFORCE
    faults: tuple[Fault, ...] = ()
    reason: str | None = None
    """Why the rule was skipped, or a note that a ratchet let an error pass or that the rule failed open."""
    changes: tuple[str, ...] = ()
    """The fields that it changed, or would have. Values are left out: they may be secret."""
    phase: Phase = Phase.VALIDATING
    started: float = attrs.field(default=0.0, eq=False, repr=False)
    """When it was called, by `time.perf_counter`."""


@attrs.frozen(eq=False)
class Review(Generic[R]):
    """Everything that a pipeline found about one request."""

    request: Request[R]
    """The request as the validators saw it."""
    object: R = attrs.field(repr=False)
    """The object after every mutation; None on delete."""
    denials: tuple[Fault, ...] = ()
    """The errors that refuse the write, including those from rules that could not check it."""
    warnings: tuple[Fault, ...] = ()
    id: str = attrs.field(factory=lambda: str(uuid.uuid4()))
    """A UUID, which the decision log holds and the server sends as `Audit-Id`."""
    committed: bool = False
    """Whether the write was stored. It is false for a dry run and for every member of a refused batch."""
    applicable_steps: tuple[Step, ...] = attrs.field(default=(), repr=False)
    """The steps of only those rules that apply to this kind and operation."""
    started: float = attrs.field(factory=perf_counter, repr=False)
    """When the write began, by `time.perf_counter`."""
    lock_seconds: float = attrs.field(default=0.0, repr=False)
    """How long a control plane's write waited for its lock."""
    batch: Sequence["Review[Any]"] = attrs.field(default=(), repr=False)
    """For an observer that hears of several reviews together, all of them."""
    _stages: Sequence[Stage] = attrs.field(default=(), repr=False)

    @property
    def allowed(self) -> bool:
        return not self.denials

    @property
    def steps(self) -> tuple[Step, ...]:
        """One step for each rule of the pipeline, in the order that they run."""
        applicable = {step.admission: step for step in self.applicable_steps}
        reason = "does not handle this kind and operation"
        return tuple(applicable.get(each.name) or skipped(each, reason) for each in self._stages)


def skipped(stage: Stage, reason: str) -> Step:
    return _skipped(stage.name, stage.rollout.mode, reason, stage.phase)


@functools.lru_cache(1024)
def _skipped(name: str, mode: Mode, reason: str, phase: Phase) -> Step:
    return Step(name, Outcome.SKIPPED, mode=mode, reason=reason, phase=phase)


def changed_fields(before: Resource, after: Resource) -> tuple[str, ...]:
    return tuple(map(render, kind_info(type(before)).differences(before, after)))


def refused(review: Review[R], denials: Sequence[Fault]) -> Review[R]:
    """With more denials, from a check that is no rule."""
    return attrs.evolve(review, denials=(*review.denials, *denials)) if denials else review


def has_remote_rules(review: Review[Any]) -> bool:
    """Whether any applies to its change, be it asked yet or not."""
    return any(each.phase is Phase.REMOTE and each.mode is not Mode.OFF for each in review.applicable_steps)


def with_remote_verdict(review: Review[R], remote: Review[R]) -> Review[R]:
    """One review from that of the other phases, and that of the remote rules on the same change."""
    asked = {step.admission: step for step in remote.applicable_steps if step.phase is Phase.REMOTE}
    return attrs.evolve(
        review,
        denials=review.denials + remote.denials,
        warnings=review.warnings + remote.warnings,
        applicable_steps=tuple(asked.get(step.admission, step) for step in review.applicable_steps),
    )
