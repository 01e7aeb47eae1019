"""Giving a pipeline the rules that it lacks to enforce its kinds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from admission._core import (
    Admission,
    Mode,
    Operation,
    Pipeline,
    Request,
    Review,
    Rollout,
    Validating,
    may_handle,
    named_kinds,
    refuse_mistakes,
    serving,
    stages_of,
)
from admission._declared._protection import DeletionProtection
from admission._declared._relation import Relation, relations
from admission._declared._validity import ReferenceValidity
from api_types import Resource
from api_types._internal import Kinds, kind_info, same_kind
from fault import Fault


class Validate(Validating):
    """Checks the constraints of every kind, by calling `obj.validate()`. `pipeline_for` adds it for you.

    It also warns about a label that Kubernetes would refuse.
    """

    name = "validate"
    operations = (Operation.CREATE, Operation.UPDATE, Operation.UPDATE_STATUS)

    def validate(self, request: Request[Resource]) -> Iterable[Fault] | None:
        of_status = request.operation is Operation.UPDATE_STATUS
        return kind_info(type(request.object)).check_write(request.object, request.old, of_status, request.warn)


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
    if not (kinds := tuple(Kinds(kinds))):
        raise ValueError("a pipeline needs at least one kind")
    return Pipeline(with_declared_rules(kinds, admissions), rollouts=rollouts, observers=observers, kinds=kinds)


def wired(pipeline: Pipeline, served: Iterable[type[Resource]] | None) -> tuple[Pipeline, Sequence[type[Resource]]]:
    """`pipeline` as `pipeline_for` would have made it, and the kinds that it then enforces.

    Those are the kinds that are `served` and the pipeline's own. If neither are known, they are those that its rules
    name.
    """
    kinds = [*(served or ())]
    kinds += [kind for kind in pipeline.kinds if not any(same_kind(kind, each) for each in kinds)]
    given, are_all = [each.admission for each in pipeline.stages], bool(kinds)
    try:
        admissions = with_declared_rules(kinds := kinds or _kinds_named_by(given), given)
    except ValueError as error:
        raise ValueError(str(error) if are_all else f"{error}; give all the kinds to pipeline_for") from None
    if len(admissions) > len(given):
        rollouts = {each.name: each.rollout for each in pipeline.stages}
        pipeline = Pipeline(admissions, rollouts=rollouts, observers=pipeline.observers)
    if {*kinds} != {*pipeline.kinds}:
        refuse_mistakes([each for each in pipeline.stages if are_all or named_kinds(each.admission)], kinds)
    return serving(pipeline, kinds), kinds


def enforced_names(pipeline: Pipeline, kind: type[Resource]) -> set[str]:
    """The rules that are enforced on `kind`, other than those which any control plane adds by itself."""
    return {
        name
        for name, _, admission, rollout, *_ in pipeline.stages
        if rollout.mode is Mode.ENFORCE
        and type(admission) not in (Validate, ReferenceValidity, DeletionProtection)
        and may_handle(admission, kind)
    }


def _kinds_named_by(admissions: Sequence[Admission]) -> list[type[Resource]]:
    kinds = [kind for each in admissions for kind in named_kinds(each)]
    for relation in (*_enforced(admissions, ReferenceValidity), *_enforced(admissions, DeletionProtection)):
        kinds += (relation.source, relation.target)
    for kind in kinds:  # it grows meanwhile
        kinds += [each.to for each in kind.references if isinstance(each.to, type) and each.to not in kinds]
    return [*dict.fromkeys(kinds)]


def with_declared_rules(kinds: Sequence[type[Resource]], given: Iterable[Admission]) -> list[Admission]:
    """`given`, with whatever it lacks to enforce `kinds`. Those run first, so that later rules may rely on them."""
    stages_of(admissions := list(given), {})  # so that a list among the admissions is refused by name
    if not _checks_constraints(kinds, [each for each in admissions if isinstance(each, Validate)]):
        admissions.insert(0, validate := Validate())
        if any(each.name == Validate.name for each in admissions[1:]):
            validate.name = "validate-constraints"
    start = next(index for index, each in enumerate(admissions, 1) if isinstance(each, Validate))
    implied = (rule for make in dict.fromkeys(kind_info(each).implied_rules for each in kinds) for rule in make(kinds))
    lacking = [rule for rule in implied if not any(type(each) is type(rule) for each in admissions)]
    admissions[start:start] = (*lacking, *_reference_rules(kinds, "", admissions))
    return admissions


def _checks_constraints(kinds: Collection[type[Resource]], checkers: Sequence[Validate]) -> bool:
    writes = [(kind.gvk, operation) for kind in kinds for operation in Validate.operations]
    return bool(checkers) and all(any(each.handles(*write) for each in checkers) for write in writes)


def integrity(kinds: Iterable[type[Resource]], *, prefix: str = "") -> tuple[Admission, ...]:
    """Return the rules that enforce the references of `kinds`. `pipeline_for` adds them for you.

    For a kind Queue, `queue-references` refuses a missing target or a cycle, and `queue-references-protection` refuses
    to delete what a Queue references. `prefix` goes before these names. If two kinds have the same name, each is
    followed by its group, as in `queue.example.com-references`.
    """
    return tuple(_reference_rules(kinds, prefix, ()))


def _reference_rules(kinds: Iterable[type[Resource]], prefix: str, given: Sequence[Admission]) -> Iterator[Admission]:
    """Those that `given` does not include."""
    declared, taken = relations(kinds), {each.name for each in given}
    unchecked = _other_than([each for each in declared if each.is_checked], _enforced(given, ReferenceValidity))
    unprotected = _other_than(
        [each for each in declared if each.reference.protects], _enforced(given, DeletionProtection)
    )
    sources = dict.fromkeys(each.source for each in declared if each in unchecked or each in unprotected)
    namesakes = Counter(kind.kind.lower() for kind in sources)
    for kind in sources:
        checked, protected = ([each for each in some if each.source is kind] for some in (unchecked, unprotected))
        name = f"{prefix}{kind.kind.lower()}-references"
        if namesakes[kind.kind.lower()] > 1 or (checked and name in taken) or f"{name}-protection" in taken:
            name = f"{prefix}{kind.kind.lower()}.{kind.gvk.group}-references"
        if checked:
            yield ReferenceValidity(name, checked, declared)
        if protected:
            yield DeletionProtection(f"{name}-protection", protected)


def _enforced(admissions: Iterable[Admission], by: type[ReferenceValidity | DeletionProtection]) -> list[Relation]:
    return [relation for each in admissions if isinstance(each, by) for relation in each.relations]


def _other_than(wanted: Iterable[Relation], enforced: Sequence[Relation]) -> list[Relation]:
    known = [(kind_info(each.source).name, each.reference) for each in enforced]
    return [each for each in wanted if (kind_info(each.source).name, each.reference) not in known]
