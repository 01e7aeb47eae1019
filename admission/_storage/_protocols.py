"""Everything that the library asks of a store. Only `list`, `put`, `delete` and `transaction` are required."""

from collections.abc import Awaitable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from api_types import Resource
from api_types._internal import R

SortKey: TypeAlias = tuple[str, str]
"""An object's place in a listing: its namespace, or "" if it has none, and its name."""

Labels: TypeAlias = Sequence[tuple[str, Sequence[str]]]
"""The labels that an object must have, each with the values that it may have."""


class StoreReader(Protocol):
    """Read access to stored objects. Any method may be async.

    `list` is enough. A store is faster with any of these, whose first two arguments are also a kind and a namespace:

    - `get(kind, namespace, name)` returns the object, or None.
    - `count(kind, namespace)` returns how many objects `list` would give.
    - `referrers(kind, namespace, path, value)` returns those whose `index_terms` include this path and value.
    - `count_referrers(kind, namespace, path, value)` returns how many of those there are.
    - `indexed_total(kind, namespace, path)` returns the sum of their `total_at`, for a path in `indexes`.

    With `look_up(lookups)` it answers many of those together. It returns a mapping from each `Lookup` to what that
    method would return, and may leave any out.
    """

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R] | Awaitable[Iterable[R]]:
        """Return the objects of `kind` in `namespace`. If that is None, return every object of the kind."""


class Transaction(Protocol):
    """An open transaction. Its reads see its own writes, and it may have the optional reads of a `StoreReader`.

    If its store has a change log, it also has `assign_versions()`. From that call on, the number of each change is the
    version of the object that is put. The call returns a mapping, which after the commit holds each such version under
    the object's kind, namespace and name.
    """

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def put(self, obj: Resource, /) -> None:
        """Insert the object, or replace the stored one."""

    def delete(self, obj: Resource, /) -> None: ...


class Store(Protocol):
    """The storage that a control plane writes to. Reads outside a transaction see what is committed.

    It may have the optional reads of a `StoreReader`, and these:

    - `page(kind, namespace, after, limit)` returns up to `limit` objects in order of `(namespace or "", name)`,
      starting just past the pair `after` unless that is None.
    - `kinds` lists the kinds that it holds.
    - `change_log` is a `ChangeLog`, which lets it be watched.
    """

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def transaction(self, namespaces: Collection[str | None], /) -> AbstractContextManager[Transaction]:
        """Take the locks and open a transaction, which commits when the block ends and rolls back if it raises.

        Locking one namespace blocks the other writers of that namespace. Locking several, or None for the cluster
        scope, blocks all other writers.
        """


class Lookup(NamedTuple):
    """One read of a store, as data: `getattr(store, method)(kind, namespace, *arguments)`."""

    method: Literal["get", "list", "count", "referrers", "count_referrers", "indexed_total"]
    kind: type[Resource]
    namespace: str | None
    arguments: tuple[Any, ...] = ()
    """A rule may give any value. A store gets it as text."""


class IndexedReader(Protocol):
    """A reader that has every read, with nothing left to wait for."""

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None: ...
    def list(self, kind: type[R], namespace: str | None) -> Iterable[R]: ...
    def count(self, kind: type[R], namespace: str | None) -> int: ...
    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterable[R]: ...
    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int: ...
    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction: ...
