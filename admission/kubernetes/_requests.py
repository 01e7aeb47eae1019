"""From the documents of a request to the request that a cluster's admissions would see."""

import uuid
from datetime import UTC, datetime
from typing import Any

from admission._core import Identity, Operation, Request
from admission.kubernetes._kinds import as_fault
from api_types import Resource
from api_types._internal import (
    NO_PROVENANCE,
    PartlyDecoded,
    check_limits,
    kind_info,
    same,
    with_metadata,
    with_status,
)
from fault import BadRequest, Fault, NotFound

_SUFFIX = "xxxxx"  # stands for the five random letters after a generateName
_LONGEST_PREFIX = 58


def request_for(
    kind: type[Resource], document: Any, old: Any, identity: Identity | None, subresource: str | None
) -> tuple[Request[Any], list[Fault]]:
    """With what was wrong in decoding `document`, if the rest can still be checked. Raises a fault if it cannot."""
    check_limits(document)
    check_limits(old)
    try:
        obj, faults = None if document is None else kind_info(kind).decode(document), []
    except PartlyDecoded as found:
        obj, faults = found.rest, [*map(as_fault, found.problems)]
    stored = None if old is None else _stored(kind, old, obj)
    if subresource is not None:
        if not (obj and stored):
            raise BadRequest("a write to a subresource needs both a document and the old one")
        if subresource != "status" or not kind.__definition__.versions[obj.api_version].has_status:  # type: ignore[attr-defined]
            raise NotFound(f"only the status of a {kind.kind} can be checked, if it has that subresource")
        new = with_metadata(with_status(stored, obj.status), name=obj.metadata.name, namespace=obj.metadata.namespace)
        return Request(Operation.UPDATE_STATUS, kind.gvk, new, stored, identity), faults
    if obj is None:
        return Request(Operation.DELETE, kind.gvk, None, stored, identity), faults
    if stored is None:
        return Request(Operation.CREATE, kind.gvk, _created(with_status(obj, None)), None, identity), faults
    return Request(Operation.UPDATE, kind.gvk, _updated(stored, obj), stored, identity), faults


def _stored(kind: type[Resource], document: Any, new: Resource | None) -> Resource:
    """As the server reads it for this request: in the request's version, with defaults, and without unknown fields."""
    obj = kind.from_dict(document, stored=True)
    api_version = new.api_version if new and kind.__definition__.converts else obj.api_version  # type: ignore[attr-defined]
    obj = kind.from_dict(obj.to_dict(api_version=api_version), stored=True)
    return with_metadata(obj, generation=obj.metadata.generation or 1, provenance=NO_PROVENANCE)


def _created(obj: Resource) -> Resource:
    prefix = obj.metadata.generate_name
    return with_metadata(
        obj,
        name=obj.metadata.name or (prefix[:_LONGEST_PREFIX] + _SUFFIX if prefix else ""),
        uid=str(uuid.uuid4()),
        resource_version=None,
        generation=1,
        creation_timestamp=datetime.now(UTC).replace(microsecond=0),
        deletion_timestamp=None,
    )


def _updated(old: Resource, obj: Resource) -> Resource:
    owned = ("uid", "resource_version", "generation", "creation_timestamp", "deletion_timestamp")
    new = with_metadata(with_status(obj, old.status), **{name: getattr(old.metadata, name) for name in owned})
    return old if same(old, new) else new


def as_returned(obj: Resource) -> Resource:
    """Once it has been stored and read back."""
    return obj.from_dict(obj.to_dict(api_version=obj.api_version), stored=True)
