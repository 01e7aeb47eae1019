from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from admission._core import Admission, unmet_duties
from admission.rules._protection import DeletionProtection
from admission.rules._relation import relations
from admission.rules._validity import ReferenceValidity
from api_types import Resource


def integrity(kinds: Iterable[type[Resource]], *, prefix: str = "") -> tuple[Admission, ...]:
    """Return the admissions that enforce the references of `kinds`. `pipeline_for` adds them for you.

    For a kind Queue, `queue-references` refuses a missing target or a cycle, and `queue-references-protection` refuses
    to delete what a Queue references. `prefix` goes before these names. If two kinds have the same name, each is
    followed by its group, as in `queue.example.com-references`.
    """
    return tuple(reference_rules(kinds, prefix, ()))


def reference_rules(kinds: Iterable[type[Resource]], prefix: str, given: Sequence[Admission]) -> Iterator[Admission]:
    """Those that `given` does not include."""
    declared, taken = relations(kinds), {each.name for each in given}
    unmet = {each.source: unmet_duties(each.source, given) for each in declared}
    namesakes = Counter(kind.kind.lower() for kind, duties in unmet.items() if duties)
    for kind, duties in unmet.items():
        checked = [each for each in declared if each.duty("check") in duties]
        protected = [each for each in declared if each.duty("protect") in duties]
        name = f"{prefix}{kind.kind.lower()}-references"
        if namesakes[kind.kind.lower()] > 1 or (checked and name in taken) or f"{name}-protection" in taken:
            name = f"{prefix}{kind.kind.lower()}.{kind.gvk.group}-references"
        if checked:
            yield ReferenceValidity(name, checked, declared)
        if protected:
            yield DeletionProtection(f"{name}-protection", protected)
