"""What a host plugs in. Each is as narrow as it can be, so that a few lines over any database will do."""

from collections.abc import Awaitable, Iterable
from typing import Protocol

from api_types._internal import R


class StoreReader(Protocol):
    """The stored objects. For indexed reads, a store may also have any method of `StoreView`."""

    def list(self, kind: type[R], namespace: str | None, /) -> Iterable[R] | Awaitable[Iterable[R]]:
        """The objects of `kind` in `namespace`. None means all of them, in every namespace or in none."""


class KVProber(Protocol):
    """Looks into the key-value data, which no lock of the control plane covers."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any key starts with `prefix`."""


class BlobProber(Protocol):
    """Looks into the object storage, which no lock of the control plane covers."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any object's name starts with `prefix`."""


class Reader(Protocol):
    """All four reads, with nothing left to wait for."""

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None: ...
    def list(self, kind: type[R], namespace: str | None) -> Iterable[R]: ...
    def count(self, kind: type[R], namespace: str | None) -> int: ...
    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterable[R]: ...
