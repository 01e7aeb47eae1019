"""The one way in which anything is written."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from admission._core import Pipeline, Review, is_failure
from admission._storage import Reader, Reads, Store, store_failure
from admission.control_plane import _lifecycle as lifecycle
from admission.control_plane._judge import WriteContext, judge
from admission.control_plane._lifecycle import Change
from api_types import Resource
from api_types._internal import Key, describe, key_of
from fault import BadRequest, Conflict, Fault


def write(
    store: Store,
    pipeline: Pipeline,
    namespaces: Collection[str | None],
    propose: Callable[[Reader], Sequence[Change]],
    context: WriteContext,
) -> list[Review[Any]]:
    """Lock, let `propose` read what is stored, admit its changes, and commit them if all are allowed."""
    try:
        with store.transaction(namespaces) as transaction:
            reads = Reads(transaction)
            reviews = judge(pipeline, reads, propose(reads), context)
            if not context.dry_run and all(review.allowed for review in reviews):
                for request in (review.request for review in reviews):
                    if request.old and request.object is None:
                        transaction.delete(request.old)
                    elif request.object is not request.old:
                        transaction.put(request.object)
    except Fault:
        raise
    except Exception as error:
        raise store_failure(error) from error
    return reviews


def set_of_changes(
    reader: Reader, objects: Iterable[Resource], delete: Iterable[Resource], *, trusted: bool
) -> list[Change]:
    """Create or update each of `objects`, and delete each of `delete`. Raises all that stands in the way."""
    changes: dict[Key, Change] = {}
    faults = []
    for obj, deleting in (*((obj, False) for obj in objects), *((obj, True) for obj in delete)):
        try:
            change = _change(reader, obj, deleting, trusted)
            while change.key in changes and not obj.metadata.name:
                change = _change(reader, obj, deleting, trusted)
            if changes.setdefault(change.key, change) is not change:
                raise BadRequest("is in the set twice", code="defined-twice")
        except Fault as fault:
            if is_failure(fault):
                raise
            faults.append(fault.replace(resource=describe(key_of(obj))))
    if faults:
        raise Fault.combine(faults)
    return list(changes.values())


def _change(reader: Reader, obj: Resource, deleting: bool, trusted: bool) -> Change:
    if deleting:
        return lifecycle.deletion(
            lifecycle.existing(reader, key_of(obj)), obj.metadata.resource_version, obj.metadata.uid
        )
    if old := reader.get(*key_of(obj)):
        return lifecycle.update(old, obj, trusted=trusted)
    if obj.metadata.resource_version:
        message = "has been deleted since it was read; to make it anew, leave out its resourceVersion"
        raise Conflict(message, code="stale-version")
    return lifecycle.creation(reader, obj, trusted=trusted)
