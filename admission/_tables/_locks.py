"""The locks of one batch."""

import sqlite3
from collections.abc import Collection, Sequence

from admission import _storage
from admission._tables._journal import Journal
from admission._tables._schema import Database, Table, cannot_check
from admission.stores import Lock, separate_locks, take_locks, value_locks
from fault import Unavailable

_TIMEOUT = 10.0  # seconds, as for the bundled stores
_MOST_HELD = 256


class Locks:
    """On PostgreSQL they are those of the bundled store. SQLite has one writer at a time."""

    def __init__(self, database: Database, journal: Journal) -> None:
        self._database, self._journal = database, journal
        self.forget()

    def forget(self) -> None:
        """A rollback to a savepoint may have released them."""
        self._has_begun, self._held = False, set[Lock]()

    def begin(self, table: Table) -> None:
        if not self._has_begun:
            self._database.begin(table)
            self._has_begun = True

    def take(self, scopes: Collection[str | None]) -> None:
        if scopes and self._database.is_postgres:
            self._take(separate_locks(scopes), separate_locks([None]))

    def take_values(self, values: Collection[str]) -> None:
        if self._database.is_postgres:
            locks = value_locks(values)
            self._take(locks, [locks[0]._replace(shared=False)])

    def _take(self, locks: Sequence[Lock], widest: Sequence[Lock]) -> None:
        """The server has room for only so many locks, so a transaction with too many takes the one that covers all."""
        if len(self._journal.locks) > _MOST_HELD and not self._journal.locks.issuperset(locks):
            locks = widest
        if self._held.issuperset(widest) or not (locks := [each for each in locks if each not in self._held]):
            return
        attempts = " ".join(f"WHEN NOT pg_try_{each.function}({each.key}) THEN 'busy'" for each in locks)
        is_stale = "current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted')"
        answer = self._database.scalar(f"SELECT CASE WHEN {is_stale} THEN 'stale' {attempts} END")
        if answer == "stale":
            way_out = "use READ COMMITTED, since an older snapshot misses the write that this one waited for"
            raise cannot_check("a write under REPEATABLE READ or SERIALIZABLE", way_out)
        if answer == "busy":
            take_locks(self._database.scalar, locks, _TIMEOUT)
        self._held.update(locks)
        self._journal.locks.update(locks)


def lost_lock(error: BaseException) -> Unavailable | None:
    """The fault for a driver's error, if that is a deadlock or a lock timeout of either database."""
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return _storage.lock_timed_out()
    return _storage.lost_lock(error)
