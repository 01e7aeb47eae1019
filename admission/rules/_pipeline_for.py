from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from admission._core import (
    Admission,
    Pipeline,
    Review,
    Rollout,
    checks_constraints,
    misdeclared,
    never_running,
    stages_of,
)
from admission.rules._integrity import reference_rules
from admission.rules._validate import Validate
from api_types import Resource
from api_types._internal import Kinds


class PipelineForKinds(Pipeline):
    """Knows every kind that is served, which a control plane needs in order to find an owner's dependents."""

    __slots__ = ("kinds",)
    kinds: Sequence[type[Resource]]


def pipeline_for(
    kinds: Iterable[type[Resource]],
    admissions: Iterable[Admission] = (),
    *,
    rollouts: Mapping[str, Rollout] | None = None,
    observers: Iterable[Callable[[Review[Any]], object]] = (),
) -> Pipeline:
    """Build a pipeline that enforces the constraints and references of `kinds`, and then runs `admissions`.

    It raises ValueError for a rule that can never run, and TypeError for a declaration that nothing would read.
    """
    kinds = tuple(Kinds(kinds))
    stages = stages_of(admissions := with_declared_rules(kinds, admissions), rollouts or {})
    if mistakes := [*misdeclared(stages, kinds)]:
        raise TypeError("\n".join(mistakes))
    if idle := [*never_running(stages, kinds)]:
        raise ValueError("\n".join(idle))
    pipeline = PipelineForKinds(admissions, rollouts=rollouts, observers=observers)
    pipeline.kinds = kinds
    return pipeline


def with_declared_rules(kinds: Sequence[type[Resource]], given: Iterable[Admission]) -> list[Admission]:
    """`given`, with whatever it lacks to enforce `kinds`. Those run first, so that later rules may rely on them."""
    stages_of(admissions := list(given), {})  # so that a list among the admissions is refused by name
    if not all(checks_constraints(kind, admissions) for kind in kinds):
        admissions.insert(0, Validate())
        if any(each.name == Validate.name for each in admissions[1:]):
            admissions[0].name = "validate-constraints"  # type: ignore[misc]
    start = next((index for index, each in enumerate(admissions, 1) if isinstance(each, Validate)), 0)
    admissions[start:start] = reference_rules(kinds, "", admissions)
    return admissions
