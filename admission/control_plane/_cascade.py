"""What else a batch deletes, and which objects lose an owner."""

from collections import deque
from collections.abc import Sequence

from admission._core import Change, Operation
from admission._storage import ReadSession
from admission.control_plane._ties import Ties
from api_types import Resource
from api_types._internal import Key, key_of, readable, with_metadata


def cascade(ties: Ties, reads: ReadSession, asked: Sequence[Change], orphan: bool) -> Sequence[Change]:
    """The changes that follow from `asked`, nearest first. Objects that the batch itself writes are left to its rules.

    With `orphan`, the dependents of the objects in `asked` only lose their owner.
    """
    waiting = deque(each.old for each in asked if each.old and each.new is None)
    if not waiting:
        return ()
    given, following = {each.key for each in asked}, dict[Key, Change]()

    def is_decided(obj: Resource) -> bool:
        return (key := key_of(obj)) in given or (key in following and following[key].new is None)

    def delete(obj: Resource) -> None:
        following.pop(key_of(obj), None)
        following[key_of(obj)] = Change(Operation.DELETE, obj, None)
        waiting.append(obj)

    while waiting:
        if (gone := waiting.popleft()).metadata.deletion_timestamp:
            continue  # its cascade has been made
        for referrer in ties.referrers(reads, gone, cascading=True):
            if not is_decided(referrer):
                delete(referrer)
        for dependent in (each for each in ties.dependents(reads, gone) if not is_decided(each)):
            latest = following[key].new if (key := key_of(dependent)) in following else None
            left = tuple(e for e in (latest or dependent).metadata.owner_references if e.uid != gone.metadata.uid)
            if left or (orphan and key_of(gone) in given):
                edited = with_metadata(readable(dependent), owner_references=left)
                following[key] = Change(Operation.UPDATE, dependent, edited)
            else:
                delete(dependent)
    return [*following.values()]
