"""The memory, SQLite and PostgreSQL stores, and the protocols and locks for writing your own."""

from collections.abc import Iterable

from admission._storage import LOG_SIZE, ChangeLog
from admission.stores._base import BuiltinStore, Migrated
from admission.stores._format import MIGRATIONS as MIGRATIONS, POSTGRES as POSTGRES, upgrade as upgrade
from admission.stores._locks import (
    Lock as Lock,
    lock_postgres,
    lock_postgres_async,
    separate_locks as separate_locks,
    take_locks as take_locks,
    value_locks as value_locks,
)
from admission.stores._memory import MemoryStore
from api_types import Resource

__all__ = [
    "BuiltinStore",
    "ChangeLog",
    "Migrated",
    "lock_postgres",
    "lock_postgres_async",
    "open_store",
]


def open_store(
    url: str,
    kinds: Iterable[type[Resource]],
    *,
    lock_timeout: float = 10.0,
    read_only: bool = False,
    log_size: int = LOG_SIZE,
    migrating: bool = False,
) -> BuiltinStore:
    """Open `memory:`, `sqlite:///relative.db`, `sqlite:////absolute.db` or `postgresql://...` for `kinds`.

    The store is created, migrated and indexed as needed, unless it is `read_only`. A write that waits longer than
    `lock_timeout` seconds raises Unavailable. A watch can resume from any of the last `log_size` changes. A bad URL
    raises ValueError, and a store that cannot be used raises a Fault.

    If the classes have changed in a way that `migrate` must accept, it raises `needs-migration`. With `migrating` the
    store opens all the same, and refuses writes until you have called its `migrate`.
    """
    if url == "memory:":
        return MemoryStore(kinds, lock_timeout, read_only, log_size)
    if url.startswith("sqlite:///"):
        from admission.stores._sqlite import SqliteStore

        return SqliteStore(url.removeprefix("sqlite:///"), kinds, lock_timeout, read_only, log_size, migrating)
    if url.startswith(("postgresql://", "postgres://")):
        try:
            from admission.stores._postgres import PostgresStore
        except ImportError as error:
            raise ValueError("PostgreSQL needs the postgres extra: pip install '.[postgres]'") from error
        return PostgresStore(url, kinds, lock_timeout, read_only, log_size, migrating)
    raise ValueError("a store's URL must be memory:, sqlite:///PATH or postgresql://..., with no +driver")
