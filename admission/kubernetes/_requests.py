"""From the documents of a request to the request that a cluster's rules would see."""

import uuid
from datetime import UTC, datetime
from typing import Any

from admission._core import Identity, Operation, Request
from admission.kubernetes._kind_info import as_fault, info_of
from admission.kubernetes._subresources import WITHOUT_THE_OBJECT, subresources_of
from api_types import Resource
from api_types._internal import (
    NO_PROVENANCE,
    PartlyDecoded,
    check_limits,
    kind_info,
    with_metadata,
    with_status,
)
from fault import BadRequest, Fault, NotFound
from fault._wording import quote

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
        if obj is None or stored is None:
            raise BadRequest("a write to a subresource needs both a document and the old one")
        if subresource in subresources_of(kind) and subresource not in WITHOUT_THE_OBJECT:
            from admission.kubernetes._policies import SubresourceRequest

            new = _updated(stored, obj)
            update = SubresourceRequest(Operation.UPDATE, kind.gvk, new, stored, identity, subresource=subresource)
            return update, faults
        if subresource != "status" or not info_of(kind).definition.versions[obj.api_version].has_status:
            raise NotFound(f"a {kind.kind} has no subresource {quote(subresource)} that takes the whole object")
        if obj.status is None:
            obj = obj.patch(info_of(kind).definition.versions[obj.api_version].default_status)
        new = with_metadata(with_status(stored, obj.status), name=obj.metadata.name, namespace=obj.metadata.namespace)
        return Request(Operation.UPDATE_STATUS, kind.gvk, new, stored, identity), faults
    if obj is None:
        return Request(Operation.DELETE, kind.gvk, None, stored, identity), faults
    if stored is None:
        return Request(Operation.CREATE, kind.gvk, _created(with_status(obj, None)), None, identity), faults
    return Request(Operation.UPDATE, kind.gvk, _updated(stored, obj), stored, identity), faults


def _stored(kind: type[Resource], document: Any, new: Resource | None) -> Resource:
    """As the server reads it for this request: in the request's version, with defaults, and without unknown fields."""
    info, obj = info_of(kind), kind.from_dict(document, stored=True)
    obj = info.as_returned(obj, new.api_version if new is not None and info.definition.converts else obj.api_version)
    stored: Resource = with_metadata(obj, generation=obj.metadata.generation or 1, provenance=NO_PROVENANCE)
    return stored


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
    return with_metadata(with_status(obj, old.status), **{name: getattr(old.metadata, name) for name in owned})
