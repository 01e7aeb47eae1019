from collections.abc import Iterable

from admission._core import Admission
from admission.rules._naming import rule_name
from admission.rules._protection import DeletionProtection
from admission.rules._relation import Relation, relations
from admission.rules._validity import ReferenceValidity, needs_checking
from api_types import Resource


def integrity(kinds: Iterable[type[Resource]], *, prefix: str = "") -> tuple[Admission, ...]:
    """The admissions that enforce every reference that `kinds` declare.

    For a kind Queue, `queue-references` refuses a missing target or a cycle, and `queue-references-protection`
    refuses to delete what a Queue names. `prefix` goes before these names.
    """
    declared = relations(kinds)
    admissions: list[ReferenceValidity | DeletionProtection] = []
    for kind in dict.fromkeys(each.source for each in declared):
        name = prefix + rule_name(kind, "references")
        admissions.append(ReferenceValidity(name, kind, declared))
        admissions.append(DeletionProtection(f"{name}-protection", (each for each in declared if each.source is kind)))
    return tuple(admission for admission in admissions if admission.relations)


def unenforced(kinds: Iterable[type[Resource]], admissions: Iterable[Admission]) -> list[Relation]:
    """The references of `kinds` that ask for a check which none of `admissions` makes."""
    admissions = tuple(admissions)
    checked = [each for rule in admissions if isinstance(rule, ReferenceValidity) for each in rule.relations]
    protected = [each for rule in admissions if isinstance(rule, DeletionProtection) for each in rule.relations]
    return [
        each
        for each in relations(kinds)
        if (needs_checking(each) and each not in checked) or (each.reference.protects and each not in protected)
    ]
