"""What a rule sees of the store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from admission._storage._overlay import Overlay
from admission._storage._protocols import Reader
from admission._storage._session import Reads
from api_types import Resource
from api_types._internal import Key, LabelSelector, R, term
from fault import Internal

T = TypeVar("T")


class Member(NamedTuple):
    rank: int
    old: Resource | None
    new: Resource | None


class ChangeSet:
    """The changes that are judged together. It has no members when a request stands alone."""

    def __init__(self, reads: Reads, changes: Iterable[tuple[Key, Resource | None, Resource | None]] = ()) -> None:
        self.reads = reads
        self.members: dict[Key, Member] = {}
        self.others: Reader = reads
        """The end state of every object but the asking request's own, which may show either way."""
        self.selectors: dict[str, LabelSelector] = {}
        """Of the admissions that a rollout limits to some labels, by name."""
        self._shared: dict[object, Any] = {}
        if changes:
            self.others = end = Overlay(reads)
            for rank, (key, old, new) in enumerate(changes):
                self.members[key] = Member(rank, old, new)
                end.change(key, old, new)

    def can_blame(self, admission: str, member: Member) -> bool:
        """A rule that blames the later objects must count the exempt ones first, or order would change the verdict."""
        selector = self.selectors.get(admission)
        return not selector or any(obj and selector.matches(obj.metadata.labels) for obj in (member.old, member.new))

    def shared(self, name: object, compute: Callable[[], T]) -> T:
        """Work on the end state that is done once for the whole set, which is what keeps a set linear."""
        if name not in self._shared:
            self._shared[name] = compute()
        value: T = self._shared[name]
        return value


class StoreView:
    """`request.store`: the stored objects, without the request's own change. In a set, the other changes are made.

    A namespaced write may read its own namespace and the cluster-scoped kinds. Its lock covers nothing else.
    """

    __slots__ = ("_before", "_key", "_set")

    def __init__(self, changes: ChangeSet, key: Key) -> None:
        self._set, self._key = changes, key
        self._before: Reader | None = None

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        """The object, or None."""
        return self._reader().get(kind, self._scope(kind, namespace), name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        """The objects of `kind` in `namespace`, or with None all of them, in no particular order."""
        return [*self._reader().list(kind, self._scope(kind, namespace))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        """How many objects `list` would give."""
        return self._reader().count(kind, self._scope(kind, namespace))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: object) -> Iterator[R]:
        """The objects of `kind` that hold `value` at `path`. It is indexed for a kind's references and `indexes`."""
        return iter(self._reader().referrers(kind, self._scope(kind, namespace), path, term(value)))

    def _reader(self) -> Reader:
        if self._before is None:
            self._before = self._set.others
            if own := self._set.members.get(self._key):
                self._before = undone = Overlay(self._set.others)
                undone.change(self._key, own.new, own.old)
        return self._before

    def _scope(self, kind: type[Resource], namespace: str | None) -> str | None:
        if not kind.namespaced:
            return None
        if self._key[1] not in (None, namespace):
            message = f"read {kind.kind} objects outside the request's namespace, which would race with their writers"
            raise Internal(message, code="cross-namespace-read")
        return namespace
