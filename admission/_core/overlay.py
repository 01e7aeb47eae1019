from collections import Counter
from collections.abc import Iterable, Iterator
from typing import cast

from admission._core.ports import Reader
from admission._core.table import Table
from api_types import Resource
from api_types._resource import Key, R, key_of


class Overlay:
    """A store as it would be after some changes."""

    def __init__(self, base: Reader) -> None:
        self.changed: dict[Key, Resource | None] = {}
        self._base = base
        self._written = Table()
        self._growth: Counter[tuple[type, str | None]] = Counter()

    def change(self, key: Key, before: Resource | None, after: Resource | None) -> None:
        """`before` is what this overlay has shown until now. None is no object."""
        self.changed[key] = after
        if after is not None:
            self._written.put(after)
        elif before is not None:
            self._written.delete(before)
        for namespace in {key[1], None}:
            self._growth[key[0], namespace] += (after is not None) - (before is not None)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        if (key := (kind, namespace, name)) in self.changed:
            return cast("R | None", self.changed[key])
        return self._base.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        yield from self._untouched(self._base.list(kind, namespace))
        yield from self._written.list(kind, namespace)

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._base.count(kind, namespace) + self._growth[kind, namespace]

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        yield from self._written.referrers(kind, namespace, path, value)
        yield from self._untouched(self._base.referrers(kind, namespace, path, value))

    def _untouched(self, stored: Iterable[R]) -> Iterator[R]:
        return (obj for obj in stored if key_of(obj) not in self.changed)
