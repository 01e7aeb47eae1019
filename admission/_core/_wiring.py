"""Finding the declarations and the rules that would be silently off."""

import itertools
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

from admission._core._admission import Admission, Gate, Matching, Phase, Stage
from admission._core._changes import Operation
from admission._core._rollout import Mode
from admission._storage import WiringWarning
from api_types import Reference, Resource
from api_types._internal import declared_attributes, holds_only, kind_info, same_kind
from fault._wording import closest, some

Duty: TypeAlias = tuple[Literal["check", "protect"], str, Reference]
"""Something that a reference asks for, with the name of the kind that declares it."""


_FOR_OPERATIONS = ("on", "op", "ops", "when", "verb", "verbs", "action", "actions", "event", "events", "methods")


class ChecksConstraints:
    """Marks the admission that enforces the constraints of the kinds that it handles."""


class EnforcesReferences:
    """Marks an admission that enforces references."""

    def __init__(self) -> None:
        self.duties: Collection[Duty] = ()
        self.relations: Sequence[Any] = ()


def only_needs_a_name(stage: Stage) -> bool:
    """Whether it can check a delete from the object's metadata alone."""
    return isinstance(stage.admission, EnforcesReferences)


def duties_of(kind: type[Resource]) -> Iterator[Duty]:
    for reference in kind.references:
        if reference.acyclic or not reference.may_dangle:
            yield "check", kind_info(kind).name, reference
        if reference.protects:
            yield "protect", kind_info(kind).name, reference


def unmet_duties(kind: type[Resource], admissions: Iterable[Admission]) -> list[Duty]:
    met = [duty for each in admissions if isinstance(each, EnforcesReferences) for duty in each.duties]
    return [duty for duty in duties_of(kind) if duty not in met]


def checks_constraints(kind: type[Resource], admissions: Iterable[Admission]) -> bool:
    checkers = [each for each in admissions if isinstance(each, ChecksConstraints)]
    writes = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)
    return all(any(each.handles(kind.gvk, operation) for each in checkers) for operation in writes)


def kinds_named_by(stages: Iterable[Stage]) -> Iterator[type[Resource]]:
    for admission in (stage.admission for stage in stages):
        yield from _named_kinds(admission)
        for relation in admission.relations if isinstance(admission, EnforcesReferences) else ():
            yield from (relation.source, relation.target)


def warn_of_mistakes(stages: Sequence[Stage], kinds: Collection[type[Resource]] | None, stacklevel: int) -> None:
    """`kinds` are those that are served. If that is not known, the kinds that the rules name stand in for them."""
    named = dict.fromkeys(kind for stage in stages for kind in _named_kinds(stage.admission))
    visible = named if kinds is None else kinds
    idle = never_running(stages, visible, served=kinds is not None)
    for message in (*idle, *misdeclared(stages, visible), *_unenforced(stages, visible)):
        warnings.warn(message, WiringWarning, stacklevel=stacklevel + 1)


def never_running(stages: Sequence[Stage], kinds: Collection[type[Resource]], served: bool = True) -> Iterator[str]:
    """Why each rule that can never run cannot. Unless `kinds` are all that are `served`, little can be told."""
    yield from _missing_targets(kinds if served else ())
    for name, _, admission, rollout, _ in (stage for stage in stages if stage.rollout.mode is not Mode.OFF):
        named = _named_kinds(admission)
        if not served and not named:
            continue
        handled = [kind for kind in kinds if _may_handle(admission, kind)]
        if served and (reason := _wrong_kind(named, handled, kinds)):
            yield f"{name} can never run {reason}"
        elif rollout.namespaces and handled and not any(kind.namespaced for kind in handled):
            yield f"{name} can never run: its rollout selects namespaces, and a {handled[0].kind} has none"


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


def _may_handle(admission: Admission, kind: type[Resource]) -> bool:
    try:
        return any(admission.handles(kind.gvk, operation) for operation in operations_of(kind))
    except Exception:
        return True  # a write will report the crash


def _named_kinds(admission: Admission) -> list[type[Resource]]:
    return [kind for kind in admission.kinds if kind is not Resource] if isinstance(admission, Matching) else []


def misdeclared(stages: Sequence[Stage], kinds: Iterable[type[Resource]]) -> Iterator[str]:
    """The declarations that stand under a name which nothing reads."""
    for kind in kinds:
        yield from kind_info(kind).mistakes
    for name, phase, admission, _, _ in stages:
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


def _unenforced(stages: Sequence[Stage], kinds: Iterable[type[Resource]]) -> Iterator[str]:
    admissions, loose = [stage.admission for stage in stages], list[str]()
    for kind in kinds:
        if kind_info(kind).has_constraints and not checks_constraints(kind, admissions):
            loose.append(f"the constraints of {kind.kind}")
        loose += (f"the reference {kind.kind} {reference.path}" for _, _, reference in unmet_duties(kind, admissions))
    if loose:
        yield f"nothing enforces {some([*dict.fromkeys(loose)], 10)}; use admission.pipeline_for(kinds, admissions)"
