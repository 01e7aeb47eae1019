"""What a caller asks for, as changes to what is stored. The fields that the server owns are set here."""

import os
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import TypeAlias

import attrs

from admission._core import Change, Operation, is_failure, placeholder
from admission._storage import Lookup, Reads, is_stub, sort_key
from api_types import Resource
from api_types._internal import (
    Key,
    Unreadable,
    describe,
    keep_unshown,
    key_of,
    provenance,
    readable_status,
    with_metadata,
    with_status,
)
from fault import BadRequest, Conflict, Fault, Invalid, NotFound

Reach: TypeAlias = set[tuple[type[Resource], Operation, str | None]]
"""Each kind, operation and namespace that some changes may have, which decides the lock."""

_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so no words
_SUFFIX_LENGTH = 5
_LONGEST_NAME = 63


@attrs.frozen
class Edit:
    """One thing that a caller asks for."""

    operation: Operation | None
    """None creates or updates, whichever fits."""
    key: Key
    object: Resource | None = None
    patch: Callable[[Resource], Resource] | None = None
    """Makes the object from the stored one."""
    matches: Callable[[Resource], bool] | None = None
    """Makes a delete of every such object in the key's kind and namespace."""
    resource_version: str | None = None
    uid: str | None = None


@attrs.frozen
class Edits:
    """All that one write asks for."""

    edits: Sequence[Edit]
    is_batch: bool = False
    """Whether a fault must say which object it is about."""
    trusted: bool = False
    """Whether its objects keep their uid and their status."""
    force: bool = False
    """Whether it may replace or delete a row that does not decode."""
    orphan: bool = False
    """Whether the dependents of what it deletes stay."""
    _created: dict[int, Resource] = attrs.field(factory=dict, init=False)

    def reach(self) -> Reach:
        either = (Operation.CREATE, Operation.UPDATE, *([Operation.UPDATE_STATUS] if self.trusted else ()))
        return {
            (edit.key[0], operation, edit.key[1])
            for edit in self.edits
            for operation in (either if edit.operation is None else [edit.operation])
        }

    def lookups(self) -> Iterator[Lookup]:
        return (Lookup("get", *edit.key[:2], edit.key[2:]) for edit in self.edits if edit.key[2])

    def changes(self, reads: Reads) -> list[Change]:
        """Raises all that stands in the way, such as a name that is taken."""
        changes, faults = dict[Key, Change](), []
        for place, edit in enumerate(self.edits):
            try:
                if edit.matches:
                    stored = sorted(filter(edit.matches, reads.list(*edit.key[:2])), key=sort_key)
                    changes |= {key_of(old): Change(Operation.DELETE, old, None) for old in stored}
                elif (
                    changes.setdefault((change := self._change(reads, edit, place, changes)).key, change) is not change
                ):
                    raise BadRequest("is in the batch twice", code="defined-twice")
            except Fault as fault:
                if is_failure(fault) or not self.is_batch:
                    raise
                faults.append(fault.replace(resource=describe(edit.key)))
        if faults:
            raise Fault.combine(faults)
        return [*changes.values()]

    def attempts(self, reads: Reads) -> Iterator[Change]:
        """What was tried, for the gates to see when `changes` raises."""
        for edit in self.edits:
            try:
                stored = reads.get(*edit.key) if edit.key[2] else None
            except Unreadable:
                stored = placeholder(edit.key)
            if edit.operation is Operation.CREATE or (edit.operation is None and stored is None):
                yield Change(Operation.CREATE, None, edit.object)
                continue
            old = placeholder(edit.key) if stored is None else stored
            new = None if edit.operation is Operation.DELETE else old if edit.object is None else edit.object
            yield Change(edit.operation or Operation.UPDATE, old, new)

    def _change(self, reads: Reads, edit: Edit, place: int, taken: Collection[Key]) -> Change:
        obj, old = edit.object, reads.get(*edit.key) if edit.key[2] else None
        if obj is not None and old is None and edit.operation in (None, Operation.CREATE):
            if edit.operation is None and obj.metadata.resource_version:
                message = "has been deleted since it was read; to make it anew, leave out its resourceVersion"
                raise Conflict(message, code="stale-version")
            return Change(Operation.CREATE, None, self._creation(reads, obj, place, taken))
        if old is None:
            raise NotFound(f"{describe(edit.key)} does not exist")
        if edit.operation is Operation.CREATE:
            leaving = ", and is being deleted" if old.metadata.deletion_timestamp else ""
            raise Conflict(f"{describe(edit.key)} already exists{leaving}", code="already-exists")
        obj = edit.patch(old) if edit.patch else obj
        _require(old, edit.resource_version if obj is None else obj.metadata.resource_version, edit.uid)
        if obj is None:
            return Change(Operation.DELETE, old, None)
        if edit.operation is Operation.UPDATE_STATUS:
            return Change(Operation.UPDATE_STATUS, old, _with_status_of(obj, old))
        return Change(Operation.UPDATE, old, _replacement(old, obj, self.trusted))

    def _creation(self, reads: Reads, obj: Resource, place: int, taken: Collection[Key]) -> Resource:
        """The same uid, time and generated name each time that it is asked: a remote rule has seen those."""
        new = self._created.get(place)
        while new is None or (not obj.metadata.name and (key_of(new) in taken or reads.get(*key_of(new)) is not None)):
            new = self._created[place] = with_metadata(
                obj if self.trusted else with_status(obj, None),
                name=obj.metadata.name or generated_name(obj.metadata.generate_name or ""),
                uid=(self.trusted and obj.metadata.uid) or str(uuid.uuid4()),
                resource_version=None,
                generation=1,
                creation_timestamp=datetime.now(UTC).replace(microsecond=0),
                deletion_timestamp=None,
            )
        return new


