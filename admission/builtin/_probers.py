"""How the bundled rules look into data that no lock of the control plane covers."""

from collections.abc import Awaitable
from typing import Protocol


class KVProber(Protocol):
    """Looks into the key-value data."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any key starts with `prefix`."""


class BlobProber(Protocol):
    """Looks into the object storage."""

    def has_any(self, prefix: str, /) -> bool | Awaitable[bool]:
        """Whether any object's name starts with `prefix`."""
