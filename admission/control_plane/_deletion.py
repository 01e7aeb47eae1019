"""What else a batch deletes, and which of the deleted objects go now and which are only marked.

An object that is being deleted stays while it has a finalizer, or while another that stays for that reason references
it or is owned by it. So nothing that a controller still has to clean up ever loses what it depends on.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from admission._core import Change, Operation
from admission._storage import Overlay, Reads, is_stub
from admission.control_plane._dependencies import Dependencies
from api_types import Resource
from api_types._internal import Key, Unreadable, describe, key_of, readable, with_metadata
from fault import Conflict


def cascade(dependencies: Dependencies, reads: Reads, asked: Sequence[Change], orphan: bool) -> Sequence[Change]:
    """The changes that follow from `asked`, nearest first. Objects that the batch itself writes are left to its rules.

    With `orphan`, the dependents of the objects in `asked` only lose their owner.
    """
    deleted = [each.old for each in asked if each.old is not None and each.new is None]
    given, following = {each.key for each in asked}, dict[Key, Change]()

    def is_open(obj: Resource) -> bool:
        return (key := key_of(obj)) not in given and (key not in following or following[key].new is not None)

    def delete(obj: Resource) -> None:
        following.pop(key_of(obj), None)
        following[key_of(obj)] = Change(Operation.DELETE, obj, None)
        deleted.append(obj)

    while level := [obj for obj in deleted if not _is_leaving(obj)]:  # the cascade of the others has been made
        deleted.clear()
        owned_kinds = dependencies.read_ahead(reads, level)
        for gone in level:
            for referrer in filter(is_open, dependencies.referrers(reads, gone, cascading=True)):
                delete(referrer)
            for dependent in filter(is_open, dependencies.dependents(reads, gone, owned_kinds)):
                latest = following[key].new if (key := key_of(dependent)) in following else dependent
                assert latest is not None
                left = tuple(each for each in latest.metadata.owner_references if each.uid != gone.metadata.uid)
                if left or (orphan and key_of(gone) in given):
                    edited = with_metadata(readable(dependent), owner_references=left)
                    following[key] = Change(Operation.UPDATE, dependent, edited)
                else:
                    delete(dependent)
    reads.read_refusals_ahead(
        each.old for each in (*asked, *following.values()) if each.new is None and each.old is not None
    )
    return [*following.values()]


class Finalizing:
    """Works out the fate of the objects that a batch deletes, and of those that were only waiting for it."""

    def __init__(self, dependencies: Dependencies, reads: Reads, changes: Sequence[Change]) -> None:
        self.kept: dict[Key, Resource] = {}
        """The objects that the batch deletes and that stay, as they are to be stored."""
        self.released: dict[Key, Resource] = {}
        """The other objects that go, each before what it depends on."""
        self.examined: set[Key] = set()
        """The lock must cover the dependents of each."""
        self.obstacle: Conflict | None = None
        """A row that does not decode cannot be marked, so it cannot be deleted if it would have to wait."""
        self._dependencies, self._reads, self._end, self._staying = dependencies, reads, Overlay(reads), set[Key]()
        self._owned_kinds: dict[Key, Collection[type[Resource]]] = {}
        if any(_is_involved(each.old) or _is_involved(each.new) for each in changes):
            self._settle(changes)

    def _settle(self, changes: Sequence[Change]) -> None:
        now, olds = datetime.now(UTC).replace(microsecond=0), [each.old for each in changes if each.old is not None]
        deleted = [each.old for each in changes if each.old is not None and each.new is None]
        marked = {key_of(obj): _marked(obj, now) for obj in deleted if not is_stub(obj)}
        for each in changes:
            self._end.change(each.key, each.old, marked.get(each.key, each.new))
        written = (obj for obj in self._end.changed.values() if obj is not None)
        newly_owned = dict.fromkeys(type(obj) for obj in written if obj.metadata.owner_references)
        doubtful = [*self._leaving_targets([*filter(_is_leaving, olds)]), *(each.key for each in changes)]
        while doubtful:
            doubtful = self._leaving_targets(self._release(reversed(doubtful), newly_owned))
        self.kept = {key: obj for key, obj in marked.items() if self.released.pop(key, None) is None}
        for stub in filter(is_stub, deleted):
            if (holder := next(self._holders(stub), None)) is not None:
                message = f"{describe(key_of(stub))} is unreadable, so it cannot wait for {describe(key_of(holder))}"
                self.obstacle = Conflict(f"{message}; delete that first", code="still-referenced")

    def _release(self, doubtful: Iterable[Key], newly_owned: Iterable[type[Resource]]) -> Sequence[Resource]:
        """Let go of those that nothing holds, and return them. What holds any of them is read together."""
        found = (self._end.get(*key) for key in dict.fromkeys(doubtful))
        leaving = [obj for obj in found if obj is not None and _is_leaving(obj) and not obj.metadata.finalizers]
        self._reads.read_refusals_ahead(leaving)
        kinds = self._dependencies.read_ahead(self._reads, leaving, newly_owned) if leaving else ()
        self._owned_kinds |= dict.fromkeys(map(key_of, leaving), kinds)
        freed = []
        for obj in leaving:
            for free in () if key_of(obj) in self.released else self._unheld(obj):
                self._end.change(key_of(free), free, None)
                self.released[key_of(free)] = free
                freed.append(free)
        return freed

    def _unheld(self, start: Resource) -> Sequence[Resource]:
        """`start` and all that wait behind it, or nothing if one of them has a finalizer."""
        if self._stays(start):
            return ()
        path, seen, order = [(start, self._holders(start))], {key_of(start)}, []
        while path:
            try:
                holder = next((each for each in path[-1][1] if key_of(each) not in seen), None)
            except Unreadable as fault:  # it still protects what it references
                self._staying.add(key_of(holder := fault.stub))
            if holder is None:
                order.append(path.pop()[0])
            elif self._stays(holder):
                self._staying |= {key_of(each) for each, _ in path}
                return ()
            else:
                seen.add(key_of(holder))
                path.append((holder, self._holders(holder)))
        return order

    def _stays(self, obj: Resource) -> bool:
        """A dependent of a kind that only another process knows keeps it too."""
        return bool(obj.metadata.finalizers or key_of(obj) in self._staying or self._reads.write_refusal(obj, None))

    def _holders(self, obj: Resource) -> Iterator[Resource]:
        self.examined.add(key_of(obj))
        kinds = self._owned_kinds.get(key_of(obj))
        yield from filter(_is_leaving, self._dependencies.referrers(self._end, obj))
        yield from filter(_is_leaving, self._dependencies.dependents(self._end, obj, kinds))

    def _leaving_targets(self, objects: Sequence[Resource]) -> list[Key]:
        self._reads.read_ahead(lookup for obj in objects for lookup in self._dependencies.target_lookups(obj))
        targets = (each for obj in objects for each in self._dependencies.targets(self._end, obj))
        return [key_of(each) for each in targets if _is_leaving(each)]


def _is_leaving(obj: Resource) -> bool:
    return obj.metadata.deletion_timestamp is not None


def _is_involved(obj: Resource | None) -> bool:
    return obj is not None and bool(obj.metadata.finalizers or obj.metadata.deletion_timestamp)


def _marked(obj: Resource, now: datetime) -> Resource:
    if _is_leaving(obj):
        return obj
    return with_metadata(obj, deletion_timestamp=now, generation=(obj.metadata.generation or 1) + 1)
