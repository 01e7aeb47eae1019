import bisect
import contextlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from admission._storage import ObjectIndex, Overlay, SortKey, Transaction, sort_key
from admission.stores._base import BuiltinStore, holding
from api_types import Resource
from api_types._internal import R, indexed_paths, key_of


class MemoryStore(BuiltinStore):
    """Writers take turns. Readers wait only while a commit is copied in."""

    def __init__(self, kinds: Iterable[type[Resource]], lock_timeout: float = 10.0, read_only: bool = False) -> None:
        super().__init__(kinds, lock_timeout, read_only)
        self._table = ObjectIndex()
        self._ordered: dict[type, dict[str | None, Sequence[Any]]] = {}
        """For paging. It is kept until the kind is next written."""
        self._writer, self._committing = threading.Lock(), threading.Lock()
        for kind in self._kinds:
            for path in indexed_paths(kind):
                self._table.index(kind, path)

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        self._refuse_if_read_only()
        with holding(self._writer, self._lock_timeout):
            yield (transaction := _Transaction(self._table, self._known))
            with self._committing:
                for key, obj in transaction.changed.items():
                    self._ordered.pop(key[0], None)
                    if obj is not None:
                        self._table.put(obj)
                    elif stored := self._table.get(*key):
                        self._table.delete(stored)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        with self._committing:
            return self._table.get(self._known(kind), namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        with self._committing:
            return [*self._table.list(self._known(kind), namespace)]

    def count(self, kind: type[R], namespace: str | None) -> int:
        with self._committing:
            return self._table.count(self._known(kind), namespace)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Sequence[R]:
        with self._committing:
            return [*self._table.referrers(self._known(kind), namespace, path, value)]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        with self._committing:
            known = self._ordered.setdefault(self._known(kind), {})
            if ordered := known.get(namespace) or sorted(self._table.list(kind, namespace), key=sort_key):
                known[namespace] = ordered
        start = bisect.bisect_right(ordered, after, key=sort_key) if after else 0
        return ordered[start : start + limit]

    def close(self) -> None:
        """There is nothing to release."""


class _Transaction(Overlay):
    def __init__(self, base: ObjectIndex, known: Callable[[type[Resource]], object]) -> None:
        super().__init__(base)
        self._known = known

    def put(self, obj: Resource) -> None:
        self._known(type(obj))
        self.change(key_of(obj), self.get(*key_of(obj)), obj)

    def delete(self, obj: Resource) -> None:
        self.change(key_of(obj), self.get(*key_of(obj)), None)
