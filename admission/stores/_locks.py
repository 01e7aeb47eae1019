"""The locks of a write on PostgreSQL, for the built-in store and for hosts with tables of their own."""

import hashlib
from collections.abc import Awaitable, Callable, Collection, Generator, Iterator

from admission._storage import deadline_in, seconds_until, store_failure
from admission.stores._base import lock_timed_out
from fault import Fault, Internal, Unavailable

_LOCK_NOT_AVAILABLE = "55P03"
_MOST_VALUES = 48  # by default the server has room for 64 locks a connection
_SAVED = "admission.saved_lock_timeout"


def lock_postgres(scalar: Callable[[str], object], namespaces: Collection[str | None], timeout: float = 10.0) -> None:
    """Take the locks for a write to `namespaces`, until the open transaction ends. Call it before any read.

    `scalar` must run one statement, which has no parameters, and return the first column of its row. Waiting longer
    than `timeout` seconds in total raises Unavailable. Autocommit, or any isolation level other than READ COMMITTED,
    raises Internal.
    """
    steps, answer = _steps(namespaces, timeout), None
    try:
        while statement := steps.send(answer):
            answer = scalar(statement)
    except Exception as error:
        raise _explain(error) from error


async def lock_postgres_async(
    scalar: Callable[[str], Awaitable[object]], namespaces: Collection[str | None], timeout: float = 10.0
) -> None:
    """`lock_postgres` for an async driver."""
    steps, answer = _steps(namespaces, timeout), None
    try:
        while statement := steps.send(answer):
            answer = await scalar(statement)
    except Exception as error:
        raise _explain(error) from error


def _steps(namespaces: Collection[str | None], timeout: float) -> Generator[str | None, object, None]:
    yield f"SELECT set_config('{_SAVED}', current_setting('lock_timeout'), true)"
    # A local setting that is gone by the next statement shows that there is no transaction.
    isolation = yield (
        f"SELECT CASE WHEN current_setting('{_SAVED}', true) <> '' THEN current_setting('transaction_isolation') END"
    )
    if isolation is None:
        raise Internal("the locks need an open transaction, and autocommit would drop them", code="unsafe-transaction")
    if isolation not in ("read committed", "read uncommitted"):
        message = "the locks need READ COMMITTED: a snapshot from before the wait misses the write that it waited for"
        raise Internal(message, code="unsafe-transaction")
    for statement in waiting_statements(namespaces, deadline_in(timeout)):  # noqa: UP028 (it is sent no answers)
        yield statement
    yield f"SELECT set_config('lock_timeout', current_setting('{_SAVED}'), true)"
    yield None


def _explain(error: Exception) -> Fault:
    if isinstance(error, Internal | Unavailable):
        return error.replace()
    driver_error = getattr(error, "orig", error)  # as SQLAlchemy wraps it
    if _LOCK_NOT_AVAILABLE in (getattr(driver_error, "sqlstate", None), getattr(driver_error, "pgcode", None)):
        return lock_timed_out()
    return store_failure(error)


def scope(namespaces: Collection[str | None]) -> str | None:
    """The one namespace to lock, or None for the cluster. A lock for each of thousands would exhaust the server."""
    if isinstance(namespaces, str):
        raise Internal("expected a list of namespaces, not one string", code="unsafe-transaction")
    distinct = set(namespaces)
    return distinct.pop() if len(distinct) == 1 else None


def waiting_statements(namespaces: Collection[str | None], deadline: float) -> Iterator[str]:
    """Run each before taking the next: PostgreSQL times every lock on its own, so each gets the time that is left."""
    for function, key in _locks(namespaces):
        yield f"SELECT set_config('lock_timeout', '{milliseconds(seconds_until(deadline))}', true)"
        yield f"SELECT pg_{function}({key})"


def trying_statement(namespaces: Collection[str | None]) -> tuple[str, list[int]]:
    """With its parameters. It takes the locks without waiting, and answers whether it got them all."""
    locks = _locks(namespaces)
    return "SELECT " + " AND ".join(f"pg_try_{function}(?)" for function, _ in locks), [key for _, key in locks]


def value_locks(values: Collection[str]) -> list[str]:
    """The statements that lock `values`, to run after the namespace is locked. Their order rules out a deadlock."""
    if len(values) > _MOST_VALUES:
        return [f"SELECT pg_advisory_xact_lock({_key('values')})"]
    keys = ", ".join(map(str, sorted(_key(f"value/{each}") for each in values)))
    return [
        f"SELECT pg_advisory_xact_lock_shared({_key('values')})",
        f"SELECT count(pg_advisory_xact_lock(key)) FROM unnest(ARRAY[{keys}]::bigint[]) AS key",
    ]


def _locks(namespaces: Collection[str | None]) -> list[tuple[str, int]]:
    """The cluster's lock always comes first, so there is no deadlock."""
    if (namespace := scope(namespaces)) is None:
        return [("advisory_xact_lock", _key("cluster"))]
    return [("advisory_xact_lock_shared", _key("cluster")), ("advisory_xact_lock", _key(f"namespace/{namespace}"))]


def milliseconds(timeout: float) -> int:
    return max(1, round(timeout * 1000))  # 0 would mean no limit


def _key(name: str) -> int:
    """Replicas of different releases must agree on these numbers."""
    return int.from_bytes(hashlib.sha256(f"admission/{name}".encode(errors="surrogatepass")).digest()[:8]) >> 1
