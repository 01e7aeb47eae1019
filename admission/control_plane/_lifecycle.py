"""What each kind of write makes of the caller's object, given the stored one. The server-owned fields are set here."""

import os
import time
import uuid
from datetime import UTC, datetime

from admission._core import Change, Operation
from admission._storage import IndexedReader
from api_types import Resource
from api_types._internal import Key, describe, key_of, with_metadata, with_status
from fault import Conflict, NotFound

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
    if name and reader.get(kind, namespace, name):
        raise Conflict(f"{describe(key_of(obj))} already exists", code="already-exists")
    while not name or (not obj.metadata.name and reader.get(kind, namespace, name)):
        name = generated_name(obj.metadata.generate_name or "")
    new = with_metadata(
        obj if trusted else with_status(obj, None),
        name=name,
        uid=(trusted and obj.metadata.uid) or str(uuid.uuid4()),
        resource_version=None,
        generation=1,
        creation_timestamp=datetime.now(UTC).replace(microsecond=0),
    )
    return Change(Operation.CREATE, None, new)


def generated_name(prefix: str) -> str:
    suffix = "".join(_SUFFIX_LETTERS[byte % len(_SUFFIX_LETTERS)] for byte in os.urandom(_SUFFIX_LENGTH))
    return prefix[: _LONGEST_NAME - _SUFFIX_LENGTH] + suffix


def update(old: Resource, obj: Resource, *, trusted: bool = False) -> Change:
    """A trusted object replaces the status, if it has one."""
    _require(old, obj.metadata.resource_version)
    stored = old.metadata
    new = with_metadata(
        obj if trusted and obj.status is not None else with_status(obj, old.status),
        uid=stored.uid,
        resource_version=stored.resource_version,
        generation=stored.generation or 1,
        creation_timestamp=stored.creation_timestamp,
    )
    return Change(Operation.UPDATE, old, new)


def status_update(old: Resource, obj: Resource) -> Change:
    _require(old, obj.metadata.resource_version)
    return Change(Operation.UPDATE_STATUS, old, with_status(old, obj.status))


def deletion(old: Resource, resource_version: str | None = None, uid: str | None = None) -> Change:
    _require(old, resource_version, uid)
    return Change(Operation.DELETE, old, None)


def versioned(change: Change) -> Resource | None:
    """The new object with its next version, unless nothing changed.

    Versions come from the clock, so that an object which is deleted and made again repeats none of its namesake's.
    """
    if change.new is None or change.new is change.old:
        return change.new
    previous = change.old.metadata.resource_version if change.old else None
    floor = int(previous) + 1 if previous and previous.isdecimal() else 0
    return with_metadata(change.new, resource_version=str(max(floor, time.time_ns() // 1000)))


def _require(old: Resource, resource_version: str | None, uid: str | None = None) -> None:
    if resource_version and resource_version != old.metadata.resource_version:
        message = f"{describe(key_of(old))} has changed since it was read; read it again and retry"
        raise Conflict(message, code="stale-version", field="metadata.resourceVersion")
    if uid and uid != old.metadata.uid:
        message = f"{describe(key_of(old))} is another object than the one that was read"
        raise Conflict(message, code="stale-version", field="metadata.uid")
