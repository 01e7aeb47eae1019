"""How stored objects depend on each other: by references and by owners."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from admission._core import Change, Review, Timeline, is_clean_up, refused
from admission._declared import Relation
from admission._storage import IndexedReader, Lookup, Reads
from api_types import OwnerReference, Resource
from api_types._internal import OWNERS, Unreadable, key_of, kind_info, same_kind, target_name
from fault import Fault, Internal, Invalid
from fault._wording import quote


class Dependencies:
    """Unless `kinds` are all that the store may hold, no object can have an owner."""

    def __init__(self, kinds: Collection[type[Resource]], are_all: bool) -> None:
        self._by_name, self._are_all = {kind_info(kind).name: kind for kind in kinds}, are_all
        self._relations = [
            Relation(kind, each, target)
            for kind in kinds
            for each in kind.references
            if each.protects and (target := self._by_name.get(target_name(kind, each)))
        ]

    def referrers(self, reader: IndexedReader, obj: Resource, *, cascading: bool = False) -> Iterator[Resource]:
        for each in self._relations:
            if same_kind(each.target, type(obj)) and (each.reference.on_delete == "cascade" or not cascading):
                yield from each.referrers(reader, obj)

    def dependents(
        self, reader: IndexedReader, owner: Resource, kinds: Iterable[type[Resource]] | None = None
    ) -> Iterator[Resource]:
        """The objects that `owner` owns, among `kinds` if those are given."""
        for lookup in self._dependent_lookups(owner, self._by_name.values() if kinds is None else kinds):
            found = reader.referrers(lookup.kind, lookup.namespace, *lookup.arguments)
            yield from (each for each in found if key_of(each) != key_of(owner))

    def read_ahead(
        self, reads: Reads, objects: Sequence[Resource], also: Iterable[type[Resource]] = ()
    ) -> Collection[type[Resource]]:
        """Read together what depends on any of `objects`. Return the kinds in which those may have dependents.

        Those are the kinds in which the store has some, and `also`.
        """
        reads.read_ahead(lookup for obj in objects for each in self._relations for lookup in each.referrer_lookups(obj))
        kinds = dict.fromkeys([*reads.owned_kinds(objects, self._by_name.values()), *also] if self._are_all else ())
        reads.read_ahead(lookup for obj in objects for lookup in self._dependent_lookups(obj, kinds))
        return kinds

    def target_lookups(self, obj: Resource) -> Iterator[Lookup]:
        """What `targets` reads."""
        for each in (each for each in self._relations if same_kind(each.source, type(obj))):
            yield from each.target_lookups(obj)
        yield from filter(None, (self._owner_lookup(obj, each) for each in obj.metadata.owner_references))

    def targets(self, reader: IndexedReader, obj: Resource) -> Iterator[Resource]:
        """What it references, and its owners, without those whose rows do not decode."""
        for each in (each for each in self._relations if same_kind(each.source, type(obj))):
            for value in dict.fromkeys(mention.value for mention in each.reference.mentions(obj)):
                yield from _if_readable(each.resolve, reader, obj, value)
        for owner in obj.metadata.owner_references:
            yield from _if_readable(self._owner, reader, obj, owner)

    def with_owners_checked(
        self, reviews: list[Review[Any]], reads: Reads, kept: Iterable[Resource]
    ) -> list[Review[Any]]:
        """Refuse each object whose owner will not be there, or is being deleted."""
        changes = [each.request.change for each in reviews]
        if not (owned := [each.new for each in changes if each.new is not None and each.new.metadata.owner_references]):
            return reviews
        marked = {key_of(obj): obj for obj in kept}
        end = Timeline(reads, {each.key: (each.old, marked.get(each.key, each.new)) for each in changes}).after
        lookups = (self._owner_lookup(obj, each) for obj in owned for each in obj.metadata.owner_references)
        reads.read_ahead(filter(None, lookups))
        return [
            each if each.denials else refused(each, self._owner_faults(end, each.request.change)) for each in reviews
        ]

    def require_known(self, kind: type[Resource]) -> None:
        """Raises Internal for a kind whose references nothing enforces, because it was not known at start-up."""
        if kind.references and kind_info(kind).name not in self._by_name:
            raise _unknown_kinds(f"the references of {kind.kind} can be enforced")

    def _owner_faults(self, end: IndexedReader, change: Change) -> Sequence[Fault]:
        if (obj := change.new) is None or is_clean_up(change):
            return ()
        faults = []
        for index, each in enumerate(obj.metadata.owner_references):
            field, named = f"metadata.ownerReferences[{index}]", f"{quote(each.kind)} {quote(each.name)}"
            if not self._are_all:
                return [_unknown_kinds("an object can have owners", field)]
            try:
                owner = self._owner(end, obj, each)
            except Fault as failure:
                return [failure]
            if owner is None:
                message = f"there is no {named} with this uid here; an owner is in the same namespace or in none"
                faults.append(Invalid(message, code="reference-not-found", field=field))
            elif owner.metadata.deletion_timestamp and not _went_with(change.old, each):
                message = f"{named} is being deleted, and takes no dependents"
                faults.append(Invalid(message, code="being-deleted", field=field))
        return faults

    def _dependent_lookups(self, owner: Resource, kinds: Iterable[type[Resource]]) -> Iterator[Lookup]:
        for kind in kinds if self._are_all and owner.metadata.uid else ():
            if kind.namespaced or not owner.namespaced:
                yield Lookup("referrers", kind, owner.metadata.namespace, (OWNERS, owner.metadata.uid or ""))

    def _owner_lookup(self, obj: Resource, reference: OwnerReference) -> Lookup | None:
        kind = self._by_name.get(f"{reference.api_version.rpartition('/')[0]}/{reference.kind}")
        if kind is None or (kind.namespaced and not obj.namespaced):
            return None
        return Lookup("get", kind, obj.metadata.namespace if kind.namespaced else None, (reference.name,))

    def _owner(self, reader: IndexedReader, obj: Resource, reference: OwnerReference) -> Resource | None:
        if (lookup := self._owner_lookup(obj, reference)) is None:
            return None
        found = reader.get(lookup.kind, lookup.namespace, reference.name)
        return found if found is not None and found.metadata.uid == reference.uid else None


def _if_readable(find: Callable[..., Resource | None], *arguments: object) -> Sequence[Resource]:
    with contextlib.suppress(Unreadable):
        if (found := find(*arguments)) is not None:
            return [found]
    return []


def _went_with(old: Resource | None, owner: OwnerReference) -> bool:
    if old is None or not old.metadata.deletion_timestamp:
        return False
    return owner.uid in {each.uid for each in old.metadata.owner_references}


def _unknown_kinds(what: str, field: str | None = None) -> Fault:
    message = f"{what} only if all the kinds are known; give them to pipeline_for"
    return Internal(message, code="unknown-kind", field=field)
