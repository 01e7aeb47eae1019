"""Everything that the library asks of a store. Only `list`, `put`, `delete` and `transaction` are required."""

from collections.abc import Awaitable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, Protocol, TypeAlias, TypeGuard, TypeVar

from api_types import Resource
from api_types._internal import R, once
from fault import Fault

T = TypeVar("T")

SortKey: TypeAlias = tuple[str, str]
"""An object's place in a listing: its namespace, or "" if it has none, and its name."""


class StoreReader(Protocol):
    """Read access to stored objects. `SupportsGet`, `SupportsCount` and `SupportsReferrers` add indexed reads."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R] | Awaitable[Iterable[R]]:
        """Return the objects of `kind` in `namespace`. If that is None, return every object of the kind."""


class Transaction(Protocol):
    """An open transaction. Its reads see its own writes, and it may have the indexed reads of a `StoreReader`."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def put(self, obj: Resource, /) -> None:
        """Insert the object, or replace the stored one."""

    def delete(self, obj: Resource, /) -> None: ...


class Store(Protocol):
    """The storage that a control plane writes to. Reads outside a transaction see what is committed."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def transaction(self, namespaces: Collection[str | None], /) -> AbstractContextManager[Transaction]:
        """Take the locks and open a transaction, which commits when the block ends and rolls back if it raises.

        Locking one namespace blocks the other writers of that namespace. Locking several, or None for the cluster
        scope, blocks all other writers.
        """


class SupportsGet(Protocol):
    """A store that can read one object without listing them all."""

    def get(self, kind: type[R], namespace: str | None, name: str, /) -> R | Awaitable[R | None] | None:
        """Return the object, or None if it does not exist."""


class SupportsCount(Protocol):
    """A store that can count objects without listing them."""

    def count(self, kind: type[R], namespace: str | None, /) -> int | Awaitable[int]:
        """How many objects `list` would give."""


class SupportsReferrers(Protocol):
    """A store that has an index of references and of the paths in `indexes`."""

    def referrers(
        self, kind: type[R], namespace: str | None, path: str, value: str, /
    ) -> Iterable[R] | Awaitable[Iterable[R]]:
        """Return the objects from `list` whose `index_terms` include this path and value."""


class SupportsTotal(Protocol):
    """A store that keeps running totals."""

    def indexed_total(self, kind: type[R], namespace: str | None, path: str, /) -> Fraction | Awaitable[Fraction]:
        """Return the sum of `api_types.total_at(obj, path)` over the objects from `list`. The path is in `indexes`."""


class SupportsPage(Protocol):
    """A store that can read one page of a list."""

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int, /) -> Iterable[R]:
        """Return up to `limit` objects in order of `(namespace or "", name)`, starting just past `after` if given."""


class SupportsKinds(Protocol):
    """A store that knows which kinds it holds."""

    @property
    def kinds(self) -> Collection[type[Resource]]:
        """The store's kinds. A control plane checks its rules against them at start-up."""


class SupportsVersions(Protocol):
    """A transaction that assigns the `resourceVersion` of the objects that it writes."""

    def assign_versions(self) -> Mapping[tuple[type[Resource], str | None, str], str]:
        """From now on, use the number of each change as the version of the object that is put.

        After the commit, the result maps each object's kind, namespace and name to its version.
        """


class SupportsExpecting(Protocol):
    def expect(self, objects: Sequence[Resource], /) -> None:
        """These are about to be checked, so a transaction may read ahead."""


class SupportsObjection(Protocol):
    def objection(self, old: Resource | None, new: Resource | None, /) -> Fault | None:
        """Why this process must not make a change, because another one knows more of the stored kinds."""


class SupportsStubs(Protocol):
    @property
    def with_stubs(self) -> Any:
        """The same reads, which give a stub for a row that does not decode, where the plain ones raise."""


class SupportsItemIndex(Protocol):
    def item_referrers(self, kind: type[R], namespace: str | None, path: str, value: str, /) -> Iterable[R]:
        """`referrers`, for one of the kind's item paths."""


class SupportsOwnedKinds(Protocol):
    def owned_kinds(self, owner: Resource, /) -> Collection[type[Resource]]:
        """The kinds that may have dependents of `owner`, which saves asking each kind."""


class IndexedReader(Protocol):
    """A reader that has every indexed read, with nothing left to wait for."""

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None: ...
    def list(self, kind: type[R], namespace: str | None) -> Iterable[R]: ...
    def count(self, kind: type[R], namespace: str | None) -> int: ...
    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterable[R]: ...
    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction: ...


def supports(store: object, protocol: type[T]) -> TypeGuard[T]:
    """Whether `store` has an optional protocol. Unlike `isinstance`, it is quick and sees through `__getattr__`."""
    return hasattr(store, _member(protocol))


@once
def _member(protocol: type) -> str:
    return next(name for name in vars(protocol) if not name.startswith("_"))
