import enum
from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple

import attrs

from admission._core._request import Request
from admission._core._rollout import Mode
from api_types import Resource
from api_types._internal import R, differences, render
from fault import Fault


class Outcome(enum.StrEnum):
    SKIPPED = "skipped"
    ALLOWED = "allowed"
    MUTATED = "mutated"
    DENIED = "denied"
    WARNED = "warned"
    """It would have denied or mutated, but is in warn or audit mode."""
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
    """Why it was skipped, or that a ratchet excused something."""
    changes: tuple[str, ...] = ()
    """The fields that it changed, or would have. Values are left out: they may be secret."""


NOT_HANDLED = "does not handle this kind and operation"


class Note(NamedTuple):
    """A step as it is jotted down during a run. Few callers read the steps, so what changed is worked out later."""

    outcome: Outcome
    seconds: float
    mode: Mode
    faults: tuple[Fault, ...] = ()
    reason: str | None = None
    before_and_after: tuple[Resource, Resource] | None = None


class Review(Generic[R]):
    """Everything that a pipeline found about one request."""

    __slots__ = ("_applicable", "_denials", "_names", "_notes", "_request", "_warnings")

    def __init__(self, request: Request[R], names: Sequence[str], applicable: Mapping[str, Any]) -> None:
        self._request, self._names, self._applicable = request, names, applicable
        self._notes: dict[str, Note] = {}
        self._denials: tuple[Fault, ...] = ()
        self._warnings: tuple[Fault, ...] = ()

    @property
    def allowed(self) -> bool:
        return not self._denials

    @property
    def request(self) -> Request[R]:
        """The request as the validators saw it."""
        return self._request

    @property
    def object(self) -> R:
        """The object after every mutation; None on delete."""
        return self._request.object

    @property
    def denials(self) -> tuple[Fault, ...]:
        """All that refuses the write, failures to check included."""
        return self._denials

    @property
    def warnings(self) -> tuple[Fault, ...]:
        return self._warnings

    @property
    def steps(self) -> tuple[Step, ...]:
        """One for each admission of the pipeline: the mutating ones, then the validating ones."""
        return tuple(map(self._step, self._names))

    def _step(self, name: str) -> Step:
        if name not in self._notes:
            return Step(name, Outcome.SKIPPED, reason="already refused" if name in self._applicable else NOT_HANDLED)
        outcome, seconds, mode, faults, reason, change = self._notes[name]
        return Step(name, outcome, seconds, mode, faults, reason, changed_fields(*change) if change else ())

    def _applicable_steps(self) -> list[Step]:
        return [self._step(name) for name in self._applicable]

    def _notable_steps(self) -> list[Step]:
        """Those that did more than allow."""
        notes = self._notes.items()
        return [self._step(name) for name, note in notes if note.reason or note.outcome is not Outcome.ALLOWED]

    def __repr__(self) -> str:
        return f"Review({self._request!r}, denials={self._denials}, warnings={self._warnings})"


def changed_fields(before: Resource, after: Resource) -> tuple[str, ...]:
    return tuple(map(render, differences(before, after)))
