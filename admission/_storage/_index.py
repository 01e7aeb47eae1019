from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from api_types import Resource
from api_types._internal import R, key_of, terms

_ByName: TypeAlias = dict[str, Any]
_Index: TypeAlias = dict[tuple[str | None, str], _ByName]
_NONE: dict[Any, Any] = {}


class ObjectIndex:
    """Objects in memory. A path is indexed from the first time that it is asked about."""

    def __init__(self, objects: Iterable[Resource] = ()) -> None:
        self._objects: dict[type, dict[str | None, _ByName]] = {}
        self._indexes: dict[type, dict[str, _Index]] = {}
        for obj in objects:
            self.put(obj)

    def put(self, obj: Resource) -> None:
        kind, namespace, name = key_of(obj)
        if self.get(kind, namespace, name) is not None:
            self.delete(obj)
        self._objects.setdefault(kind, {}).setdefault(namespace, {})[name] = obj
        for path, index in self._indexes.get(kind, _NONE).items():
            _enter(index, path, obj)

    def delete(self, obj: Resource) -> None:
        kind, namespace, name = key_of(obj)
        if (stored := self.get(kind, namespace, name)) is None:
            return
        _remove(self._objects[kind], namespace, name)
        for path, index in self._indexes.get(kind, {}).items():
            for term in terms(stored, path):
                _remove(index, (namespace, term), name)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        found: R | None = self._objects.get(kind, _NONE).get(namespace, _NONE).get(name)
        return found

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        for each in self._namespaces(kind, namespace):
            yield from self._objects[kind][each].values()

    def count(self, kind: type[R], namespace: str | None) -> int:
        return sum(len(self._objects[kind][each]) for each in self._namespaces(kind, namespace))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        index = self.index(kind, path)
        for each in self._namespaces(kind, namespace):
            if holders := index.get((each, value)):
                yield from holders.values()

    def index(self, kind: type[Resource], path: str) -> _Index:
        indexes = self._indexes.setdefault(kind, {})
        if path not in indexes:
            index: _Index = {}  # published only when whole: other threads may be reading a snapshot
            for obj in self.list(kind, None):
                _enter(index, path, obj)
            indexes[path] = index
        return indexes[path]

    def _namespaces(self, kind: type, namespace: str | None) -> Iterable[str | None]:
        known = self._objects.get(kind, ())
        if namespace is None:
            return known
        return (namespace,) if namespace in known else ()


def _enter(index: _Index, path: str, obj: Resource) -> None:
    for term in terms(obj, path):
        index.setdefault((obj.metadata.namespace, term), {})[obj.metadata.name] = obj


def _remove(groups: dict[Any, _ByName], group: object, name: str) -> None:
    del groups[group][name]
    if not groups[group]:
        del groups[group]
