"""From rules to the stages of a pipeline. A rule that could not run as it is written is refused by name."""

import inspect
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from admission._core._admission import Admission, Gate, Matching, Phase, Stage
from admission._core._request import Operation
from admission._core._rollout import ENFORCED, Mode, Rollout
from api_types import Resource
from api_types._internal import declared_attributes, holds_only, kind_info, same_kind
from fault._wording import closest, hint, quote

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./-]*")
_PATTERN = re.compile(r"^$|[*?,\s]")
_FOR_OPERATIONS = ("on", "op", "ops", "when", "verb", "verbs", "action", "actions", "event", "events", "methods")


def stages_of(admissions: Sequence[Admission], rollouts: Mapping[str, Rollout]) -> tuple[Stage, ...]:
    """The rules in the order that they run. Raises TypeError or ValueError."""
    names: set[str] = set()
    for admission in admissions:
        _check_protocol(admission)
        if isinstance(admission, Matching):
            _check_matching(admission)
        if admission.name in names:
            raise ValueError(f"two rules are named {quote(admission.name)}")
        names.add(admission.name)
    for name, rollout in rollouts.items():
        if name not in names:
            raise ValueError(f"there is a rollout for unknown rule {quote(name)}{hint(name, names)}")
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
        raise TypeError(f"a {type(admission).__name__} is not a rule; unpack it, as in *rules.integrity(kinds)")
    if missing := [member for member in ("name", "phase", "handles", "admit") if not hasattr(admission, member)]:
        if inspect.isfunction(admission):
            raise TypeError(f"{admission.__name__} is not a rule; decorate it, as with @rules.validator(Queue)")
        offender = getattr(admission, "name", None) or getattr(admission, "__name__", type(admission).__name__)
        raise TypeError(f"{offender} is not a rule: it has no {', '.join(missing)}")
    name = getattr(admission, "name")  # noqa: B009
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f"the name of a rule must be like short-queues, not {quote(name)}")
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


def refuse_mistakes(stages: Sequence[Stage], kinds: Collection[type[Resource]]) -> None:
    """Raises TypeError for a declaration that nothing would read, and ValueError for a rule that can never run."""
    if mistakes := [*(mistake for kind in kinds for mistake in kind_info(kind).mistakes), *_misdeclared(stages)]:
        raise TypeError(". Also, ".join(mistakes))
    if idle := [*_missing_targets(kinds), *filter(None, (why_idle(each, kinds) for each in stages))]:
        raise ValueError(". Also, ".join(idle))


def why_idle(stage: Stage, kinds: Collection[type[Resource]]) -> str | None:
    """Why a rule that is not switched off can never run on `kinds`, if that is so."""
    name, _, admission, rollout, *_ = stage
    if rollout.mode is Mode.OFF:
        return None
    handled = [kind for kind in kinds if may_handle(admission, kind)]
    if reason := _wrong_kind(named_kinds(admission), handled, kinds):
        return f"{name} can never run {reason}"
    if rollout.namespaces and not any(kind.namespaced for kind in handled):
        return f"{name} can never run: its rollout selects namespaces, and a {handled[0].kind} has none"
    if patterns := [each for each in rollout.namespaces if _PATTERN.search(each)]:
        return f"{name} can never run in the namespace {quote(patterns[0])}; list each namespace by its whole name"
    return None


def _missing_targets(kinds: Collection[type[Resource]]) -> Iterator[str]:
    for kind in kinds:
        for reference in (each for each in kind.references if each.acyclic or not each.may_dangle):
            if isinstance(target := reference.to, type) and not any(same_kind(target, each) for each in kinds):
                yield f"the reference {kind.kind} {reference.path} can never be checked; add {target.kind} to the kinds"


def _wrong_kind(
    named: Sequence[type[Resource]], handled: Sequence[type[Resource]], kinds: Collection[type[Resource]]
) -> str | None:
    strangers = [kind for kind in named if all(kind.gvk != each.gvk for each in kinds)]
    for stranger, kind in itertools.product(strangers, (kind for kind in kinds if kind not in handled)):
        if same_kind(stranger, kind):
            return f"on {kind.api_version} {kind.kind}: it is for {stranger.api_version}; give it the current class"
        if issubclass(kind, stranger):
            return f"on {kind.kind}: it is for the base class {stranger.__name__}; list each kind that it is for"
    if handled:
        return None
    if strangers:
        return f"without {' or '.join(kind.kind for kind in strangers)} among the kinds; add that, or drop the rule"
    return "on these kinds, as it handles none of them; add its kind, or drop the rule"


def operations_of(kind: type[Resource]) -> list[Operation]:
    return [each for each in Operation if each is not Operation.UPDATE_STATUS or kind_info(kind).has_status]


def may_handle(admission: Admission, kind: type[Resource]) -> bool:
    try:
        return any(admission.handles(kind.gvk, operation) for operation in operations_of(kind))
    except Exception:
        return True  # a write will report the crash


def named_kinds(admission: Admission) -> list[type[Resource]]:
    return [kind for kind in admission.kinds if kind is not Resource] if isinstance(admission, Matching) else []


def _misdeclared(stages: Iterable[Stage]) -> Iterator[str]:
    """The declarations that stand under a name which nothing reads."""
    for name, phase, admission, *_ in stages:
        if getattr(admission, "remote", False) is True and phase is not Phase.REMOTE:
            yield f"{name} is marked as remote, but only a validator can be"
        if not isinstance(admission, Matching) or type(admission).handles is not Matching.handles:
            continue
        for attribute, value in declared_attributes(admission):
            is_default = admission.operations in (Matching.operations, Gate.operations)
            is_slip = closest(attribute, ["operations"]) or (is_default and attribute in _FOR_OPERATIONS)
            if holds_only(value, Operation) and attribute != "operations" and is_slip and not _same(value, admission):
                yield f"{name} lists operations under {attribute}, which nothing reads; write operations = (...,)"
            elif attribute == "kind" and admission.kinds is Matching.kinds and holds_only(value, type):
                yield f"{name} names its kind under kind, which nothing reads; write kinds = (...,)"


def _same(operations: Any, admission: Matching) -> bool:
    return {*([operations] if isinstance(operations, Operation) else operations)} == {*admission.operations}
