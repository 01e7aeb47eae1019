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
    """The stored objects. `SupportsGet`, `SupportsCount` and `SupportsReferrers` add indexed reads."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R] | Awaitable[Iterable[R]]:
        """The objects of `kind` in `namespace`. None means all of them, in every namespace or in none."""


class Transaction(Protocol):
    """Sees its own writes. It may have the same indexed reads as a `StoreReader`."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def put(self, obj: Resource, /) -> None:
        """Insert or replace."""

    def delete(self, obj: Resource, /) -> None: ...


class Store(Protocol):
    """What a control plane writes to. Reads outside a transaction see what is committed."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def transaction(self, namespaces: Collection[str | None], /) -> AbstractContextManager[Transaction]:
        """Take the locks, then commit on leaving, or roll back if an exception leaves.

        One namespace excludes other writers of it. None, which is the cluster scope, or several exclude all others.
        """


class SupportsGet(Protocol):
    def get(self, kind: type[R], namespace: str | None, name: str, /) -> R | Awaitable[R | None] | None:
        """The object, or None."""


class SupportsCount(Protocol):
    def count(self, kind: type[R], namespace: str | None, /) -> int | Awaitable[int]:
        """How many objects `list` would give."""


class SupportsReferrers(Protocol):
    def referrers(
        self, kind: type[R], namespace: str | None, path: str, value: str, /
    ) -> Iterable[R] | Awaitable[Iterable[R]]:
        """The objects that `list` would give for which `index_terms` has this path and value."""


class SupportsTotal(Protocol):
    def indexed_total(self, kind: type[R], namespace: str | None, path: str, /) -> Fraction | Awaitable[Fraction]:
        """The sum of `api_types.total_at(obj, path)` over what `list` would give. The path is one of `indexes`."""


class SupportsPage(Protocol):
    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int, /) -> Iterable[R]:
        """At most `limit` objects in order of `(namespace or "", name)`, from just past `after` or from the start."""


class SupportsKinds(Protocol):
    @property
    def kinds(self) -> Collection[type[Resource]]:
        """The kinds that it holds, so that a control plane can check its rules against them at start-up."""


class SupportsVersions(Protocol):
    """A transaction that gives out the `resourceVersion`s."""

    def assign_versions(self) -> Mapping[tuple[type[Resource], str | None, str], str]:
        """Give each object that is put from now on the number of its change as its version.

        After the commit, the result has that version under the object's kind, namespace and name.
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
