from collections.abc import Iterable, Iterator
from fractions import Fraction

from admission._storage._index import ObjectIndex
from admission._storage._protocols import IndexedReader
from api_types import Resource
from api_types._internal import Key, R, key_of, kind_info


class Overlay:
    """A store as it would be after some changes."""

    indexes_items = True

    def __init__(self, base: IndexedReader) -> None:
        self.changed: dict[tuple[str, str | None, str], Resource | None] = {}
        self._base = base
        self._growth: dict[tuple[str, str | None], int] = {}
        self._index: ObjectIndex | None = None
        self._replaced: list[Resource] = []
        self._removed: ObjectIndex | None = None

    def change(self, key: Key, before: Resource | None, after: Resource | None) -> None:
        """`before` is what this overlay has shown until now. None is no object."""
        if (place := _place(*key)) not in self.changed and before is not None:
            self._replaced.append(before)
            self._removed = None
        self.changed[place] = after
        if self._index and after is not None:
            self._index.put(after)
        elif self._index and before is not None:
            self._index.delete(before)
        self._growth[place[:2]] = self._growth.get(place[:2], 0) + (after is not None) - (before is not None)

    @property
    def _written(self) -> ObjectIndex:
        """Made when first needed: most rules only `get`."""
        self._index = self._index or ObjectIndex(obj for obj in self.changed.values() if obj is not None)
        return self._index

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        if (key := _place(kind, namespace, name)) in self.changed:
            return self.changed[key]  # type: ignore[return-value]
        return self._base.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        yield from self._untouched(self._base.list(kind, namespace))
        yield from self._written.list(kind, namespace)

    def count(self, kind: type[R], namespace: str | None) -> int:
        name = kind_info(kind).name
        if namespace is None and kind.namespaced:
            growth = sum(change for (each, _), change in self._growth.items() if each == name)
        else:
            growth = self._growth.get((name, namespace), 0)
        return self._base.count(kind, namespace) + growth

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        yield from self._written.referrers(kind, namespace, path, value)
        yield from self._untouched(self._base.referrers(kind, namespace, path, value))

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        stored, written, removed = (each.count_referrers(kind, namespace, path, value) for each in self._parts())
        return stored + written - removed

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        stored, written, removed = (each.total(kind, namespace, path) for each in self._parts())
        return stored + written - removed

    indexed_total = total

    def _parts(self) -> tuple[IndexedReader, IndexedReader, IndexedReader]:
        """What is stored, what is written, and what is replaced or deleted."""
        self._removed = self._removed or ObjectIndex(self._replaced)
        return self._base, self._written, self._removed

    def _untouched(self, stored: Iterable[R]) -> Iterator[R]:
        return (obj for obj in stored if _place(*key_of(obj)) not in self.changed)


def _place(kind: type[Resource], namespace: str | None, name: str) -> tuple[str, str | None, str]:
    return kind_info(kind).name, namespace, name


class Undone:
    """An overlay without one of its changes. Each request of a batch reads through one, so it costs nothing to make."""

    __slots__ = ("_after", "_key", "_new", "_old")

    def __init__(self, after: Overlay, key: Key, old: Resource | None, new: Resource | None) -> None:
        self._after, self._key, self._old, self._new = after, key, old, new

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        if name == self._key[2] and _place(kind, namespace, name) == _place(*self._key):
            return self._old  # type: ignore[return-value]
        return self._after.get(kind, namespace, name)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        if self._old is not None:
            return self._overlay().referrers(kind, namespace, path, value)
        return (obj for obj in self._after.referrers(kind, namespace, path, value) if obj is not self._new)

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        return self._overlay().list(kind, namespace)

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._overlay().count(kind, namespace)

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        return self._overlay().count_referrers(kind, namespace, path, value)

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        return self._overlay().total(kind, namespace, path)

    def _overlay(self) -> Overlay:
        (undone := Overlay(self._after)).change(self._key, self._new, self._old)
        return undone
