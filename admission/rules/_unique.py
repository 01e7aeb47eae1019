import functools
import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from admission._core import Batch, Change, Operation, Request, Validating
from admission._storage import Lookup
from admission.rules._options import WRITES, Message, operations_for, rule_name
from api_types import FieldPath, FieldValue, Resource, describe
from fault import Conflict, Fault

_STORED = -1


class Unique(Validating):
    """Checks that no two objects of `kind` in a namespace have the same value at a path, or at a tuple of paths.

    A null is never the same as another. `key` is a function of each value, such as `str.lower`, whose results are
    compared. Each write reads every object of its kind in the namespace if you give a `key`, or if the paths are not
    among the kind's `indexes`. With `across_namespaces`, the value must be unique among all objects of the kind, and a
    refusal does not reveal which object has it.
    """

    def __init__(
        self,
        kind: type[Resource],
        path: str | Sequence[str],
        key: Callable[[Any], object] | None = None,
        *,
        name: str | None = None,
        across_namespaces: bool = False,
        operations: Collection[Operation] | None = None,
        message: str | None = None,
    ) -> None:
        texts = (path,) if isinstance(path, str) else tuple(path)
        self.name, self.kinds = name or rule_name(kind, "unique", *texts), (kind,)
        self._paths, self._key = [FieldPath(kind, each) for each in texts], key
        if not texts or sum("[]" in each for each in texts) > 1 or not (key is None or callable(key)):
            raise ValueError(f"{self.name} needs one or more paths, at most one with [] in it, and a function as key")
        self.across_namespaces = bool(across_namespaces)
        self.operations = operations_for(self.name, operations, WRITES, texts)
        self._message = Message(self.name, message)
        indexed = {*kind.indexes, *(each.path for each in kind.references)}
        self._searched = [place for place, each in enumerate(texts) if each in indexed] or [0]

    def claims(self, obj: Resource) -> Iterator[Hashable]:
        paths = [each.text for each in self._paths]
        return ((obj.gvk.group, obj.kind, *paths, self._scope(obj), claim) for claim, _ in self._values(obj))

    def lookups(self, change: Change) -> Iterator[Lookup]:
        if (obj := change.new) is None:
            return
        for _, values in self._values(obj):
            if self._key:
                yield Lookup("list", type(obj), self._scope(obj))
            else:
                yield from (Lookup("referrers", type(obj), self._scope(obj), each) for each in self._searches(values))

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        own, batch, scope = request.key, request.batch, self._scope(request.object)
        for claim, values in self._values(request.object):
            holders = batch.once((self, scope, claim), functools.partial(self._first_two, request, claim, values))
            for since, namespace, name in holders:
                if (other := (own[0], namespace, name)) != own and since <= self._since(batch, own, claim):
                    together = "".join(f" with {self._paths[0].spell(each.field)}" for each in values[:-1])
                    clash = f"{describe(own)} has the same value as {describe(other)}"
                    is_named = not self.across_namespaces and describe(own) != describe(other)  # labels may be alike
                    usual = f"must be unique{together}, but {clash if is_named else 'the value is taken'}"
                    yield Conflict(self._message.format(usual), code="not-unique", field=values[-1].field)
                    break

    def _scope(self, obj: Resource) -> str | None:
        return None if self.across_namespaces else obj.metadata.namespace

    def _values(self, obj: Resource | None) -> Iterator[tuple[Hashable, Sequence[FieldValue]]]:
        """Each combination of its values, after the form in which that is compared."""
        for values in itertools.product(*(path.values(obj) for path in self._paths)):
            compared = [FieldValue(each.field, self._key(each.value)) for each in values] if self._key else values
            yield tuple(each.identity for each in compared), values

    def _searches(self, values: Sequence[FieldValue]) -> list[tuple[str, Any]]:
        return [(self._paths[place].text, values[place].value) for place in self._searched]

    def _first_two(
        self, request: Request[Resource], claim: Hashable, values: Sequence[FieldValue]
    ) -> list[tuple[int, str | None, str]]:
        """The holders that have had the value longest. Two are enough: for any object, one of them is another."""
        kind, scope, batch, end = type(request.object), self._scope(request.object), request.batch, request.store.after
        if self._key:
            holders = batch.once((self, "all", scope), lambda: self._by_claim(end.list(kind, scope))).get(claim, ())
        else:
            candidates = _shortest([end.referrers(kind, scope, *each) for each in self._searches(values)])
            holders = [obj for obj in candidates if claim in self._held(batch, obj)]
        places = ((obj.metadata.namespace, obj.metadata.name) for obj in holders)
        return heapq.nsmallest(2, ((self._since(batch, (kind, *each), claim), *each) for each in places))

    def _by_claim(self, objects: Iterable[Resource]) -> Mapping[Hashable, Sequence[Resource]]:
        holders = defaultdict(list)
        for obj in objects:
            for claim in dict(self._values(obj)):
                holders[claim].append(obj)
        return holders

    def _since(self, batch: Batch, key: object, claim: Hashable) -> int:
        """Where in the batch an object takes the value. Only those that come later than another are refused."""
        places: dict[object, int] = batch.once(self, lambda: {each.key: n for n, each in enumerate(batch.changes)})
        if key not in places or claim in self._held(batch, batch.changes[places[key]].old):
            return _STORED
        return places[key]

    def _held(self, batch: Batch, obj: Resource | None) -> Collection[Hashable]:
        """Worked out once for an object, or one with a long list would take quadratic time."""
        return batch.once((self, obj), lambda: dict(self._values(obj)))


def _shortest(searches: Sequence[Iterator[Resource]]) -> Sequence[Resource]:
    """They are read in step, so that a value which many objects share costs nothing beside one that few do."""
    found: list[list[Resource]] = [[] for _ in searches]
    while True:
        for search, objects in zip(searches, found, strict=True):
            if (obj := next(search, None)) is None:
                return objects
            objects.append(obj)
