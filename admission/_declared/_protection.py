from collections.abc import Iterable, Iterator

from admission._core import Change, Operation, Request, StoreView, Validating
from admission._declared._relation import Relation
from admission._storage import Lookup
from api_types import GVK, Resource
from api_types._internal import Unreadable, describe, key_of, same_kind
from fault import Conflict, Fault
from fault._wording import quote, some

_MOST_COUNTED = 50  # so that refusing a delete costs the same however many objects are in its way


class DeletionProtection(Validating):
    """What is referenced through `relations` cannot be deleted, nor can an update drop a referenced item of it."""

    operations = (Operation.DELETE, Operation.UPDATE)
    needs_only_metadata = True

    def __init__(self, name: str, relations: Iterable[Relation]) -> None:
        self.relations = [each for each in relations if each.reference.protects]
        self.name, self.kinds = name, tuple(dict.fromkeys(each.target for each in self.relations))

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        return any(
            operation is Operation.DELETE or (operation is Operation.UPDATE and each.reference.item)
            for each in self.relations
            if each.target.gvk._replace(version=gvk.version) == gvk
        )

    def lookups(self, change: Change) -> Iterator[Lookup]:
        _, old, new = change
        for relation in self.relations:
            if old is not None and same_kind(relation.target, type(old)):
                for item in [None] if new is None else relation.items(old) - relation.items(new):
                    yield from relation.referrer_lookups(old, item)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        old, others = request.old, request.store
        assert old is not None
        relations = [each for each in self.relations if same_kind(each.target, type(old))]
        if request.operation is Operation.DELETE:
            if blockers := _few(obj for each in relations for obj in each.referrers(others, old)):
                message = f"{describe(key_of(old))} is still used by {blockers}; change or delete those first"
                yield Conflict(message, code="still-referenced")
            return
        for relation in relations:
            yield from _dropped_items(relation, others, old, request.object)


def _dropped_items(relation: Relation, others: StoreView, old: Resource, new: Resource) -> Iterator[Fault]:
    if not relation.reference.item or not (dropped := relation.items(old) - relation.items(new)):
        return
    noun, path = relation.reference.item
    for item in sorted(dropped):
        if users := _few(relation.referrers(others, old, item)):
            message = f"{noun} {quote(item)} is still used by {users}; keep it, or change those first"
            yield Conflict(message, code="still-referenced", field=path.partition("[]")[0])


def _few(blockers: Iterable[Resource]) -> str:
    names, complete = set(), True
    try:
        for obj in blockers:
            names.add(describe(key_of(obj)))
            if not (complete := len(names) <= _MOST_COUNTED):
                break
    except Unreadable as fault:
        names.add(f"{describe(key_of(fault.stub))} (which is unreadable)")
    return some(sorted(names), complete=complete)
