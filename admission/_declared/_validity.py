import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from admission._core import Batch, Change, Request, StoreView, Validating, read_ahead
from admission._declared._relation import Relation
from admission._storage import Lookup
from api_types import Reference, Resource
from api_types._internal import (
    Graph,
    Key,
    Mention,
    Unreadable,
    describe,
    key_of,
    kind_info,
    render,
    same_kind,
    spell_cycle,
)
from fault import Fault, Invalid
from fault._wording import printable, quote


class ReferenceValidity(Validating):
    """The targets of one kind's `relations` exist, and lead to no cycle. A cycle may pass through any of `declared`."""

    def __init__(self, name: str, relations: Sequence[Relation], declared: Sequence[Relation]) -> None:
        self.name, self.kinds, self.relations = name, (relations[0].source,), relations
        self.acyclic = [each for each in declared if each.reference.acyclic]

    def lookups(self, change: Change) -> Iterator[Lookup]:
        if change.new is not None:
            for relation in self.relations:
                yield from relation.target_lookups(change.new)

    def mentions(self, reference: Reference, request: Request[Resource]) -> Iterable[Mention]:
        """Those to check."""
        return reference.mentions(request.object)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        obj, old, others = request.object, request.old, request.store
        # An audit checks a stored object as a create. One that is being deleted may be what its target waits for.
        may_be_waited_for = old is None and obj.metadata.deletion_timestamp is not None
        new_edges = []
        for relation in self.relations:
            reference = relation.reference
            before = set() if old is None else {each.value for each in reference.mentions(old)}
            found: dict[str, tuple[Resource | None, set[str]]] = {}
            for mention in self.mentions(reference, request):
                if mention.value not in found:
                    target = relation.resolve(others, obj, mention.value)
                    found[mention.value] = target, set() if target is None else relation.items(target)
                target, items = found[mention.value]
                if not reference.may_dangle and (fault := _absence(relation, obj, mention, target, items)):
                    yield fault
                elif target is obj:
                    yield from [_cycle(mention, [key_of(obj)] * 2)] if reference.acyclic else ()
                elif target is None or mention.value in before:
                    continue
                elif target.metadata.deletion_timestamp and not (may_be_waited_for or reference.may_dangle):
                    message = f"{describe(key_of(target))} is being deleted, and takes no new references"
                    yield Invalid(message, code="being-deleted", field=render(mention.path))
                elif reference.acyclic:
                    new_edges.append((mention, target))
        # A new cycle needs a new edge out of this object, an edge out of its target, and some edge into this object.
        if any(self._has_edges(target) for _, target in new_edges) and self._is_referenced(request):
            yield from self._cycles(request, new_edges)

    def _is_referenced(self, request: Request[Resource]) -> bool:
        """Few writes get this far. Once one of a batch does, the referrers of all are read together."""
        obj, others = request.object, request.store
        request.batch.once((self, "referrers"), lambda: read_ahead(others, self._referrer_lookups(request.batch)))
        for each in self.acyclic:
            if same_kind(each.target, type(obj)) and next(each.candidates(others, obj), None) is not None:
                return True
        return False

    def _referrer_lookups(self, batch: Batch) -> Iterator[Lookup]:
        for change in batch.changes:
            if change.new is not None and self._has_edges(change.new):
                for relation in self.acyclic:
                    yield from relation.referrer_lookups(change.new)

    def _cycles(self, request: Request[Resource], edges: list[tuple[Mention, Resource]]) -> Iterator[Fault]:
        own, batch = key_of(request.object), request.batch
        graph, may_return = batch.once((self, "graph", request.namespace), lambda: self._graph(request))
        for mention, target in edges:
            if may_return(key_of(target)) and (component := graph.component(own)) == graph.component(key_of(target)):
                # One report for each component: in a batch, every object on a cycle would tell of the same one.
                if batch.once((self, component), lambda: own) == own:
                    yield _cycle(mention, graph.cycle(own, key_of(target)))
                return

    def _graph(self, request: Request[Resource]) -> tuple[Graph[Key], Callable[[Key], bool]]:
        """The end state, this object included: others may name it before it is created.

        It leaves out what cannot lead back to the batch, and comes with the test for that.
        """
        end, reached = request.store.after, {key_of(request.object): request.object}
        members = request.batch.once((self, "members"), lambda: _by_namespace(request.batch))[request.namespace]
        is_entered = functools.cache(lambda: self._is_entered(request.store.before, members))

        def may_return(key: Key) -> bool:
            return key in members or is_entered()

        def successors(key: Key) -> Iterator[Key]:
            node = reached.pop(key) if key in reached else end.get(*key)  # in a batch, a walk may start at any member
            assert node is not None
            for relation in self.acyclic:
                for mention in relation.reference.mentions(node) if same_kind(relation.source, key[0]) else ():
                    target = relation.resolve(end, node, mention.value)
                    if target is not None and may_return(found := key_of(target)):
                        reached[found] = target
                        yield found

        return Graph(successors, request.batch.once((self, request.namespace), dict, lasting=True)), may_return

    def _is_entered(self, stored: StoreView, members: Mapping[Key, Resource | None]) -> bool:
        """Whether an object outside the batch references a member that could be on a cycle."""
        holders = (
            holder
            for obj in members.values()
            if obj is not None and self._has_edges(obj)
            for each in self.acyclic
            if same_kind(each.target, type(obj))
            for holder in each.candidates(stored, obj)
        )
        try:
            return any(key_of(holder) not in members for holder in holders)
        except Unreadable:
            return True

    def _has_edges(self, obj: Resource) -> bool:
        return any(same_kind(each.source, type(obj)) and each.reference.mentions(obj) for each in self.acyclic)


def _by_namespace(batch: Batch) -> Mapping[str | None, Mapping[Key, Resource | None]]:
    members = defaultdict[str | None, dict[Key, Resource | None]](dict)
    for change in batch.changes:
        members[change.key[1]][change.key] = change.new
    return members


def _absence(
    relation: Relation, obj: Resource, mention: Mention, target: Resource | None, items: set[str]
) -> Fault | None:
    kind = relation.target.kind
    if target is None:
        named = f"with uid {quote(mention.value)}" if relation.reference.by_uid else quote(mention.value)
        place = f" in namespace {quote(obj.metadata.namespace)}" if relation.target.namespaced else ""
        message = f"there is no {kind} {named}{place}; create it, or name one that exists"
        return Invalid(message, code="reference-not-found", field=render(mention.path))
    if mention.item is not None and mention.item not in items:
        message = f"{kind} {quote(target.metadata.name)} has no {quote(mention.item)}; add it there first"
        return Invalid(message, code="item-not-found", field=render(mention.path[:-1]))
    return None


def _cycle(mention: Mention, keys: list[Key]) -> Fault:
    mixed = len({kind for kind, _, _ in keys}) > 1
    names = [f"{kind.kind} " * mixed + kind_info(kind).spell_name(name) for kind, _, name in keys]
    path = spell_cycle([*map(printable, names)])
    return Invalid(f"makes a cycle: {path}; remove one of these", code="reference-cycle", field=render(mention.path))
