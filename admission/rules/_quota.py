from collections import Counter
from collections.abc import Iterator

from admission._core import Batch, Change, Operation, Request, Validating
from admission._storage import Lookup
from admission.rules._naming import rule_name
from api_types import Resource
from fault import Fault, Forbidden, quote


class Quota(Validating):
    """Allows at most `max` objects of `kind` in a namespace, or in total for a cluster-scoped kind.

    A `max` of 0 or less turns it off.
    """

    operations = (Operation.CREATE,)

    def __init__(self, kind: type[Resource], max: int, *, name: str | None = None) -> None:
        self.name, self.kinds, self._max = name or rule_name(kind, "quota"), (kind,), max

    def lookups(self, change: Change) -> Iterator[Lookup]:
        if self._max > 0:
            yield Lookup("count", *change.key[:2])

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        if self._max <= 0:
            return
        kind, namespace, _ = key = request.key
        from_here_on = request.batch.once(self, lambda: _creates_from_each_on(request.batch))
        used = request.store.after.count(kind, namespace) - from_here_on.get(key, 0)
        if used >= self._max:
            holder = f"namespace {quote(namespace)} already holds" if namespace else "there are already"
            message = f"{holder} {used} of at most {self._max} {kind.plural}; delete one or raise the quota"
            yield Forbidden(message, code="quota-exceeded")


def _creates_from_each_on(batch: Batch) -> dict[object, int]:
    """For each create, how many there are from it to the end of the batch, so that only the excess is refused."""
    seen: Counter[object] = Counter()
    counts: dict[object, int] = {}
    for key in (change.key for change in reversed(batch.changes) if change.old is None):
        seen[key[:2]] += 1
        counts[key] = seen[key[:2]]
    return counts
