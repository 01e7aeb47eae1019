"""The one place that asks which reads a store has, and fills in the rest."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from admission._storage._failures import store_failure
from admission._storage._index import ObjectIndex
from admission._storage._overlay import Overlay
from admission._storage._protocols import Labels, Lookup, SortKey, StoreReader
from admission._storage._replay import replayable
from admission._storage._waiting import NO_LOOP, Cancelled, Waiter
from api_types import Resource
from api_types._internal import (
    NO_PROVENANCE,
    Key,
    R,
    Unreadable,
    bare_stub,
    key_of,
    kind_info,
    provenance,
    readable,
    term,
    with_metadata,
)
from fault import Fault, Internal


class Reads:
    """One write's reads of any store. A read that the store lacks is answered from one `list` for each kind.

    A row that does not decode raises Unreadable or, if the reads are `lenient`, comes as a stub.
    """

    def __init__(self, store: StoreReader | None, waiter: Waiter = NO_LOOP, *, lenient: bool = False) -> None:
        self._store = getattr(store, "with_stubs", store) if lenient else store
        self.waiter, self._lenient = waiter, lenient
        self.failure: Fault | None = None
        """Kept here, so that it refuses the write even if a rule catches it or only warns."""
        self.lasting: dict[str, dict[object, Any]] = {}
        """What each rule has worked out about the end state. A later batch that ends in the same one may reuse it."""
        self._answers: dict[Lookup, Any] = {}
        self._listed: dict[tuple[Any, ...], ObjectIndex] = {}
        self._refusals: dict[Key, Fault | None] = {}
        self._why_no_store = "a rule needs the stored objects; build the request with store="

    @staticmethod
    def of(store: StoreReader | None) -> "Reads":
        return store if isinstance(store, Reads) else Reads(store)

    def close(self) -> None:
        self._store, self._answers, self._listed = None, {}, {}
        self._why_no_store = "the transaction has ended, so its store cannot be read; use the control plane"

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        if not self._has("get"):
            return self._index(kind, namespace).get(kind, namespace, name)
        found = self._answer(Lookup("get", kind, namespace, (name,)))
        return None if found is None else next(self._each(kind, (found,)))

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        return self._index(kind, namespace).list(kind, namespace)

    def candidates(self, kind: type[R], namespace: str | None, labels: Labels) -> Iterable[R]:
        """`list`, though it may leave out the objects that lack `labels`."""
        is_filtered = labels and self._has("labelled_page")
        return self.page(kind, namespace, None, 1 << 62, labels) if is_filtered else self.list(kind, namespace)

    def page(
        self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int, labels: Labels = ()
    ) -> Sequence[R]:
        if labels and self._has("labelled_page"):
            return [*self._each(kind, self._ask("labelled_page", kind, namespace, after, limit, labels))]
        if not self._has("page"):
            return self._index(kind, namespace).page(kind, namespace, after, limit)
        return [*self._each(kind, self._ask("page", kind, namespace, after, limit))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        if not self._has("count"):
            return self._index(kind, namespace).count(kind, namespace)
        if isinstance(count := self._answer(Lookup("count", kind, namespace)), int):
            return count
        raise self._failed(TypeError(f"asked for a count, the store gave a {type(count).__name__}"))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        if self._can_answer(lookup := Lookup("referrers", kind, namespace, (path, value))):
            return self._each(kind, self._answer(lookup))
        if "\0" not in path:
            return self._index(kind, namespace).referrers(kind, namespace, path, value)
        # The referrers of an item are among those of the object that holds it.
        of_holder = (kind, namespace, path.partition("\0")[0], value.partition("\0")[0])
        if of_holder not in self._listed:
            self._listed[of_holder] = ObjectIndex(self.referrers(*of_holder))
        return self._listed[of_holder].referrers(kind, namespace, path, value)

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        if self._can_answer(lookup := Lookup("count_referrers", kind, namespace, (path, value))):
            return int(self._answer(lookup))
        return sum(1 for _ in self.referrers(kind, namespace, path, value))

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if self._can_answer(lookup := Lookup("indexed_total", kind, namespace, (path,))):
            return Fraction(self._answer(lookup))
        return self._index(kind, namespace).total(kind, namespace, path)

    def read_ahead(self, lookups: Iterable[Lookup]) -> None:
        """Make these reads together, if the store can. If it cannot, `lookups` is not even iterated."""
        if not self._has("look_up"):
            return
        needed = dict.fromkeys(filter(None, map(self._read_for, lookups)))
        if wanted := [each for each in needed if each not in self._answers]:
            for lookup, answer in self._ask("look_up", wanted).items():
                self._keep(lookup, answer)

    def read_refusals_ahead(self, deleted: Iterable[Resource]) -> None:
        """Ask for the `write_refusal` of these deletes together, if the store can."""
        if self._has("delete_refusals") and (wanted := [obj for obj in deleted if key_of(obj) not in self._refusals]):
            self._refusals.update(zip(map(key_of, wanted), self._ask("delete_refusals", wanted), strict=True))

    def lock_values(self, values: Iterable[str]) -> None:
        """Wait until no other write is taking one of these. A store that cannot do so has locked every namespace."""
        if self._has("lock_values") and (wanted := {*values}):
            self._ask("lock_values", wanted)
            # What was read across namespaces may have changed meanwhile.
            self._answers = {key: each for key, each in self._answers.items() if not _spans_namespaces(*key[1:3])}
            self._listed = {key: each for key, each in self._listed.items() if not _spans_namespaces(*key[:2])}

    def write_refusal(self, old: Resource | None, new: Resource | None) -> Fault | None:
        """Why this process must not make a change, because another one knows more of the stored kinds."""
        if new is None and old is not None and key_of(old) in self._refusals:
            return self._refusals[key_of(old)]
        return self._ask("write_refusal", old, new) if self._has("write_refusal") else None

    def owned_kinds(self, owners: Sequence[Resource], kinds: Collection[type[Resource]]) -> Collection[type[Resource]]:
        """Those of `kinds` that may have dependents of `owners`."""
        return self._ask("owned_kinds", owners) if self._has("owned_kinds") else kinds

    def repaired(self, changes: Iterable[tuple[Resource | None, Resource | None]]) -> "Reads":
        """Strict reads over these lenient ones, given the old and the new object of each change.

        A row that does not decode was never there if it is replaced, and has no spec if it is deleted.
        """
        overlay = _Repaired(self)
        for old, new in changes:
            if old is not None and is_stub(old):
                bare = with_metadata(bare_stub(old), provenance=NO_PROVENANCE)
                overlay.change(key_of(old), old, bare if new is None else None)
        return Reads(overlay, self.waiter)

    def _has(self, method: str) -> bool:
        return hasattr(self._store, method)

    def _can_answer(self, lookup: Lookup) -> bool:
        if not self._has(lookup.method):
            return False
        if lookup.method.endswith("referrers"):
            path = lookup.arguments[0]
            return self._has("indexes_items") if "\0" in path else path in kind_info(lookup.kind).indexed_paths
        return lookup.method != "indexed_total" or lookup.arguments[0] in kind_info(lookup.kind).summed_paths

    def _read_for(self, lookup: Lookup) -> Lookup | None:
        """What the store will be asked. For a path that it has no index of, that is a list."""
        if self._can_answer(lookup):
            return _spelt(lookup)
        is_listed = self._has(lookup.method) and "\0" not in lookup.arguments[0]
        return Lookup("list", lookup.kind, lookup.namespace) if is_listed else None

    def _answer(self, lookup: Lookup) -> Any:
        if lookup not in self._answers:
            self._keep(lookup, self._ask(lookup.method, lookup.kind, lookup.namespace, *lookup.arguments))
        return self._answers[lookup]

    def _keep(self, lookup: Lookup, answer: Any) -> None:
        self._answers[lookup] = replayable(answer) if lookup.method in ("referrers", "list") else answer

    def _index(self, kind: type[R], namespace: str | None) -> ObjectIndex:
        if (kind, namespace) not in self._listed:
            objects = self._answers.get(Lookup("list", kind, namespace))
            objects = self._ask("list", kind, namespace) if objects is None else objects
            self._listed[kind, namespace] = ObjectIndex(self._each(kind, objects))
        return self._listed[kind, namespace]

    def _ask(self, method: str, *arguments: object) -> Any:
        if self.waiter.cancelled:
            raise Cancelled
        try:
            if self._store is None:
                raise Internal(self._why_no_store, code="no-store")
            return self.waiter.wait(getattr(self._store, method)(*arguments))
        except Exception as error:
            if isinstance(error, Unreadable) or (isinstance(error, Internal) and error.code == "unknown-kind"):
                raise  # the store is sound, and the rule may know what to do
            failure = self._failed(error)
        raise failure

    def _each(self, kind: type[R], objects: Iterable[R]) -> Iterator[R]:
        """A store may read lazily, and so fail part of the way."""
        try:
            for obj in objects:
                if not isinstance(obj, kind):
                    raise TypeError(f"asked for {kind.kind} objects, the store gave a {type(obj).__name__}")
                yield obj if self._lenient else readable(obj)
                if self.waiter.cancelled:
                    raise Cancelled
        except Unreadable:
            raise
        except Exception as error:
            failure = self._failed(error)
        else:
            return
        raise failure

    def _failed(self, error: Exception) -> Fault:
        self.failure = store_failure(error)
        return self.failure


class _Repaired(Overlay):
    def __init__(self, lenient: Reads) -> None:
        super().__init__(lenient)
        self.write_refusal, self._lenient = lenient.write_refusal, lenient

    def look_up(self, lookups: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        self._lenient.read_ahead(lookups)
        return {}


def _spans_namespaces(kind: type[Resource], namespace: str | None) -> bool:
    return kind.namespaced and namespace is None


def _spelt(lookup: Lookup) -> Lookup:
    """With its arguments as an index has them."""
    method, kind, namespace, arguments = lookup
    if method.endswith("referrers"):
        return Lookup(method, kind, namespace, (arguments[0], kind_info(kind).term(*arguments)))
    return Lookup(method, kind, namespace, tuple(map(term, arguments)))


def is_stub(obj: Resource | None) -> bool:
    """Whether it stands for a row that does not decode, or for one that is missing."""
    return obj is not None and provenance(obj).unreadable is not None


def as_name(value: Any) -> Any:
    """A name or a namespace as stores hold it, from an integer, a UUID or an enum too."""
    return value if value is None or type(value) is str else term(value)
