"""Reading a store in order to replace or delete the rows that do not decode."""

from collections.abc import Iterator, Sequence

from admission._core import Change, Operation
from admission._storage import Overlay, ReadSession, StoreReader, StrictReads, SupportsStubs, supports
from api_types import Resource
from api_types._internal import NO_PROVENANCE, bare_stub, provenance, with_metadata


def lenient_reads(store: StoreReader) -> ReadSession:
    return ReadSession(store.with_stubs if supports(store, SupportsStubs) else store)


def without_stubs(store: StoreReader, changes: Sequence[Change]) -> tuple[ReadSession, Sequence[Change]]:
    """The reads and the changes for rules, to which a replaced row was never there and a deleted one has no spec."""
    if not any(_is_stub(each.old) for each in changes):
        return ReadSession(store), changes
    repaired = _Repaired(lenient_reads(store))
    return ReadSession(repaired), [*repaired.hide(changes)]


class _Repaired(StrictReads):
    def __init__(self, lenient: ReadSession) -> None:
        self.with_stubs, self.objection = Overlay(lenient), lenient.objection

    def hide(self, changes: Sequence[Change]) -> Iterator[Change]:
        for each in changes:
            if each.old is None or not _is_stub(each.old):
                yield each
            elif each.new:
                self.with_stubs.change(each.key, each.old, None)
                yield Change(Operation.CREATE, None, each.new)
            else:
                self.with_stubs.change(each.key, each.old, with_metadata(bare_stub(each.old), provenance=NO_PROVENANCE))
                yield each._replace(old=bare_stub(each.old))


def _is_stub(obj: Resource | None) -> bool:
    return obj is not None and provenance(obj).unreadable is not None
