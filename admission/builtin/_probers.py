"""How the bundled rules look into data that no lock of the control plane covers."""

from collections.abc import Awaitable
from typing import Protocol


class KVProber(Protocol):
    """Tells the bundled rules whether a key-value store still holds keys."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any key starts with `prefix`."""


class BlobProber(Protocol):
    """Tells the bundled rules whether a bucket still holds objects."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any object's name starts with `prefix`."""
