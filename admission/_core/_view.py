"""What a rule sees of the store."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from time import perf_counter
from typing import Literal

import attrs

from admission._storage import IndexedReader, Lookup, Overlay, Reads, Undone, as_name
from api_types import Resource
from api_types._internal import Key, R, kind_info
from fault import Internal, Unavailable


class Timeline:
    """A store before and after a batch. `changes` has the old and the new object of each change."""

    def __init__(self, before: Reads, changes: Mapping[Key, tuple[Resource | None, Resource | None]]) -> None:
        self.before, self._changes = before, changes
        self.kinds = {kind for kind, _, _ in changes}
        """Those of the batch, and those that its rules have read so far."""
        self._after: Overlay | None = None

    @property
    def after(self) -> Overlay:
        if self._after is None:
            self._after = Overlay(self.before)
            for key, (old, new) in self._changes.items():
                self._after.change(key, old, new)
        return self._after

    def without(self, key: Key) -> IndexedReader:
        """With every change made but the one to `key`."""
        return self.before if len(self._changes) == 1 else Undone(self.after, key, *self._changes[key])


@attrs.define(eq=False, repr=False)
class StoreView:
    """The store as a rule sees it, available as `request.store`.

    Rules see the store as it will be after the batch, except that the object being checked still has its old value. A
    namespaced write may read only its own namespace and the cluster-scoped kinds, because its lock covers nothing else.
    A rule that sets `across_namespaces` may read everything. An integer name or namespace is read as its digits.
    """

    _timeline: Timeline | None
    """None for a remote rule."""
    _key: Key
    _moment: Literal["before", "after", "without"] = "without"
    _across_namespaces: bool = False
    _deadline: tuple[float, float] | None = None
    """When the rule's time is up, by `perf_counter`, and how many seconds it had."""

    @property
    def before(self) -> "StoreView":
        """The store as it was before any change of the batch."""
        return StoreView(self._timeline, self._key, "before", self._across_namespaces, self._deadline)

    @property
    def after(self) -> "StoreView":
        """The store after every change of the batch, including this one. A mutator sees them as they were sent."""
        return StoreView(self._timeline, self._key, "after", self._across_namespaces, self._deadline)

    def get(self, kind: type[R], namespace: str | int | None, name: object) -> R | None:
        """Return the object, or None if it does not exist."""
        return self._reader(kind).get(kind, self._scope(kind, namespace), kind_info(kind).name_from(name))

    def list(self, kind: type[R], namespace: str | int | None) -> Sequence[R]:
        """Return the objects of `kind` in `namespace`, or in all namespaces if that is None, in no particular order."""
        return [*self._reader(kind).list(kind, self._scope(kind, namespace))]

    def count(self, kind: type[R], namespace: str | int | None) -> int:
        """How many objects `list` would give."""
        return self._reader(kind).count(kind, self._scope(kind, namespace))

    def referrers(self, kind: type[R], namespace: str | int | None, path: str, value: object) -> Iterator[R]:
        """Return the objects of `kind` that have `value` at `path`. References and `indexes` make this fast.

        They are read as you iterate. Like a list, the result is false if there are none.
        """
        term = kind_info(kind).term(path, value)
        return _Found(self._reader(kind).referrers(kind, self._scope(kind, namespace), path, term))

    def count_referrers(self, kind: type[R], namespace: str | int | None, path: str, value: object) -> int:
        """How many objects `referrers` would give."""
        term = kind_info(kind).term(path, value)
        return self._reader(kind).count_referrers(kind, self._scope(kind, namespace), path, term)

    def total(self, kind: type[R], namespace: str | int | None, path: str) -> Fraction:
        """Return the exact sum of the numbers and quantities at `path`. It is fast for a path in `indexes`."""
        return self._reader(kind).total(kind, self._scope(kind, namespace), path)

    def _reader(self, kind: type[Resource]) -> IndexedReader:
        if self._timeline is None:  # it holds no lock, so whatever it read could be false by the time of the write
            raise Internal("a remote rule has no store; read it in a rule that is not remote", code="no-store")
        if self._deadline and perf_counter() > self._deadline[0]:
            raise timed_out(self._deadline[1])
        self._timeline.kinds.add(kind)
        if self._moment == "without":
            return self._timeline.without(self._key)
        return self._timeline.before if self._moment == "before" else self._timeline.after

    def _scope(self, kind: type[Resource], namespace: str | int | None) -> str | None:
        if not kind.namespaced:
            return None
        if namespace is self._key[1]:
            return namespace
        scope: str | None = as_name(namespace)
        if self._key[1] not in (None, scope) and not self._across_namespaces:
            message = (
                f"read {kind.kind} objects outside the request's namespace; to do that safely, set across_namespaces"
            )
            raise Internal(message, code="cross-namespace-read")
        return scope


class _Found(Iterator[R]):
    """A plain iterator is always true, so `if not store.referrers(...)` would never refuse anything."""

    def __init__(self, objects: Iterable[R]) -> None:
        self._rest, self._has_some = iter(objects), False

    def __next__(self) -> R:
        obj, self._has_some = next(self._rest), True
        return obj

    def __bool__(self) -> bool:
        if not self._has_some and (first := next(self, None)) is not None:
            self._rest = itertools.chain([first], self._rest)
        return self._has_some


def read_ahead(view: StoreView, lookups: Iterable[Lookup]) -> None:
    """Make together the reads that a rule has only now found that it needs."""
    if timeline := view._timeline:  # noqa: SLF001
        timeline.before.read_ahead(lookups)


def timed_out(seconds: float) -> Unavailable:
    return Unavailable(f"took more than {seconds:g} s, so the write could not be checked", code="admission-timeout")
