"""From admissions to the stages of a pipeline. What is not an admission is refused by name."""

import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from admission._core._admission import Admission, Gate, Matching, Phase, Stage
from admission._core._changes import Operation
from admission._core._rollout import ENFORCED, Rollout
from api_types import Resource
from api_types._internal import kind_info
from fault._wording import hint, quote

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./-]*")


def stages_of(admissions: Sequence[Admission], rollouts: Mapping[str, Rollout]) -> tuple[Stage, ...]:
    """The admissions in the order that they run. Raises TypeError or ValueError."""
    names: set[str] = set()
    for admission in admissions:
        _check_protocol(admission)
        if isinstance(admission, Matching):
            _check_matching(admission)
        if admission.name in names:
            raise ValueError(f"two admissions are named {quote(admission.name)}")
        names.add(admission.name)
    for name, rollout in rollouts.items():
        if name not in names:
            raise ValueError(f"there is a rollout for unknown admission {quote(name)}{hint(name, names)}")
        if not isinstance(rollout, Rollout):
            raise TypeError(f"the rollout for {quote(name)} must be a Rollout")
    stages = [_stage(each, rollouts.get(each.name, ENFORCED)) for each in admissions]
    return tuple(stage for phase in Phase for stage in stages if stage.phase is phase)


def _stage(admission: Admission, rollout: Rollout) -> Stage:
    phase, across = Phase(admission.phase), getattr(admission, "across_namespaces", False) is True
    if _is_remote(admission) and across:
        raise ValueError(f"{admission.name} is remote and so has no store; drop across_namespaces")
    return Stage(admission.name, Phase.REMOTE if _is_remote(admission) else phase, admission, rollout, across)


def _is_remote(admission: Any) -> bool:
    phase = admission.phase
    return bool(phase == Phase.REMOTE or (phase == Phase.VALIDATING and getattr(admission, "remote", False) is True))


def check_observer(observer: object) -> None:
    if isinstance(observer, type):
        raise TypeError(f"{observer.__name__} is a class; pass an instance, {observer.__name__}()")
    if not callable(observer) or inspect.iscoroutinefunction(observer):
        raise TypeError(f"the observer {observer!r} must be a plain function of a review")


def _check_protocol(admission: object) -> None:
    if isinstance(admission, type):
        raise TypeError(f"{admission.__name__} is a class; pass an instance, {admission.__name__}()")
    if isinstance(admission, list | tuple):
        raise TypeError(f"a {type(admission).__name__} is not an admission; unpack it, as in *rules.integrity(kinds)")
    if missing := [member for member in ("name", "phase", "handles", "admit") if not hasattr(admission, member)]:
        offender = getattr(admission, "name", None) or getattr(admission, "__name__", type(admission).__name__)
        raise TypeError(f"{offender} is not an admission: it has no {', '.join(missing)}")
    name = getattr(admission, "name")  # noqa: B009
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"the name of an admission must be like short-queues, not {quote(name)}")
    if getattr(admission, "phase") not in tuple(Phase):  # noqa: B009
        raise TypeError(f"the phase of {name} must be Phase.MUTATING or Phase.VALIDATING")
    own = ("check",) if isinstance(admission, Gate) else () if _is_remote(admission) else ("mutate", "validate")
    for method in (getattr(admission, each, None) for each in ("handles", "admit", *own)):
        if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
            raise TypeError(f"{name} must be a plain function; inside it, wait with request.wait(awaitable)")


def _check_matching(admission: Matching) -> None:
    kinds, operations = admission.kinds, admission.operations
    if not _holds_some(kinds) or not all(isinstance(kind, type) for kind in kinds):
        raise TypeError(f"the kinds of {admission.name} must be a tuple of one or more classes, such as (Queue,)")
    if not _holds_some(operations) or not set(operations) <= set(Operation):
        raise TypeError(f"the operations of {admission.name} must be a tuple such as (Operation.CREATE,)")
    for kind in kinds:
        if kind is not Resource:
            kind_info(kind)


def _holds_some(values: object) -> bool:
    return isinstance(values, Collection) and not isinstance(values, str) and len(values) > 0
