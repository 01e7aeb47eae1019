import contextlib
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence

from admission._storage import ObjectIndex, Overlay, SortKey, Transaction, deadline_in
from admission.stores._base import BuiltinStore, holding
from api_types import Resource
from api_types._internal import R, key_of


class MemoryStore(BuiltinStore):
    """Writers take turns. Readers wait only while a commit is copied in."""

    def __init__(self, kinds: Iterable[type[Resource]], lock_timeout: float = 10.0, read_only: bool = False) -> None:
        super().__init__(kinds, lock_timeout, read_only)
        self._objects = ObjectIndex(kinds=self._kinds)
        self._writer, self._committing = threading.Lock(), threading.Lock()

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        self._refuse_if_read_only()
        with holding(self._writer, deadline_in(self._lock_timeout)):
            yield (transaction := _Transaction(self._objects))
            with self._committing:
                for obj, kept in transaction.writes:
                    (self._objects.put if kept else self._objects.delete)(obj)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        with self._committing:
            return self._objects.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        with self._committing:
            return [*self._objects.list(kind, namespace)]

    def count(self, kind: type[R], namespace: str | None) -> int:
        with self._committing:
            return self._objects.count(kind, namespace)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Sequence[R]:
        with self._committing:
            return [*self._objects.referrers(kind, namespace, path, value)]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        with self._committing:
            return self._objects.page(kind, namespace, after, limit)

    def close(self) -> None:
        """There is nothing to release."""


class _Transaction(Overlay):
    def __init__(self, committed: ObjectIndex) -> None:
        super().__init__(committed)
        self.writes: list[tuple[Resource, bool]] = []

    def put(self, obj: Resource) -> None:
        self.change(key_of(obj), self.get(*key_of(obj)), obj)
        self.writes.append((obj, True))

    def delete(self, obj: Resource) -> None:
        self.change(key_of(obj), self.get(*key_of(obj)), None)
        self.writes.append((obj, False))
