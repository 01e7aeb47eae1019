"""What is known of one kind: its objects as the watch last showed them, and the writes that it has yet to show."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from admission._storage import ObjectIndex, StoredKinds
from admission.kubernetes._webhook._objects import is_stub, version
from admission.kubernetes._webhook._write import Write
from api_types import Resource

Place: TypeAlias = tuple[str | None, str]
"""A namespace and a name."""


class Hold(NamedTuple):
    """An admitted write, which may or may not have committed."""

    write: Write
    outcomes: Sequence[Resource | None]
    since: float


class Listing:
    """Every object of a kind at one `resourceVersion`. It is built apart, so that nobody waits for it."""

    def __init__(self, kind: type[Resource], objects: Iterable[Resource], position: int, began: float) -> None:
        self.position, self.began = position, began
        self.index = ObjectIndex(objects, StoredKinds([kind]))
        self.stubs = {_place(obj): obj for obj in self.index.list(kind, None) if is_stub(obj)}


class Mirror:
    """An object's true value is always the cached one, or an outcome of one of its holds. Not thread-safe."""

    def __init__(self, kind: type[Resource]) -> None:
        self.kind, self.is_current = kind, False
        self.refusal: str | None = None
        """Why the API server does not serve this one kind, such as for want of its CRD."""
        self.cache = Listing(kind, (), 0, -1)
        self._holds: dict[str | None, dict[str, list[Hold]]] = {}
        self._changes = Counter[str | None]()
        """By namespace, and under None in all."""

    def replace(self, listing: Listing) -> None:
        self.cache, self.is_current, self.refusal = listing, True, None
        for place in [*self.held(None)]:
            self._release_settled(place)

    def apply(self, obj: Resource, is_deleted: bool) -> None:
        """One event of the watch."""
        cache, place = self.cache, _place(obj)
        (cache.index.delete if is_deleted else cache.index.put)(obj)
        cache.stubs.pop(place, None)
        if is_stub(obj) and not is_deleted:
            cache.stubs[place] = obj
        cache.position = max(cache.position, version(obj))
        self._release_settled(place)

    def cached(self, place: Place) -> Resource | None:
        return self.cache.index.get(self.kind, *place)

    def holds(self, place: Place) -> Sequence[Hold]:
        return self._holds.get(place[0], {}).get(place[1], ())

    def held(self, namespace: str | None) -> Iterator[Place]:
        """The objects that have holds, in one namespace or with None in all."""
        namespaces = self._holds if namespace is None else [namespace]
        return ((each, name) for each in namespaces for name in self._holds.get(each, ()))

    def values(self, place: Place) -> list[Resource | None]:
        """All that the object may be, or become, with the cached value first."""
        return [self.cached(place), *(each for hold in self.holds(place) for each in hold.outcomes)]

    def stamp(self, namespace: str | None) -> object:
        """It differs after any change in the namespace."""
        return self.cache, self.is_current, self._changes[namespace]

    def add(self, hold: Hold) -> None:
        if not self._is_settled(hold):
            self._set_holds(place := hold.write.key[1:], [*self.holds(place), hold])

    def expire(self, place: Place, live_version: int, admitted_before: float) -> None:
        """Drop the holds that can no longer commit, if the cache is where a later look at the server found it."""
        if version(self.cached(place)) == live_version:
            # Absent on both sides proves nothing while the watch has yet to show what the write was based on.
            lasting = [
                each
                for each in self.holds(place)
                if each.since >= admitted_before or version(each.write.old) > self.cache.position
            ]
            self._set_holds(place, lasting)

    def _release_settled(self, place: Place) -> None:
        self._set_holds(place, [each for each in self.holds(place) if not self._is_settled(each)])

    def _is_settled(self, hold: Hold) -> bool:
        """Whether the write is in the cache, or can no longer commit."""
        write, cached = hold.write, self.cached(hold.write.key[1:])
        if write.old is None:
            return cached is not None and write.new is not None and cached.metadata.uid == write.new.metadata.uid
        if self.cache.position < version(write.old):
            return False
        if cached is None or cached.metadata.uid != write.old.metadata.uid:
            return True
        return version(cached) > version(write.old) and not write.may_follow(cached)

    def _set_holds(self, place: Place, holds: list[Hold]) -> None:
        namespace, name = place
        self._changes.update({namespace, None})
        if holds:
            self._holds.setdefault(namespace, {})[name] = holds
        elif (names := self._holds.get(namespace)) and names.pop(name, None) and not names:
            del self._holds[namespace]


def _place(obj: Resource) -> Place:
    return obj.metadata.namespace, obj.metadata.name
