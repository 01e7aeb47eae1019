from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Any

from admission._core import Batch, Change, Operation, Request, Validating
from admission._storage import Lookup
from admission.rules._options import WRITES, Message, operations_for, rule_name
from api_types import FieldPath, FieldValue, Resource, describe_namespace
from fault import Fault, Forbidden, Internal


class Quota(Validating):
    """Allows at most `max` objects of `kind` in a namespace, or in total for a cluster-scoped kind.

    `max` is a number, None for no limit, or a function of the request that returns either. With `per`, it counts only
    the objects that share a value at that path, which should be a reference or one of the kind's `indexes`. A `message`
    may use `{limit}` and `{used}`.
    """

    def __init__(
        self,
        kind: type[Resource],
        max: int | Callable[[Request[Any]], int | None] | None,
        per: str | None = None,
        *,
        name: str | None = None,
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        paths = () if per is None else (per,)
        self.name, self.kinds = name or rule_name(kind, "quota", *paths), (kind,)
        if not (max is None or callable(max) or (type(max) is int and max >= 0)):
            raise ValueError(f"the max of {self.name} must be 0 or more, or a function; for no limit, pass None")
        self.operations = operations_for(self.name, operations, WRITES if per else [Operation.CREATE], paths)
        self._gvk, self._max, self._per = kind.gvk, max, None if per is None else FieldPath(kind, per)
        self._message = Message(self.name, message, "limit", "used")

    def lookups(self, change: Change) -> Iterator[Lookup]:
        for value in self._joined(change).values() if self._max is not None else ():
            if self._per and value:
                yield Lookup("count_referrers", *change.key[:2], (self._per.text, value.value))
            else:
                yield Lookup("count", *change.key[:2])

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        if not (joined := self._joined(request.change)) or (limit := self._limit(request)) is None:
            return
        (kind, namespace, _), end = request.key, request.store.after
        for group, value in joined.items():
            if self._per and value:
                count = end.count_referrers(kind, namespace, self._per.text, value.value)
            else:
                count = end.count(kind, namespace)
            if count < limit:
                continue
            from_here_on = request.batch.once(self, lambda: self._joining_from_each_on(request.batch))
            if (used := count - from_here_on[request.key, group]) >= limit:
                holder = f"{describe_namespace(request.key)} already holds" if namespace else "there are already"
                held = f"{'already has' if value else holder} {used} of at most {limit} {kind.plural}"
                usual = f"{held}; delete one or raise the quota"
                message = self._message.format(usual, limit=limit, used=used)
                yield Forbidden(message, code="quota-exceeded", field=value.field if value else None)

    def _limit(self, request: Request[Resource]) -> int | None:
        limit = self._max(request) if callable(self._max) else self._max
        if limit is not None and type(limit) is not int:
            raise Internal(f"its max is a {type(limit).__name__}, not a whole number", code="admission-crashed")
        return limit

    def _joined(self, change: Change) -> dict[Hashable, FieldValue | None]:
        """The groups that count the object only after the change, each with the value that its members share."""
        if self._per is None:
            return {None: None} if change.old is None else {}
        held = {each.identity for each in self._per.values(change.old)}
        return {each.identity: each for each in self._per.values(change.new) if each.identity not in held}

    def _joining_from_each_on(self, batch: Batch) -> Counter[object]:
        """How many join each group from each change to the end of the batch, so that only the excess is refused."""
        later, counts = Counter[object](), Counter[object]()
        for change in (each for each in reversed(batch.changes) if each.key[0].gvk == self._gvk):
            for group in self._joined(change):
                later[change.key[1], group] += 1
                counts[change.key, group] = later[change.key[1], group]
        return counts
