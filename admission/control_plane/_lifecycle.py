"""What each kind of write makes of the caller's object, given the stored one. The server-owned fields are set here."""

import os
from datetime import UTC, datetime

from admission._core import Change, Operation
from admission._storage import IndexedReader
from api_types import Resource
from api_types._internal import (
    Key,
    describe,
    keep_unshown,
    key_of,
    new_uuid,
    provenance,
    readable_status,
    with_metadata,
    with_status,
)
from fault import Conflict, Invalid, NotFound

_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so no words
_SUFFIX_LENGTH = 5
_LONGEST_NAME = 63


def existing(reader: IndexedReader, key: Key) -> Resource:
    if (old := reader.get(*key)) is None:
        raise NotFound(f"{describe(key)} does not exist")
    return old


def creation(reader: IndexedReader, obj: Resource, *, trusted: bool = False) -> Change:
    """A trusted object keeps its uid and its status."""
    kind, namespace, name = key_of(obj)
    if name and (namesake := reader.get(kind, namespace, name)):
        leaving = ", and is being deleted" if namesake.metadata.deletion_timestamp else ""
        raise Conflict(f"{describe(key_of(obj))} already exists{leaving}", code="already-exists")
    while not name or (not obj.metadata.name and reader.get(kind, namespace, name)):
        name = generated_name(obj.metadata.generate_name or "")
    new = with_metadata(
        obj if trusted else with_status(obj, None),
        name=name,
        uid=(trusted and obj.metadata.uid) or new_uuid(),
        resource_version=None,
        generation=1,
        creation_timestamp=datetime.now(UTC).replace(microsecond=0),
        deletion_timestamp=None,
    )
    return Change(Operation.CREATE, None, new)


def generated_name(prefix: str) -> str:
    suffix = "".join(_SUFFIX_LETTERS[byte % len(_SUFFIX_LETTERS)] for byte in os.urandom(_SUFFIX_LENGTH))
    return prefix[: _LONGEST_NAME - _SUFFIX_LENGTH] + suffix


def update(old: Resource, obj: Resource, uid: str | None = None, *, trusted: bool = False) -> Change:
    """A trusted object replaces the status, the finalizers and the owners only where it has some."""
    _require(old, obj.metadata.resource_version, uid)
    stored, sent = old.metadata, obj.metadata
    if sent.deletion_timestamp and not (stored.deletion_timestamp or trusted):
        raise Invalid("is set by deleting the object", code="immutable", field="metadata.deletionTimestamp")
    if provenance(old).unreadable:
        status = readable_status(old)
    else:
        obj, status = keep_unshown(old, obj), old.status
    new = with_metadata(
        obj if trusted and obj.status is not None else with_status(obj, status),
        finalizers=sent.finalizers or (stored.finalizers if trusted else ()),
        owner_references=sent.owner_references or (stored.owner_references if trusted else ()),
        uid=stored.uid,
        resource_version=stored.resource_version,
        generation=(stored.generation or 1) + bool(provenance(old).unreadable),
        creation_timestamp=stored.creation_timestamp,
        deletion_timestamp=stored.deletion_timestamp,
    )
    return Change(Operation.UPDATE, old, new)


def status_update(old: Resource, obj: Resource, uid: str | None = None) -> Change:
    _require(old, obj.metadata.resource_version, uid)
    new = with_status(old, obj.status)
    if provenance(obj).version:  # so that errors are spelt as the caller spells them
        new = keep_unshown(old, with_metadata(new, provenance=provenance(obj)))
    return Change(Operation.UPDATE_STATUS, old, new)


def deletion(old: Resource, resource_version: str | None = None, uid: str | None = None) -> Change:
    _require(old, resource_version, uid)
    return Change(Operation.DELETE, old, None)


def _require(old: Resource, resource_version: str | None, uid: str | None = None) -> None:
    if resource_version and resource_version != old.metadata.resource_version:
        message = f"{describe(key_of(old))} has changed since it was read; read it again and retry"
        raise Conflict(message, code="stale-version", field="metadata.resourceVersion")
    if uid and uid != old.metadata.uid:
        message = f"{describe(key_of(old))} is another object than the one that was read"
        raise Conflict(message, code="stale-version", field="metadata.uid")
