"""Applying a merge patch to an object."""

from collections.abc import Mapping
from typing import Any

from api_types._codec import Mismatch, decoder_for, encode
from api_types._json import check_limits, merge_patch
from api_types._model._copying import copy_from, with_metadata
from api_types._model._forms import keep_unshown
from api_types._model._kind_info import assemble, kind_info
from api_types._model._metadata import Metadata, Provenance, T, changed, provenance
from api_types._model._storable import lost_in_storing
from api_types._shape import Field, once, record_of
from fault import BadRequest, Fault

_IDENTIFYING = ("name", "generateName", "namespace")
_SMALL_PATCH = 1024


def patched(obj: T, patch: Mapping[str, Any]) -> T:
    if type(patch) is not dict and not isinstance(patch, Mapping):
        raise BadRequest("a merge patch must be a mapping")
    if patch.keys() != {"metadata"} and (faults := lost_in_storing(obj)):
        raise Fault.combine(faults)  # the copy is made from the document, so the loss would go unnoticed
    if check_limits(dict(patch)) < _SMALL_PATCH and (quickly := _patch_parts(obj, patch)) is not None:
        return quickly
    return _patch_whole(obj, encode(patch))


def _patch_whole(obj: T, patch: dict[str, Any]) -> T:
    if version := kind_info(type(obj)).version_of(patch):
        if not version.is_served:
            raise BadRequest(f"cannot patch a {obj.kind} as {version.name}, which has no down", field="apiVersion")
        return keep_unshown(obj, copy_from(type(obj), merge_patch(obj.to_dict(api_version=version.name), patch)))
    new, written_in = copy_from(type(obj), merge_patch(obj.to_dict(), patch)), provenance(obj).version
    return with_metadata(new, provenance=Provenance(written_in)) if written_in else new


def _patch_parts(obj: T, patch: Mapping[str, Any]) -> T | None:
    """Decodes only the parts that it touches. None if it takes the whole object, as reporting an error does."""
    if not (info := kind_info(type(obj))).decodes_in_parts:
        return None
    metadata, spec, status, fields = obj.metadata, obj.spec, obj.status, info.envelope.fields
    try:
        for key, part in patch.items():
            if key == "metadata" and isinstance(part, dict):
                metadata = _patch_metadata(metadata, part)
            elif part is None or key not in ("spec", "status") or fields[key].converts or provenance(obj).unknown:
                return None
            elif key == "spec":
                spec = _merged(fields[key], spec, part)
            else:
                status = _merged(fields[key], status, part)
    except (Mismatch, Fault, KeyError):
        return None
    copy: T = assemble(type(obj), metadata, spec, status)
    return copy


def _patch_metadata(metadata: Metadata, patch: dict[str, Any]) -> Metadata:
    """Raises KeyError for a field that says which object it is."""
    changes = {}
    for key, part in patch.items():
        field = _descriptive_fields()[key]
        changes[field.name] = field.default if part is None else _merged(field, getattr(metadata, field.name), part)
    return changed(metadata, changes)


def _merged(field: Field, held: Any, patch: Any) -> Any:
    return decoder_for(field.shape, True)(merge_patch(encode(held), encode(patch)))


@once
def _descriptive_fields() -> Mapping[str, Field]:
    return {key: field for key, field in record_of(Metadata).fields.items() if key not in _IDENTIFYING}
