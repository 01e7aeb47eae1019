"""The locks of a write on PostgreSQL, for the bundled store and for hosts with tables of their own."""

import hashlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from admission._storage import deadline_in, failing_as_store, seconds_until
from fault import Internal

_MOST_VALUES, _MOST_NAMESPACES = 48, 32  # by default the server has room for 64 locks a connection
_SAVED = "admission.saved_lock_timeout"
_PREPARE = (
    "SELECT current_setting('transaction_isolation')"
    f" WHERE set_config('{_SAVED}', current_setting('lock_timeout'), true) IS NOT NULL"
)
_ELAPSED = "1000 * EXTRACT(EPOCH FROM clock_timestamp() - statement_timestamp())"


class Lock(NamedTuple):
    """An advisory lock, until the transaction ends."""

    key: int
    shared: bool = False

    @property
    def function(self) -> str:
        return "advisory_xact_lock_shared" if self.shared else "advisory_xact_lock"


def lock_postgres(scalar: Callable[[str], object], namespaces: Collection[str | None], timeout: float = 10.0) -> None:
    """Take the locks for a write to `namespaces`, until the open transaction ends. Call it before any read.

    `scalar` must run one statement, which has no parameters, and return the first column of its row. Waiting longer
    than `timeout` seconds in total, or a deadlock, raises Unavailable. Autocommit, or any isolation level other than
    READ COMMITTED, raises Internal.
    """
    take_locks(scalar, namespace_locks(namespaces), timeout)


async def lock_postgres_async(
    scalar: Callable[[str], Awaitable[object]], namespaces: Collection[str | None], timeout: float = 10.0
) -> None:
    """`lock_postgres` for an async driver."""
    locks = namespace_locks(namespaces)
    with failing_as_store():
        _require_read_committed(await scalar(_PREPARE))
        _require_transaction(await scalar(_host_statement(locks, timeout)))


def take_locks(scalar: Callable[[str], object], locks: Sequence[Lock], timeout: float) -> None:
    """`lock_postgres` for any locks. It takes two statements, and leaves the host's `lock_timeout` as it was."""
    with failing_as_store():
        _require_read_committed(scalar(_PREPARE))
        _require_transaction(scalar(_host_statement(locks, timeout)))


def _host_statement(locks: Sequence[Lock], timeout: float) -> str:
    """A local setting that is gone by this statement shows that there is no transaction."""
    saved = f"NULLIF(current_setting('{_SAVED}', true), '')"
    return _in_order([saved, *_waits(locks, deadline_in(timeout)), f"set_config('lock_timeout', {saved}, true)"])


def _require_read_committed(isolation: object) -> None:
    if isolation not in ("read committed", "read uncommitted"):
        message = "the locks need READ COMMITTED: a snapshot from before the wait misses the write that it waited for"
        raise Internal(message, code="unsafe-transaction")


def _require_transaction(locked: object) -> None:
    if not locked:
        raise Internal("the locks need an open transaction, and autocommit would drop them", code="unsafe-transaction")


def scope(namespaces: Collection[str | None]) -> str | None:
    """The one namespace to lock, or None for the cluster. A lock for each of thousands would exhaust the server."""
    if isinstance(namespaces, str):
        raise Internal("expected a list of namespaces, not one string", code="unsafe-transaction")
    distinct = set(namespaces)
    return distinct.pop() if len(distinct) == 1 else None


def namespace_locks(namespaces: Collection[str | None]) -> list[Lock]:
    return separate_locks([scope(namespaces)])


def separate_locks(namespaces: Collection[str | None]) -> list[Lock]:
    """One for each namespace, if they are few. The cluster's lock always comes first, so there is no deadlock."""
    distinct = set(namespaces)
    if None in distinct or not 0 < len(distinct) <= _MOST_NAMESPACES:
        return [Lock(_key("cluster"))]
    return [Lock(_key("cluster"), shared=True), *sorted(Lock(_key(f"namespace/{each}")) for each in distinct)]


def value_locks(values: Collection[str]) -> list[Lock]:
    """To take after the namespace is locked. Their order rules out a deadlock."""
    if len(values) > _MOST_VALUES:
        return [Lock(_key("values"))]
    return [Lock(_key("values"), shared=True), *sorted(Lock(_key(f"value/{each}")) for each in values)]


def trying_statement(locks: Sequence[Lock]) -> tuple[str, list[int]]:
    """With its parameters. It takes the locks without waiting, and answers whether it got them all."""
    return "SELECT " + " AND ".join(f"pg_try_{each.function}(?)" for each in locks), [each.key for each in locks]


def waiting_statement(locks: Sequence[Lock], deadline: float | None = None) -> str:
    """It takes the locks in order. With a `deadline`, it sets `lock_timeout` for the rest of the transaction."""
    return _in_order(_waits(locks, deadline))


def _waits(locks: Sequence[Lock], deadline: float | None) -> list[str]:
    """PostgreSQL times every lock on its own, so each gets the time that is left."""
    calls = [f"pg_{each.function}({each.key})" for each in locks]
    if deadline is None:
        return calls
    left = f"CAST(GREATEST(1, {milliseconds(seconds_until(deadline))} - {_ELAPSED}) AS BIGINT)"
    return [step for call in calls for step in (f"set_config('lock_timeout', CAST({left} AS TEXT), true)", call)]


def _in_order(steps: Sequence[str]) -> str:
    """Only CASE promises an order. It stops at the first step that is NULL, and answers whether there was none."""
    return f"SELECT CASE {' '.join(f'WHEN {step} IS NULL THEN false' for step in steps)} ELSE true END"


def milliseconds(timeout: float) -> int:
    return max(1, round(timeout * 1000))  # 0 would mean no limit


def _key(name: str) -> int:
    """Replicas of different releases must agree on these numbers."""
    return int.from_bytes(hashlib.sha256(f"admission/{name}".encode(errors="surrogatepass")).digest()[:8]) >> 1
