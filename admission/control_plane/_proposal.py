"""What a caller asks for, as changes to what is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence

from admission._core import Change, Operation, is_failure, placeholder
from admission._storage import IndexedReader, sort_key
from admission.control_plane import _lifecycle as lifecycle
from api_types import Resource
from api_types._internal import Key, Selector, Unreadable, describe, key_of
from fault import BadRequest, Conflict, Fault


class Proposal(ABC):
    objects: Sequence[Resource] = ()
    """Those that the caller gave whole."""
    trusted = False
    """Whether its objects keep their uid and their status."""
    force = False
    """Whether it may replace or delete a row that does not decode."""
    orphan = False
    """Whether the dependents of what it deletes stay."""

    def __init__(self) -> None:
        self._created: dict[int, Change] = {}

    @abstractmethod
    def reach(self) -> Iterable[tuple[type[Resource], Operation, str | None]]:
        """Each kind, operation and namespace that its changes may have, which decides the lock."""

    @abstractmethod
    def changes(self, reader: IndexedReader) -> Sequence[Change]:
        """Raises all that stands in the way, such as a name that is taken."""

    @abstractmethod
    def attempts(self, reader: IndexedReader) -> Sequence[Change]:
        """What was tried, for the gates to see when `changes` raises."""

    def _creation(self, reader: IndexedReader, obj: Resource, place: int, taken: Collection[Key] = ()) -> Change:
        """The same uid, time and generated name each time that it is asked: a remote rule has seen those."""
        change = self._created.get(place)
        while not change or reader.get(*change.key) or (change.key in taken and not obj.metadata.name):
            change = self._created[place] = lifecycle.creation(reader, obj, trusted=self.trusted)
        return change


class Create(Proposal):
    def __init__(self, obj: Resource) -> None:
        super().__init__()
        self._obj, self.objects = obj, (obj,)

    def reach(self) -> Iterable[tuple[type[Resource], Operation, str | None]]:
        return [(type(self._obj), Operation.CREATE, self._obj.metadata.namespace)]

    def changes(self, reader: IndexedReader) -> Sequence[Change]:
        return [self._creation(reader, self._obj, 0)]

    def attempts(self, reader: IndexedReader) -> Sequence[Change]:
        return [Change(Operation.CREATE, None, self._obj)]


class Modify(Proposal):
    """A change to one stored object. `obj` is the new one, if the caller gave it whole."""

    def __init__(
        self, key: Key, operation: Operation, change: Callable[[Resource], Change], obj: Resource | None = None
    ) -> None:
        super().__init__()
        self._key, self._operation, self._change, self._obj = key, operation, change, obj
        self.objects = (obj,) if obj else ()

    def reach(self) -> Iterable[tuple[type[Resource], Operation, str | None]]:
        return [(self._key[0], self._operation, self._key[1])]

    def changes(self, reader: IndexedReader) -> Sequence[Change]:
        return [self._change(lifecycle.existing(reader, self._key))]

    def attempts(self, reader: IndexedReader) -> Sequence[Change]:
        old = _stored(reader, self._key) or placeholder(self._key)
        return [Change(self._operation, old, None if self._operation is Operation.DELETE else self._obj or old)]


class DeleteAll(Proposal):
    def __init__(
        self, kind: type[Resource], namespace: str | None, selector: Selector, names: Container[str] | None
    ) -> None:
        super().__init__()
        self._kind, self._namespace, self._selector, self._names = kind, namespace, selector, names
        self.count = 0

    def reach(self) -> Iterable[tuple[type[Resource], Operation, str | None]]:
        return [(self._kind, Operation.DELETE, self._namespace)]

    def changes(self, reader: IndexedReader) -> Sequence[Change]:
        matching = (obj for obj in reader.list(self._kind, self._namespace) if self._selector.matches(obj.metadata))
        matching = (obj for obj in matching if self._names is None or obj.metadata.name in self._names)
        self.count = len(changes := [lifecycle.deletion(obj) for obj in sorted(matching, key=sort_key)])
        return changes

    def attempts(self, reader: IndexedReader) -> Sequence[Change]:
        return [Change(Operation.DELETE, placeholder((self._kind, self._namespace, "")), None)]


class Apply(Proposal):
    """Create or update each of `objects`, and delete each of `delete` and whatever else lies in `prune`."""

    def __init__(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource],
        prune: Iterable[tuple[type[Resource], str | None]] = (),
        trusted: bool = False,
    ) -> None:
        super().__init__()
        self.objects, self._delete, self._prune, self.trusted = tuple(objects), tuple(delete), tuple(prune), trusted

    def reach(self) -> Iterable[tuple[type[Resource], Operation, str | None]]:
        writes = (Operation.CREATE, Operation.UPDATE, *([Operation.UPDATE_STATUS] if self.trusted else ()))
        deleted = {*(key_of(obj)[:2] for obj in self._delete), *self._prune}
        written = (
            (kind, each, namespace) for kind, namespace in {key_of(obj)[:2] for obj in self.objects} for each in writes
        )
        return [*written, *((kind, Operation.DELETE, namespace) for kind, namespace in deleted)]

    def changes(self, reader: IndexedReader) -> Sequence[Change]:
        changes: dict[Key, Change] = {}
        faults = []
        for place, obj in enumerate((*self.objects, *self._delete, *self._pruned(reader))):
            try:
                change = self._member(reader, obj, place, changes)
                if changes.setdefault(change.key, change) is not change:
                    raise BadRequest("is in the batch twice", code="defined-twice")
            except Fault as fault:
                if is_failure(fault):
                    raise
                faults.append(fault.replace(resource=describe(key_of(obj))))
        if faults:
            raise Fault.combine(faults)
        return list(changes.values())

    def attempts(self, reader: IndexedReader) -> Sequence[Change]:
        stored = ((_stored(reader, key_of(obj)), obj) for obj in self.objects)
        writes = [Change(Operation.UPDATE if old else Operation.CREATE, old, obj) for old, obj in stored]
        gone = (_stored(reader, key_of(obj)) or placeholder(key_of(obj)) for obj in self._delete)
        return [*writes, *(Change(Operation.DELETE, old, None) for old in gone)]

    def _pruned(self, reader: IndexedReader) -> Iterator[Resource]:
        named = {key_of(obj) for obj in (*self.objects, *self._delete)} if self._prune else ()
        stored = (obj for each in self._prune for obj in sorted(reader.list(*each), key=sort_key))
        return (obj for obj in stored if key_of(obj) not in named)

    def _member(self, reader: IndexedReader, obj: Resource, place: int, taken: Collection[Key]) -> Change:
        if place >= len(self.objects):
            old = lifecycle.existing(reader, key_of(obj))
            return lifecycle.deletion(old, obj.metadata.resource_version, obj.metadata.uid)
        if stored := reader.get(*key_of(obj)):
            return lifecycle.update(stored, obj, trusted=self.trusted)
        if obj.metadata.resource_version:
            message = "has been deleted since it was read; to make it anew, leave out its resourceVersion"
            raise Conflict(message, code="stale-version")
        return self._creation(reader, obj, place, taken)


def _stored(reader: IndexedReader, key: Key) -> Resource | None:
    try:
        return reader.get(*key)
    except Unreadable:
        return placeholder(key)
