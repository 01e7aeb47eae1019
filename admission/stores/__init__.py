"""The stores that come with the library."""

from collections.abc import Iterable

from admission.stores._base import BuiltinStore
from admission.stores._memory import MemoryStore
from api_types import Resource

__all__ = ["open_store"]


def open_store(url: str, kinds: Iterable[type[Resource]], *, lock_timeout: float = 10.0) -> BuiltinStore:
    """Open `memory:` for `kinds`. A write that waits longer than `lock_timeout` seconds is Unavailable."""
    if url == "memory:":
        return MemoryStore(kinds, lock_timeout)
    raise ValueError("a store's URL must be memory:")