def generated_name(prefix: str) -> str:
    suffix = "".join(_SUFFIX_LETTERS[byte % len(_SUFFIX_LETTERS)] for byte in os.urandom(_SUFFIX_LENGTH))
    return prefix[: _LONGEST_NAME - _SUFFIX_LENGTH] + suffix


def _replacement(old: Resource, obj: Resource, trusted: bool) -> Resource:
    """A trusted object replaces the status, the finalizers and the owners only where it has some."""
    stored, sent = old.metadata, obj.metadata
    if sent.deletion_timestamp and not (stored.deletion_timestamp or trusted):
        raise Invalid("is set by deleting the object", code="immutable", field="metadata.deletionTimestamp")
    obj, status = (obj, readable_status(old)) if is_stub(old) else (keep_unshown(old, obj), old.status)
    return with_metadata(
        obj if trusted and obj.status is not None else with_status(obj, status),
        finalizers=sent.finalizers or (stored.finalizers if trusted else ()),
        owner_references=sent.owner_references or (stored.owner_references if trusted else ()),
        uid=stored.uid,
        resource_version=stored.resource_version,
        generation=(stored.generation or 1) + is_stub(old),
        creation_timestamp=stored.creation_timestamp,
        deletion_timestamp=stored.deletion_timestamp,
    )


def _with_status_of(obj: Resource, old: Resource) -> Resource:
    new = with_status(old, obj.status)
    if provenance(obj).version:  # so that errors are spelt as the caller spells them
        return keep_unshown(old, with_metadata(new, provenance=provenance(obj)))
    return new


def _require(old: Resource, resource_version: str | None, uid: str | None) -> None:
    if resource_version and resource_version != old.metadata.resource_version:
        message = f"{describe(key_of(old))} has changed since it was read; read it again and retry"
        raise Conflict(message, code="stale-version", field="metadata.resourceVersion")
    if uid and uid != old.metadata.uid:
        message = f"{describe(key_of(old))} is another object than the one that was read"
        raise Conflict(message, code="stale-version", field="metadata.uid")
