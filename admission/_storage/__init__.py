"""What the library asks of a store, and how a write reads one."""

from admission._storage._deadline import deadline_in, having_waited, seconds_until
from admission._storage._index import ObjectIndex, StoredKinds, sort_key
from admission._storage._overlay import Overlay
from admission._storage._paging import Page, read_page, scan
from admission._storage._protocols import (
    IndexedReader,
    SortKey,
    Store,
    StoreReader,
    SupportsCount,
    SupportsGet,
    SupportsKinds,
    SupportsPage,
    SupportsReferrers,
    SupportsTotal,
    Transaction,
    supports,
)
from admission._storage._session import ReadSession, store_failure, used_by_unloaded
from admission._storage._view import StoreView, Timeline, timed_out
from admission._storage._waiting import NO_LOOP, Cancelled, LoopWaiter, Waiter, discard, is_awaitable

__all__ = [
    "NO_LOOP",
    "Cancelled",
    "IndexedReader",
    "LoopWaiter",
    "ObjectIndex",
    "Overlay",
    "Page",
    "ReadSession",
    "SortKey",
    "Store",
    "StoreReader",
    "StoreView",
    "StoredKinds",
    "SupportsCount",
    "SupportsGet",
    "SupportsKinds",
    "SupportsPage",
    "SupportsReferrers",
    "SupportsTotal",
    "Timeline",
    "Transaction",
    "Waiter",
    "deadline_in",
    "discard",
    "having_waited",
    "is_awaitable",
    "read_page",
    "scan",
    "seconds_until",
    "sort_key",
    "store_failure",
    "supports",
    "timed_out",
    "used_by_unloaded",
]
