from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from admission._core import Batch, Change, Operation, Request, Validating
from admission._storage import Lookup
from admission.rules._options import WRITES, Message, operations_for, rule_name
from api_types import FieldPath, FieldValue, Quantity, Resource, describe_namespace, format_amount, total_at
from fault import Fault, Forbidden, Internal, Invalid

Amount: TypeAlias = int | float | Decimal | Quantity | str


class Sum(Validating):
    """Limits the sum of the numbers or quantities at `path` in a namespace, or in total for a cluster-scoped kind.

    `limit` is a value, None for no limit, or a function of the request that returns either. A negative amount is
    refused, and any other write that does not raise the total passes. Add the path to the kind's `indexes`, or each
    write will read every object of its kind in the namespace. A `message` may use `{limit}`, `{used}` and `{asked}`.
    """

    def __init__(
        self,
        kind: type[Resource],
        path: str,
        limit: Amount | Callable[[Request[Any]], Amount | None] | None,
        *,
        name: str | None = None,
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        self._path = FieldPath(kind, path)
        if not self._path.holds_amounts:
            raise ValueError(f"{kind.kind} {path} holds no number or quantity, so it has no sum")
        if not (limit is None or callable(limit)) and FieldValue(path, limit).amount is None:
            raise ValueError(f"the limit of {kind.kind} {path} must be a number, a quantity or a function")
        self.name, self.kinds = name or rule_name(kind, "sum", path), (kind,)
        self._gvk = kind.gvk
        self.operations = operations_for(self.name, operations, WRITES, [path])
        self._message = Message(self.name, message, "limit", "used", "asked")
        self._text, self._limit = path, limit

    def lookups(self, change: Change) -> Iterator[Lookup]:
        if self._limit is not None and self._added(change) > 0:
            yield Lookup("indexed_total", *change.key[:2], (self._text,))

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        values = self._path.values(request.object)
        stored = {each.path: each.amount for each in self._path.values(request.old)}
        for each in values:
            if each.amount is None:
                yield Invalid("must be a number or a quantity", code="wrong-type", field=each.field)
            elif each.amount < 0 and each.amount != stored.get(each.path):
                yield Invalid(
                    "must not be negative, since it counts towards a limit", code="out-of-range", field=each.field
                )
        key, namespace = request.key, request.namespace
        net, from_here_on = request.batch.once(self, lambda: self._growth(request.batch))
        if key not in from_here_on or net[namespace] <= 0:
            return
        if (limit := self._limit(request) if callable(self._limit) else self._limit) is None:
            return
        if (allowed := FieldValue(self._text, limit).amount) is None:
            raise Internal(
                f"its limit is a {type(limit).__name__}, not a number or a quantity", code="admission-crashed"
            )
        total = request.batch.once((self, namespace), lambda: request.store.after.total(key[0], namespace, self._text))
        asked, rest = from_here_on[key]
        if total - rest + asked > allowed:
            like = (limit, *(each.value for each in values[:1]))
            used, more = (
                "<secret>" if self._path.is_secret else format_amount(each, like) for each in (total - rest, asked)
            )
            holder = f"{describe_namespace(key)} uses" if namespace else f"the {key[0].plural} use"
            usual = f"{holder} {used} of at most {limit}, and this asks for {more} more"
            message = self._message.format(usual, limit=limit, used=used, asked=more)
            yield Forbidden(message, code="quota-exceeded", field=self._text.partition("[]")[0])

    def _growth(self, batch: Batch) -> tuple[dict[str | None, Fraction], dict[object, tuple[Fraction, Fraction]]]:
        """The net growth of each namespace. And for each change that raises it, by how much it does, alone and with
        those after it, so that only the excess is refused."""
        net, raised = defaultdict[str | None, Fraction](Fraction), defaultdict[str | None, Fraction](Fraction)
        from_here_on: dict[object, tuple[Fraction, Fraction]] = {}
        for change in (each for each in reversed(batch.changes) if each.key[0].gvk == self._gvk):
            net[namespace := change.key[1]] += (growth := self._added(change))
            if growth > 0:
                raised[namespace] += growth
                from_here_on[change.key] = growth, raised[namespace]
        return net, from_here_on

    def _added(self, change: Change) -> Fraction:
        old, new = (Fraction() if obj is None else total_at(obj, self._text) for obj in (change.old, change.new))
        return new - old
