import functools
import heapq
from collections.abc import Collection, Hashable, Iterator

from admission._core import Batch, Change, Request, Validating
from admission._storage import Lookup
from admission.rules._naming import rule_name
from api_types import FieldPath, FieldValue, Resource, describe
from fault import Conflict, Fault

_STORED = -1


class Unique(Validating):
    """Checks that no two objects of `kind` in a namespace have the same value at `path`. Nulls are ignored.

    Add the path to the kind's `indexes`, or each write will read every object of its kind in the namespace. With
    `across_namespaces`, the value must be unique among all objects of the kind, and a refusal does not reveal which
    object has it.
    """

    def __init__(
        self, kind: type[Resource], path: str, *, name: str | None = None, across_namespaces: bool = False
    ) -> None:
        self._path, self.across_namespaces = FieldPath(kind, path), bool(across_namespaces)
        self.name, self.kinds = name or rule_name(kind, "unique", path), (kind,)

    def claims(self, obj: Resource) -> Iterator[Hashable]:
        return ((self._scope(obj), each.identity) for each in self._path.values(obj))

    def lookups(self, change: Change) -> Iterator[Lookup]:
        if (obj := change.new) is not None:
            for each in self._path.values(obj):
                yield Lookup("referrers", type(obj), self._scope(obj), (self._path.text, each.value))

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        own, batch, scope = request.key, request.batch, self._scope(request.object)
        for each in self._path.values(request.object):
            holders = batch.once((self, scope, each.identity), functools.partial(self._first_two, request, each))
            for since, namespace, name in holders:
                if (other := (own[0], namespace, name)) != own and since <= self._since(batch, own, each):
                    clash = f"{describe(own)} has the same value as {describe(other)}"
                    message = f"must be unique, but {'the value is taken' if self.across_namespaces else clash}"
                    yield Conflict(message, code="not-unique", field=each.field)
                    break

    def _scope(self, obj: Resource) -> str | None:
        return None if self.across_namespaces else obj.metadata.namespace

    def _first_two(self, request: Request[Resource], value: FieldValue) -> list[tuple[int, str | None, str]]:
        """The holders that have had the value longest. Two are enough: for any object, one of them is another."""
        kind, batch, identity = type(request.object), request.batch, value.identity
        candidates = request.store.after.referrers(kind, self._scope(request.object), self._path.text, value.value)
        holders = (
            (obj.metadata.namespace, obj.metadata.name) for obj in candidates if identity in self._held(batch, obj)
        )
        return heapq.nsmallest(2, ((self._since(batch, (kind, *each), value), *each) for each in holders))

    def _since(self, batch: Batch, key: object, value: FieldValue) -> int:
        """Where in the batch an object takes the value. Only those that come later than another are refused."""
        places: dict[object, int] = batch.once(self, lambda: {each.key: n for n, each in enumerate(batch.changes)})
        if key not in places or value.identity in self._held(batch, batch.changes[places[key]].old):
            return _STORED
        return places[key]

    def _held(self, batch: Batch, obj: Resource | None) -> Collection[Hashable]:
        """Worked out once for an object, or one with a long list would take quadratic time."""
        return batch.once((self, obj), lambda: {each.identity for each in self._path.values(obj)})
