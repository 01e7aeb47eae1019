import weakref
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from admission._core import StoreView
from admission._storage import IndexedReader, Lookup
from api_types import Reference, Resource
from api_types._internal import UID, Kinds, item_path, item_term, key_of, kind_info, same_kind, term
from fault import Internal

Reader: TypeAlias = StoreView | IndexedReader

_MANY_TARGETS = 32
_MENTIONED: dict[tuple[int, Reference], Container[object]] = {}


class Relation(NamedTuple):
    """A reference with the kinds at both of its ends."""

    source: type[Resource]
    reference: Reference
    target: type[Resource]

    @property
    def is_checked(self) -> bool:
        """Whether a write of the referrer must look at the target."""
        return self.reference.acyclic or not self.reference.may_dangle

    def handle(self, target: Resource) -> str | None:
        """What a referrer writes to reference `target`."""
        return target.metadata.uid if self.reference.by_uid else target.metadata.name

    def resolve(self, reader: Reader, referrer: Resource, value: str) -> Resource | None:
        """The object that `referrer` references by `value`. That may be itself, stored or not."""
        if same_kind(type(referrer), self.target) and value == self.handle(referrer):
            return referrer
        namespace = referrer.metadata.namespace if self.target.namespaced else None
        if self.reference.by_uid:
            return next(iter(reader.referrers(self.target, namespace, UID, value)), None)
        return reader.get(self.target, namespace, value)

    def target_lookups(self, referrer: Resource) -> Iterator[Lookup]:
        """What `resolve` reads for the values that `referrer` holds."""
        namespace = referrer.metadata.namespace if self.target.namespaced else None
        for mention in self.reference.mentions(referrer):
            if self.reference.by_uid:
                yield Lookup("referrers", self.target, namespace, (UID, mention.value))
            else:
                yield Lookup("get", self.target, namespace, (mention.value,))

    def referrer_lookups(self, target: Resource, item: str | None = None) -> Iterator[Lookup]:
        """What `referrers` reads, if `target` is of the kind that is referenced."""
        if same_kind(self.target, type(target)) and (handle := self.handle(target)):
            yield Lookup("referrers", self.source, target.metadata.namespace, self._search(handle, item))

    def candidates(self, reader: Reader, target: Resource, item: str | None = None) -> Iterator[Resource]:
        """The other objects that hold the handle of `target`, whether or not the reference's conditions are met."""
        if (handle := self.handle(target)) is None:
            return
        try:
            for holder in reader.referrers(self.source, target.metadata.namespace, *self._search(handle, item)):
                if key_of(holder) != key_of(target):
                    yield holder
        except Internal as fault:
            if fault.code != "unknown-kind":  # a store that has never had the kind holds none of its objects
                raise

    def referrers(self, reader: Reader, target: Resource, item: str | None = None) -> Iterator[Resource]:
        """The other objects that reference `target`, or one item of it."""
        handle = self.handle(target)
        for referrer in self.candidates(reader, target, item):
            if (handle, item) in _mentioned(referrer, self.reference):
                yield referrer

    def items(self, target: Resource) -> set[str]:
        """The names of the items inside `target` that a referrer may name."""
        found = kind_info(type(target)).find(target, self.reference.item[1]) if self.reference.item else ()
        return {term(name) for _, name in found}

    def _search(self, handle: str, item: str | None) -> tuple[str, str]:
        return (self.reference.path, handle) if item is None else (item_path(self.reference), item_term(handle, item))


def _mentioned(obj: Resource, reference: Reference) -> Container[object]:
    """Its targets, each with None and with its items. Many are kept while `obj` lives, since each may ask."""
    if (found := _MENTIONED.get(key := (id(obj), reference))) is None:
        found = {(each.value, item) for each in reference.mentions(obj) for item in (None, each.item)}
        if len(found) > _MANY_TARGETS:
            _MENTIONED[key] = found
            weakref.finalize(obj, _MENTIONED.pop, key, None)
    return found


def relations(kinds: Iterable[type[Resource]]) -> list[Relation]:
    """Every reference that `kinds` declare. Raises ValueError for one that cannot work."""
    known = Kinds(kinds)
    return [Relation(kind, each, known.target(kind, each)) for kind in known for each in kind.references]
