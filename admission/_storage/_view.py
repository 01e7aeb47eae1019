"""What a rule sees of the store."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from time import perf_counter
from typing import Literal, TypeAlias

from admission._storage._overlay import Overlay, Undone
from admission._storage._protocols import IndexedReader
from admission._storage._session import ReadSession
from api_types import Resource
from api_types._internal import Key, R, term
from fault import Internal, Unavailable

Moment: TypeAlias = Literal["before", "after", "without"]


class Timeline:
    """A store before and after a batch of changes."""

    before: ReadSession
    is_batch = False
    """Whether there is more than one change."""
    across_namespaces = False
    """Whether the rule that is running may read every namespace."""
    deadline: tuple[float, float] | None = None
    """When its time is up, by `perf_counter`, and how many seconds it had."""
    _after: Overlay | None = None

    def changed(self) -> Mapping[Key, tuple[Resource | None, Resource | None]]:
        """The old and the new object of each change."""
        raise NotImplementedError

    def reader(self, moment: Moment, key: Key) -> IndexedReader:
        """The moment "without" has every change made but the one to `key`."""
        if self.deadline and perf_counter() > self.deadline[0]:
            raise timed_out(self.deadline[1])
        if moment == "before" or (moment == "without" and not self.is_batch):
            return self.before
        if self._after is None:
            self._after, self._changed = Overlay(self.before), self.changed()
            for changed, (old, new) in self._changed.items():
                self._after.change(changed, old, new)
        if moment == "after":
            return self._after
        return Undone(self._after, key, *self._changed[key])


def timed_out(seconds: float) -> Unavailable:
    return Unavailable(f"took more than {seconds:g} s, so the write could not be checked", code="admission-timeout")


class StoreView:
    """The store as a rule sees it, available as `request.store`.

    It shows the store as it will be after the batch, except that the object being checked still has its old value. A
    namespaced write may read only its own namespace and the cluster-scoped kinds, because its lock covers nothing else.
    A rule that sets `across_namespaces` may read everything.
    """

    __slots__ = ("_key", "_moment", "_timeline")

    def __init__(self, timeline: Timeline, key: Key, moment: Moment = "without") -> None:
        self._timeline, self._key, self._moment = timeline, key, moment

    @property
    def before(self) -> "StoreView":
        """The store as it was before any change of the batch."""
        return StoreView(self._timeline, self._key, "before")

    @property
    def after(self) -> "StoreView":
        """The store after every change of the batch, including this one. A mutator sees them as they were sent."""
        return StoreView(self._timeline, self._key, "after")

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        """Return the object, or None if it does not exist."""
        return self._timeline.reader(self._moment, self._key).get(kind, self._scope(kind, namespace), name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        """Return the objects of `kind` in `namespace`, or in all namespaces if that is None, in no particular order."""
        return [*self._timeline.reader(self._moment, self._key).list(kind, self._scope(kind, namespace))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        """How many objects `list` would give."""
        return self._timeline.reader(self._moment, self._key).count(kind, self._scope(kind, namespace))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: object) -> Iterator[R]:
        """Return the objects of `kind` that have `value` at `path`. References and `indexes` make this fast."""
        return iter(
            self._timeline.reader(self._moment, self._key).referrers(
                kind, self._scope(kind, namespace), path, term(value)
            )
        )

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        """Return the exact sum of the numbers and quantities at `path`. It is fast for a path in `indexes`."""
        return self._timeline.reader(self._moment, self._key).total(kind, self._scope(kind, namespace), path)

    def _scope(self, kind: type[Resource], namespace: str | None) -> str | None:
        if not kind.namespaced:
            return None
        if self._key[1] not in (None, namespace) and not self._timeline.across_namespaces:
            message = (
                f"read {kind.kind} objects outside the request's namespace; to do that safely, set across_namespaces"
            )
            raise Internal(message, code="cross-namespace-read")
        return namespace
