"""What a store may offer besides reads, and what is done in its place if it does not."""

import contextlib
import time
from collections.abc import Collection, Iterable, Mapping

from admission._storage._log import ChangeLog, Wake
from admission._storage._protocols import Transaction
from api_types import Resource
from api_types._internal import (
    Key,
    key_of,
    with_metadata,
)
from fault import Fault


def kinds_of(store: object) -> Collection[type[Resource]] | None:
    return getattr(store, "kinds", None)


def locks_values(holder: object) -> bool:
    """Whether a transaction can lock values, or a store says that its transactions can."""
    return hasattr(holder, "lock_values") or getattr(holder, "locks_values", False) is True


def record_rules(store: object, names: Mapping[type[Resource], Collection[str]]) -> None:
    """Tell a store that keeps such a record which rules guard each kind. That is never a reason to stop a program."""
    if hasattr(store, "record_rules"):
        with contextlib.suppress(Fault):
            store.record_rules(names)


def change_log_of(store: object) -> ChangeLog | None:
    return getattr(store, "change_log", None)


def waking(log: ChangeLog, wake: Wake) -> contextlib.AbstractContextManager[object]:
    """Until it is left, a log that can do so calls `wake` after each commit."""
    return log.waking(wake) if hasattr(log, "waking") else contextlib.nullcontext()


def write(transaction: Transaction, writes: Iterable[tuple[Resource, bool]]) -> Mapping[Key, str]:
    """Put each object that is paired with True, and delete the others. The commit fills in the versions."""
    clocked: dict[Key, str] = {}
    versions = transaction.assign_versions() if hasattr(transaction, "assign_versions") else clocked
    for obj, stays in writes:
        if stays and versions is clocked:
            clocked[key_of(obj)] = _version_after(obj.metadata.resource_version)
            obj = with_metadata(obj, resource_version=clocked[key_of(obj)])
        (transaction.put if stays else transaction.delete)(obj)
    return versions


def _version_after(previous: str | None) -> str:
    """From the clock, so that an object that is made again repeats no earlier version."""
    floor = int(previous) + 1 if previous and previous.isdecimal() else 0
    return str(max(floor, time.time_ns() // 1000))
