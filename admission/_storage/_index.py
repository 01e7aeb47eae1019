import bisect
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from admission._storage._protocols import SortKey
from api_types import Reference, Resource, total_at
from api_types._internal import EMPTY, OWNERS, Kinds, R, key_of, kind_info, target_name, terms
from fault import Internal

_ByName: TypeAlias = dict[str, Any]
_Holders: TypeAlias = dict[tuple[str | None, str], _ByName]


class _OneKind:
    def __init__(self) -> None:
        self.objects: dict[str | None, _ByName] = {}
        self.indexes: dict[str, _Holders] = {}
        self.totals: dict[str, dict[str | None, Fraction]] = {}
        self.ordered: list[Any] | None = None
        """In the order of a listing, from the first time that a page is asked for."""

    def namespaces(self, namespace: str | None) -> Iterable[str | None]:
        if namespace is None:
            return self.objects
        return (namespace,) if namespace in self.objects else ()


class ObjectIndex:
    """Objects in memory. A path is indexed from the first time that it is asked about.

    Given `kinds`, it indexes their declared paths from the start, and refuses to be asked about any other kind.
    """

    def __init__(self, objects: Iterable[Resource] = (), kinds: "StoredKinds | None" = None) -> None:
        self._by_kind: dict[str, _OneKind] = {}
        self._by_class: dict[type[Resource], _OneKind] = {}
        self._kinds = kinds
        for kind in kinds or ():
            for path in (*kind_info(kind).indexed_paths, *kind_info(kind).item_paths):
                self._holders(kind, path)
            for path in kind_info(kind).summed_paths:
                self.total(kind, None, path)
        for obj in objects:
            self.put(obj)

    def put(self, obj: Resource) -> None:
        self.delete(obj)
        held = self._of(type(obj))
        held.objects.setdefault(obj.metadata.namespace, {})[obj.metadata.name] = obj
        if held.ordered is not None:
            bisect.insort(held.ordered, obj, key=sort_key)
        for path, holders in held.indexes.items():
            _enter(holders, path, obj)
        for path, totals in held.totals.items():
            totals[obj.metadata.namespace] = totals.get(obj.metadata.namespace, 0) + total_at(obj, path)

    def delete(self, obj: Resource) -> None:
        kind, namespace, name = key_of(obj)
        if (stored := self.get(kind, namespace, name)) is None:
            return
        held = self._of(kind)
        _remove(held.objects, namespace, name)
        if held.ordered is not None:
            del held.ordered[bisect.bisect_left(held.ordered, sort_key(stored), key=sort_key)]
        for path, holders in held.indexes.items():
            for term in terms(stored, path):
                _remove(holders, (namespace, term), name)
        for path, totals in held.totals.items():
            totals[namespace] -= total_at(stored, path)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        found: R | None = self._of(kind).objects.get(namespace, EMPTY).get(name)
        return found

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        held = self._of(kind)
        return (obj for each in held.namespaces(namespace) for obj in held.objects[each].values())

    def count(self, kind: type[R], namespace: str | None) -> int:
        held = self._of(kind)
        return sum(len(held.objects[each]) for each in held.namespaces(namespace))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        holders = self._holders(kind, path)
        if namespace is not None:
            return iter(holders.get((namespace, value), EMPTY).values())
        return (obj for each in self._of(kind).objects for obj in holders.get((each, value), EMPTY).values())

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        holders = self._holders(kind, path)
        return sum(len(holders.get((each, value), ())) for each in self._of(kind).namespaces(namespace))

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if path not in (held := self._of(kind)).totals:
            sums = {each: [total_at(obj, path) for obj in self.list(kind, each)] for each in held.objects}
            held.totals[path] = {each: sum(amounts, Fraction()) for each, amounts in sums.items()}
        return sum((held.totals[path][each] for each in held.namespaces(namespace)), Fraction())

    def has_owners(self, kind: type[Resource]) -> bool:
        """Whether any object of the kind has an owner."""
        return bool(self._holders(kind, OWNERS))

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        if (held := self._of(kind)).ordered is None:
            held.ordered = sorted(self.list(kind, None), key=sort_key)
        start = bisect.bisect_right(held.ordered, after, key=sort_key) if after else 0
        if namespace is not None:
            start = max(start, bisect.bisect_left(held.ordered, (namespace, ""), key=sort_key))
        found = held.ordered[start : start + limit]
        return [obj for obj in found if namespace in (None, obj.metadata.namespace)]

    def _of(self, kind: type[Resource]) -> _OneKind:
        if (held := self._by_class.get(kind)) is None:
            name = kind_info(self._kinds.own(kind) if self._kinds else kind).name
            held = self._by_class[kind] = self._by_kind.setdefault(name, _OneKind())
        return held

    def _holders(self, kind: type[Resource], path: str) -> _Holders:
        if path not in (indexes := self._of(kind).indexes):
            holders: _Holders = {}  # published only when whole: other threads may be reading a snapshot
            for obj in self.list(kind, None):
                _enter(holders, path, obj)
            indexes[path] = holders
        return indexes[path]


class StoredKinds:
    """The kinds that a store was opened with."""

    def __init__(self, kinds: Iterable[type[Resource]]) -> None:
        self._by_name = {kind_info(kind).name: kind for kind in Kinds(kinds)}

    def __iter__(self) -> Iterator[type[Resource]]:
        return iter(self._by_name.values())

    def target(self, source: type[Resource], reference: Reference) -> type[Resource] | None:
        return self._by_name.get(target_name(source, reference))

    def own(self, kind: type[R]) -> type[R]:
        """The store's class for `kind`. Raises Internal if it has none, since "nothing" would be a wrong answer."""
        own = self._by_name.get(kind_info(kind).name)
        if own is None or not issubclass(own, kind):
            which = "the kind" if own is None else "this class for the kind"
            raise Internal(f"the store was not opened with {which} {kind.kind}", code="unknown-kind")
        return own


def sort_key(obj: Resource) -> SortKey:
    return obj.metadata.namespace or "", obj.metadata.name


def _enter(holders: _Holders, path: str, obj: Resource) -> None:
    for term in terms(obj, path):
        holders.setdefault((obj.metadata.namespace, term), {})[obj.metadata.name] = obj


def _remove(groups: dict[Any, _ByName], group: object, name: str) -> None:
    del groups[group][name]
    if not groups[group]:
        del groups[group]
