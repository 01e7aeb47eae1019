"""What the library asks of a store, and how a write reads one."""

from admission._storage._deadline import deadline_in, having_waited, seconds_until
from admission._storage._index import ObjectIndex, StoredKinds, sort_key
from admission._storage._log import (
    LOG_SIZE,
    ChangeLog,
    Event,
    MemoryLog,
    SupportsChangeLog,
    SupportsWaking,
    Wake,
    Wakers,
    bounded,
    event_type,
    first_version,
    too_old,
    version_of,
)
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
    SupportsStubs,
    SupportsTotal,
    SupportsVersions,
    Transaction,
    supports,
)
from admission._storage._session import ReadSession, failing_as_store, store_failure
from admission._storage._strict import StrictReads
from admission._storage._threads import start
from admission._storage._view import Moment, StoreView, Timeline, timed_out
from admission._storage._waiting import NO_LOOP, Cancelled, LoopWaiter, Waiter, discard, is_awaitable
from admission._storage._warning import WiringWarning

__all__ = [
    "LOG_SIZE",
    "NO_LOOP",
    "Cancelled",
    "ChangeLog",
    "Event",
    "IndexedReader",
    "LoopWaiter",
    "MemoryLog",
    "Moment",
    "ObjectIndex",
    "Overlay",
    "Page",
    "ReadSession",
    "SortKey",
    "Store",
    "StoreReader",
    "StoreView",
    "StoredKinds",
    "StrictReads",
    "SupportsChangeLog",
    "SupportsCount",
    "SupportsGet",
    "SupportsKinds",
    "SupportsPage",
    "SupportsReferrers",
    "SupportsStubs",
    "SupportsTotal",
    "SupportsVersions",
    "SupportsWaking",
    "Timeline",
    "Transaction",
    "Waiter",
    "Wake",
    "Wakers",
    "WiringWarning",
    "bounded",
    "deadline_in",
    "discard",
    "event_type",
    "failing_as_store",
    "first_version",
    "having_waited",
    "is_awaitable",
    "read_page",
    "scan",
    "seconds_until",
    "sort_key",
    "start",
    "store_failure",
    "supports",
    "timed_out",
    "too_old",
    "version_of",
]
