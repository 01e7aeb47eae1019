from collections import Counter
from collections.abc import Iterator

from admission._core import Operation, Request, Validating
from admission._storage import ChangeSet
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import Key, key_of
from fault import Fault, Forbidden
from fault._wording import quote


class Quota(Validating):
    """At most `max` objects of `kind` in a namespace, or in all if it has none. 0 or less turns it off."""

    operations = (Operation.CREATE,)

    def __init__(self, kind: type[Resource], max: int, *, name: str | None = None) -> None:
        self.name, self.kinds, self._max = name or rule_name(kind, "quota"), (kind,), max

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        if self._max <= 0:
            return
        key, changes = key_of(request.object), request._changes  # noqa: SLF001
        kind, namespace, _ = key
        from_here_on = changes.shared(self, lambda: _creates_from_each_on(changes, self.name))
        used = changes.others.count(kind, namespace) - from_here_on.get(key, 0)
        if used >= self._max:
            holder = f"namespace {quote(namespace)} already holds" if namespace else "there are already"
            message = f"{holder} {used} of at most {self._max} {kind.plural}; delete one or raise the quota"
            yield Forbidden(message, code="quota-exceeded")


def _creates_from_each_on(changes: ChangeSet, admission: str) -> dict[Key, int]:
    """For each create of a set, how many there are from it to the end. Only the excess is to blame."""
    seen: Counter[object] = Counter()
    counts = {}
    for key, member in reversed(changes.members.items()):
        if member.old is None and changes.can_blame(admission, member):
            seen[key[:2]] += 1
            counts[key] = seen[key[:2]]
    return counts
