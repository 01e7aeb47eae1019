"""What each kind of write makes of the caller's object, given the stored one. The server-owned fields are set here."""

import os
import time
import uuid
from datetime import UTC, datetime
from typing import Any, NamedTuple

from admission._core import Operation
from admission._storage import Reader
from api_types import Resource
from api_types._internal import Key, assemble, describe, key_of, same
from fault import Conflict, NotFound

_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # no vowels, so no words
_SUFFIX_LENGTH = 5
_LONGEST_NAME = 63


class Change(NamedTuple):
    operation: Operation
    key: Key
    old: Resource | None
    new: Resource | None


def existing(reader: Reader, key: Key) -> Resource:
    if (old := reader.get(*key)) is None:
        raise NotFound(f"{describe(key)} does not exist")
    return old


def creation(reader: Reader, obj: Resource, *, trusted: bool = False) -> Change:
    """A trusted object keeps its uid and its status."""
    kind, namespace, name = key_of(obj)
    if name and reader.get(kind, namespace, name):
        raise Conflict(f"{describe(key_of(obj))} already exists", code="already-exists")
    while not name or (not obj.metadata.name and reader.get(kind, namespace, name)):
        name = generated_name(obj.metadata.generate_name or "")
    metadata = obj.metadata._with(  # noqa: SLF001
        name=name,
        uid=(trusted and obj.metadata.uid) or str(uuid.uuid4()),
        resource_version=_next_version(None),
        generation=1,
        creation_timestamp=datetime.now(UTC).replace(microsecond=0),
    )
    return Change(
        Operation.CREATE, (kind, namespace, name), None, assemble(obj, metadata, obj.status if trusted else None)
    )


def generated_name(prefix: str) -> str:
    suffix = "".join(_SUFFIX_LETTERS[byte % len(_SUFFIX_LETTERS)] for byte in os.urandom(_SUFFIX_LENGTH))
    return prefix[: _LONGEST_NAME - _SUFFIX_LENGTH] + suffix


def update(old: Resource, obj: Resource, *, trusted: bool = False) -> Change:
    """A trusted object replaces the status, if it has one."""
    _require(old, obj.metadata.resource_version)
    stored = old.metadata
    metadata = obj.metadata._with(  # noqa: SLF001
        uid=stored.uid,
        resource_version=stored.resource_version,
        generation=stored.generation,
        creation_timestamp=stored.creation_timestamp,
    )
    status = obj.status if trusted and obj.status is not None else old.status
    return Change(Operation.UPDATE, key_of(old), old, assemble(obj, metadata, status))


def status_update(old: Resource, obj: Resource) -> Change:
    _require(old, obj.metadata.resource_version)
    return Change(Operation.UPDATE_STATUS, key_of(old), old, assemble(old, old.metadata, obj.status))


def deletion(old: Resource, resource_version: str | None = None, uid: str | None = None) -> Change:
    _require(old, resource_version, uid)
    return Change(Operation.DELETE, key_of(old), old, None)


def versioned(old: Resource | None, new: Any) -> Any:
    """`new` once the mutators are done with it: `old` itself if nothing changed, or else with its next version."""
    if old is None or new is None:
        return new
    if same(old, new):
        return old
    generation = (old.metadata.generation or 1) + (not same(old.spec, new.spec))
    version = _next_version(old.metadata.resource_version)
    return assemble(new, new.metadata._with(resource_version=version, generation=generation), new.status)  # noqa: SLF001


def _next_version(previous: str | None) -> str:
    """From the clock, so that an object which is deleted and made again never repeats a version of its namesake."""
    floor = int(previous) + 1 if previous and previous.isdecimal() else 0
    return str(max(floor, time.time_ns() // 1000))


def _require(old: Resource, resource_version: str | None, uid: str | None = None) -> None:
    if resource_version and resource_version != old.metadata.resource_version:
        message = f"{describe(key_of(old))} has changed since it was read; read it again and retry"
        raise Conflict(message, code="stale-version", field="metadata.resourceVersion")
    if uid and uid != old.metadata.uid:
        message = f"{describe(key_of(old))} is another object than the one that was read"
        raise Conflict(message, code="stale-version", field="metadata.uid")
