"""What lets several writes share a transaction of a bundled SQL store."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from admission._storage._context import setting

_committed_reads = ContextVar[list[object] | None]("committed_reads", default=None)


def combines(store: object) -> bool:
    """A wrapper around such a store does not, since its own `transaction` must see each write."""
    return getattr(type(store), "combines_writes", False) is True


@contextlib.contextmanager
def noticing_committed_reads(noticed: list[object]) -> Iterator[None]:
    """Meanwhile, each read that this context makes outside a transaction adds to `noticed`."""
    with setting(_committed_reads, noticed):
        yield


def note_committed_read() -> None:
    if (noticed := _committed_reads.get()) is not None:
        noticed.append(True)
