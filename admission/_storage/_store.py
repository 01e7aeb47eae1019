"""What a control plane needs of a store. It is little, because versions, defaults and checks are the plane's work."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from api_types import Resource
from api_types._internal import R


class Transaction(Protocol):
    """Sees its own writes. It may also have `get`, `count` and `referrers`, as any StoreReader may."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def put(self, obj: Resource, /) -> None:
        """Insert or replace."""

    def delete(self, obj: Resource, /) -> None: ...


class Store(Protocol):
    """Reads outside a transaction see what is committed.

    For paging without reading everything, a store may have `page(kind, namespace, after, limit)`: at most `limit`
    objects in order of `(namespace or "", name)`, from just past the pair `after`, or from the start if that is None.
    """

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R]: ...

    def transaction(self, namespaces: Collection[str | None], /) -> AbstractContextManager[Transaction]:
        """Take the locks, then commit on leaving, or roll back if an exception leaves.

        One namespace excludes other writers of it. None, which is the cluster scope, or several exclude all others.
        """
