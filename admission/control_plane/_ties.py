"""How stored objects depend on each other: by references and by owners."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from admission._core import Request, only_lets_go
from admission._storage import IndexedReader, ReadSession, StoreView
from admission.rules import Relation
from api_types import OwnerReference, Resource
from api_types._internal import OWNERS, Unreadable, key_of, kind_info, same_kind, target_name
from fault import Fault, Internal, Invalid
from fault._wording import quote


class Ties:
    """`served` are all the kinds of the store, if those are known. Without them, no object can have an owner."""

    def __init__(self, served: Collection[type[Resource]] | None, named: Iterable[type[Resource]]) -> None:
        self._served = served
        self._by_name = {kind_info(kind).name: kind for kind in (named if served is None else served)}
        self._relations = [
            Relation(kind, each, target)
            for kind in self._by_name.values()
            for each in kind.references
            if each.protects and (target := self._by_name.get(target_name(kind, each)))
        ]

    def referrers(self, reader: IndexedReader, obj: Resource, *, cascading: bool = False) -> Iterator[Resource]:
        for each in self._relations:
            if same_kind(each.target, type(obj)) and (each.reference.on_delete == "cascade" or not cascading):
                yield from each.referrers(reader, obj)

    def dependents(
        self, reads: ReadSession, owner: Resource, reader: IndexedReader | None = None
    ) -> Iterator[Resource]:
        """The objects that `owner` owns, in `reads` or in a `reader` that shows a change of them."""
        if self._served is None or not (uid := owner.metadata.uid):
            return
        kinds = None if reader else reads.owned_kinds(owner)
        for kind in self._served if kinds is None else kinds:
            if kind.namespaced or not owner.namespaced:
                found = (reader or reads).referrers(kind, owner.metadata.namespace, OWNERS, uid)
                yield from (each for each in found if key_of(each) != key_of(owner))

    def targets(self, reader: IndexedReader, obj: Resource) -> Iterator[Resource]:
        """What it references, and its owners, without those whose rows do not decode."""
        for each in (each for each in self._relations if same_kind(each.source, type(obj))):
            values = dict.fromkeys(mention.value for mention in each.reference.mentions(obj))
            yield from filter(None, (_if_readable(each.resolve, reader, obj, value) for value in values))
        owners = obj.metadata.owner_references
        yield from filter(None, (_if_readable(self._owner, reader, obj, each) for each in owners))

    def check_owners(self, request: Request[Any]) -> Iterator[Fault]:
        if not ((obj := request.object) and obj.metadata.owner_references) or only_lets_go(request.old, obj):
            return
        for index, each in enumerate(obj.metadata.owner_references):
            field, named = f"metadata.ownerReferences[{index}]", f"{quote(each.kind)} {quote(each.name)}"
            if self._served is None:
                message = (
                    "an object can have owners only if all the kinds are known; make the pipeline with pipeline_for"
                )
                raise Internal(message, code="unknown-kind", field=field)
            if (owner := self._owner(request.store.after, obj, each)) is None:
                message = f"there is no {named} with this uid here; an owner is in the same namespace or in none"
                yield Invalid(message, code="reference-not-found", field=field)
            elif owner.metadata.deletion_timestamp and not _went_with(request.old, each):
                yield Invalid(f"{named} is being deleted, and takes no dependents", code="being-deleted", field=field)

    def _owner(self, reader: IndexedReader | StoreView, obj: Resource, reference: OwnerReference) -> Resource | None:
        kind = self._by_name.get(f"{reference.api_version.rpartition('/')[0]}/{reference.kind}")
        if kind is None or (kind.namespaced and not obj.namespaced):
            return None
        found = reader.get(kind, obj.metadata.namespace if kind.namespaced else None, reference.name)
        return found if found and found.metadata.uid == reference.uid else None


def _if_readable(find: Callable[..., Resource | None], *arguments: object) -> Resource | None:
    try:
        return find(*arguments)
    except Unreadable:
        return None


def _went_with(old: Resource | None, owner: OwnerReference) -> bool:
    return bool(old and old.metadata.deletion_timestamp and owner.uid in {e.uid for e in old.metadata.owner_references})
