"""An allowed batch, as puts and deletes."""

import time
from collections.abc import Mapping, Sequence

from admission._core import Change
from admission._storage import SupportsVersions, Transaction, supports
from admission.control_plane._finalizing import Finalizing
from api_types import Resource
from api_types._internal import Key, with_metadata


class Outcome:
    """The first `asked` of `changes` are the caller's own, and the rest follow from them."""

    def __init__(self, changes: Sequence[Change], asked: int, finalizing: Finalizing) -> None:
        self._changes = [each._replace(new=each.new or finalizing.kept.get(each.key)) for each in changes]
        self._asked, self._released = asked, finalizing.released
        self._versions: Mapping[Key, str] = {}

    def store(self, transaction: Transaction) -> None:
        """Dependents go first, so that neither a watcher nor a foreign key meets one without its target."""
        clocked: dict[Key, str] | None = None
        if supports(transaction, SupportsVersions):
            self._versions = transaction.assign_versions()
        else:
            self._versions = clocked = {}
        for each in (*reversed(self._changes[self._asked :]), *self._changes[: self._asked]):
            if each.new is None and each.old:
                transaction.delete(each.old)
            elif each.new and each.new is not each.old and each.key not in self._released:
                if clocked is not None:
                    clocked[each.key] = _version_after(each.old)
                transaction.put(self._versioned(each) or each.new)
        for obj in self._released.values():
            transaction.delete(obj)

    def results(self) -> Sequence[Resource | None]:
        """The object of each change. Once the transaction has been committed, it has its new version."""
        return [self._versioned(each) for each in self._changes]

    def _versioned(self, change: Change) -> Resource | None:
        version = self._versions.get(change.key)
        return with_metadata(change.new, resource_version=version) if version and change.new else change.new


def _version_after(old: Resource | None) -> str:
    """For a store that gives none. From the clock, so that an object that is made again repeats no earlier version."""
    previous = old.metadata.resource_version if old else None
    floor = int(previous) + 1 if previous and previous.isdecimal() else 0
    return str(max(floor, time.time_ns() // 1000))
