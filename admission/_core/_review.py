import enum
from collections.abc import Sequence
from typing import Generic, TypeAlias

import attrs

from admission._core._admission import Stage
from admission._core._request import Request
from admission._core._rollout import Mode
from api_types import Resource
from api_types._internal import R, differences, render
from fault import Fault


class Outcome(enum.StrEnum):
    """The result of one admission in a review."""

    SKIPPED = "skipped"
    ALLOWED = "allowed"
    MUTATED = "mutated"
    DENIED = "denied"
    WARNED = "warned"
    """It gave a warning, or would have denied or mutated but is in warn or audit mode."""
    ERRORED = "errored"


@attrs.frozen
class Step:
    """What one admission did."""

    admission: str
    outcome: Outcome
    seconds: float = 0.0
    mode: Mode = Mode.ENFORCE
    faults: tuple[Fault, ...] = ()
    reason: str | None = None
    """Why the admission was skipped, or a note that a ratchet let a fault pass or that the rule failed open."""
    changes: tuple[str, ...] = ()
    """The fields that it changed, or would have. Values are left out: they may be secret."""


Trace: TypeAlias = Step | float | tuple[float, Resource, Resource]
"""Few callers read the steps, so an admission that allowed the write leaves just its seconds, and a mutator also the
object before and after."""


@attrs.frozen(eq=False)
class Review(Generic[R]):
    """Everything that a pipeline found about one request."""

    request: Request[R]
    """The request as the validators saw it."""
    object: R = attrs.field(repr=False)
    """The object after every mutation; None on delete."""
    denials: tuple[Fault, ...]
    """The faults that refuse the write, including those from rules that could not check it."""
    warnings: tuple[Fault, ...]
    id: str
    """A UUID, which the decision log holds and the server sends as `Audit-Id`."""
    committed: bool
    """Whether a control plane stored the write. It is false for a dry run and for every member of a refused batch."""
    _stages: Sequence[Stage] = attrs.field(repr=False)
    _plan: Sequence[Stage] = attrs.field(repr=False)
    _ran: dict[str, Trace] = attrs.field(repr=False)

    @property
    def allowed(self) -> bool:
        return not self.denials

    @property
    def steps(self) -> tuple[Step, ...]:
        """One step for each admission of the pipeline, in the order that they run."""
        applicable = {step.admission: step for step in self.applicable_steps}
        reason = "does not handle this kind and operation"
        return tuple(
            applicable.get(each.name) or Step(each.name, Outcome.SKIPPED, reason=reason) for each in self._stages
        )

    @property
    def applicable_steps(self) -> tuple[Step, ...]:
        """The steps of only those admissions that apply to this kind and operation."""
        return tuple(map(self._step, self._plan))

    def _step(self, stage: Stage) -> Step:
        if (step := self._ran.get(stage.name)) is None:
            return Step(stage.name, Outcome.SKIPPED, reason=ALREADY_REFUSED)
        if isinstance(step, tuple):
            changes = changed_fields(step[1], step[2])
            step = Step(stage.name, Outcome.MUTATED if changes else Outcome.ALLOWED, step[0], changes=changes)
        elif not isinstance(step, Step):
            step = Step(stage.name, Outcome.ALLOWED, step, stage.rollout.mode)
        self._ran[stage.name] = step  # for the next observer
        return step


ALREADY_REFUSED = "already refused"
FAILED_OPEN = "failed open"


def changed_fields(before: Resource, after: Resource) -> tuple[str, ...]:
    return tuple(map(render, differences(before, after)))
