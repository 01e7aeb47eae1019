import contextlib
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from admission._secrets import may_hold_secrets, scrubbed, secrets_in
from admission._storage import (
    Event,
    MemoryLog,
    ObjectIndex,
    Overlay,
    SortKey,
    StoredKinds,
    Transaction,
    Turns,
    deadline_in,
    fork_guard,
)
from admission.stores._base import BuiltinStore
from api_types import Resource
from api_types._internal import Key, R, key_of, kind_info, with_metadata


class MemoryStore(BuiltinStore):
    """Writers take turns. Readers wait only while a commit is copied in."""

    def __init__(self, kinds: Iterable[type[Resource]], *options: Any) -> None:
        super().__init__(kinds, *options)
        self._objects = ObjectIndex(kinds=self._kinds)
        self._writer, self._committing = Turns(), fork_guard()
        self.change_log = _ScrubbingLog(self._log_size, self._committing)
        self.with_stubs = _Committed(self._objects, self._committing)

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        self._refuse_if_read_only()
        with self._writer.take(deadline_in(self._lock_timeout)):
            yield (transaction := _Transaction(self._objects, self._kinds))
            with self._committing:
                self._commit(transaction)
        self.change_log.announce({(kind_info(kind).name, where) for (kind, where, _), _, _ in transaction.writes})

    def _commit(self, transaction: "_Transaction") -> None:
        """After an interrupt it indexes the objects again and finishes, so that no half of a batch stays."""
        start = self.change_log.version()
        try:
            self._copy_in(transaction, start)
        except BaseException:
            held = [obj for kind in self._kinds for obj in self._objects.list(kind, None)]
            self._objects = self.with_stubs.objects = ObjectIndex(held, self._kinds)
            self._copy_in(transaction, start)
            raise

    def _copy_in(self, transaction: "_Transaction", start: int) -> None:
        logged = self.change_log.version()
        for version, (key, old, new) in enumerate(transaction.writes, start + 1):
            event_object = self.change_log.append(old, new) if version > logged else None
            if new is not None and transaction.versions is not None:
                transaction.versions[key] = text = str(version)
                self._objects.put(with_metadata(new, resource_version=text) if event_object is None else event_object)
            elif new is not None:
                self._objects.put(new)
            elif old is not None:
                self._objects.delete(old)

    def close(self) -> None:
        """There is nothing to release."""


class _ScrubbingLog(MemoryLog):
    """Once a secret is replaced or deleted, the object's earlier events lose their secrets."""

    def __init__(self, size: int, lock: "threading.RLock") -> None:
        super().__init__(size, lock)
        self._holding: dict[Key, deque[int]] = {}
        """For each object, the versions of the events that may still hold its secrets."""

    def append(self, old: R | None, new: R | None) -> R:
        obj = super().append(old, new)
        if may_hold_secrets(obj):
            if old is not None and (new is None or secrets_in(old) - secrets_in(new)):
                for version in self._holding.pop(key_of(obj), ()):
                    self._scrub(version, with_object=True)
                self._scrub(self._version, with_object=new is None)
            if new is not None:
                self._holding.setdefault(key_of(obj), deque()).append(self._version)
        return obj

    def _prune(self, version: int) -> None:
        key = key_of(self._events[version].object)
        super()._prune(version)
        if (versions := self._holding.get(key)) and versions[0] == version:
            versions.popleft()
            if not versions:
                del self._holding[key]

    def _scrub(self, version: int, with_object: bool) -> None:
        event = self._events[version]
        previous = None if event.previous is None else scrubbed(event.previous)
        self._events[version] = Event(event.type, scrubbed(event.object) if with_object else event.object, previous)


class _Committed:
    """No read sees half of a commit."""

    def __init__(self, objects: ObjectIndex, committing: "threading.RLock") -> None:
        self.objects, self._committing = objects, committing

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        with self._committing:
            return self.objects.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        with self._committing:
            return [*self.objects.list(kind, namespace)]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        with self._committing:
            return self.objects.page(kind, namespace, after, limit)

    def count(self, kind: type[R], namespace: str | None) -> int:
        with self._committing:
            return self.objects.count(kind, namespace)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Sequence[R]:
        with self._committing:
            return [*self.objects.referrers(kind, namespace, path, value)]

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        with self._committing:
            return self.objects.count_referrers(kind, namespace, path, value)

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        with self._committing:
            return self.objects.total(kind, namespace, path)


class _Transaction(Overlay):
    def __init__(self, committed: ObjectIndex, kinds: StoredKinds) -> None:
        super().__init__(committed)
        self._committed, self._kinds = committed, kinds
        self.versions: dict[Key, str] | None = None
        self.writes: list[tuple[Key, Resource | None, Resource | None]] = []

    def assign_versions(self) -> Mapping[Key, str]:
        self.versions = {}
        return self.versions

    def owned_kinds(self, owners: Sequence[Resource]) -> Collection[type[Resource]]:
        return [kind for kind in self._kinds if self.writes or self._committed.has_owners(kind)]

    def put(self, obj: Resource) -> None:
        self._write(key_of(obj), obj)

    def delete(self, obj: Resource) -> None:
        self._write(key_of(obj), None)

    def _write(self, key: Key, new: Resource | None) -> None:
        if (old := self.get(*key)) is not None or new is not None:
            self.change(key, old, new)
            self.writes.append((key, old, new))
