"""What the library asks of a store, and how a write reads one."""

from admission._storage._abilities import change_log_of, kinds_of, locks_values, record_rules, waking, write
from admission._storage._contention import Turns
from admission._storage._context import setting
from admission._storage._deadline import deadline_in, having_waited, seconds_until
from admission._storage._failures import failing_as_store, lock_timed_out, lost_lock, store_failure
from admission._storage._forks import after_fork, fork_guard
from admission._storage._index import ObjectIndex, StoredKinds, sort_key
from admission._storage._log import (
    LOG_SIZE,
    READ_BYTES,
    ChangeLog,
    Event,
    EventType,
    MemoryLog,
    Place,
    Wake,
    Wakers,
    event_type,
    first_version,
    initial_events,
    log_bytes,
    out_of_reach,
    place_of,
    shared,
    size_of,
    version_of,
)
from admission._storage._overlay import Overlay, Undone
from admission._storage._paging import Page, namespaces_in, read_page, scan
from admission._storage._protocols import IndexedReader, Labels, Lookup, SortKey, Store, StoreReader, Transaction
from admission._storage._reads import Reads, as_name, is_stub
from admission._storage._sharing import combines, note_committed_read, noticing_committed_reads
from admission._storage._waiting import (
    NO_LOOP,
    Cancelled,
    LoopWaiter,
    Waiter,
    discard,
    finish_together,
    is_awaitable,
    on_thread,
    start,
)
