"""What the library asks of a store, and how a write reads one."""

from admission._storage._index import Table
from admission._storage._overlay import Overlay
from admission._storage._paging import Page, SortKey, page, scan, sort_key
from admission._storage._protocols import BlobProber, KVProber, Reader, StoreReader
from admission._storage._session import Reads, store_failure
from admission._storage._store import Store, Transaction
from admission._storage._view import ChangeSet, StoreView
from admission._storage._waiting import NO_LOOP, Cancelled, LoopWaiter, Waiter, discard, is_awaitable

__all__ = [
    "NO_LOOP",
    "BlobProber",
    "Cancelled",
    "ChangeSet",
    "KVProber",
    "LoopWaiter",
    "Overlay",
    "Page",
    "Reader",
    "Reads",
    "SortKey",
    "Store",
    "StoreReader",
    "StoreView",
    "Table",
    "Transaction",
    "Waiter",
    "discard",
    "is_awaitable",
    "page",
    "scan",
    "sort_key",
    "store_failure",
]
