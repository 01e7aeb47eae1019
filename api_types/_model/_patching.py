"""Applying a merge patch to an object."""

from collections.abc import Mapping
from typing import Any

from api_types._codec import encode, patched_value
from api_types._json import check_limits, merge_patch
from api_types._model._copying import R, copy_from, metadata_of, with_metadata
from api_types._model._forms import keep_unshown
from api_types._model._kind_info import assemble, kind_info
from api_types._model._metadata import Metadata
from api_types._model._provenance import Provenance, provenance
from api_types._shape import Field, once, record_of
from fault import BadRequest

_IDENTIFYING = ("name", "generateName", "namespace")
_SMALL_PATCH = 1024


def patched(obj: R, patch: Mapping[str, Any]) -> R:
    if type(patch) is not dict and not isinstance(patch, Mapping):
        raise BadRequest("a merge patch must be a mapping")
    if check_limits(dict(patch)) < _SMALL_PATCH and (quickly := _patch_parts(obj, patch)):
        return quickly
    return _patch_whole(obj, encode(patch))


def _patch_whole(obj: R, patch: dict[str, Any]) -> R:
    if version := kind_info(type(obj)).version_of(patch):
        if not version.is_served:
            raise BadRequest(f"cannot patch a {obj.kind} as {version.name}, which has no down", field="apiVersion")
        return keep_unshown(obj, copy_from(type(obj), merge_patch(obj.to_dict(api_version=version.name), patch)))
    new, written_in = copy_from(type(obj), merge_patch(obj.to_dict(), patch)), provenance(obj).version
    return with_metadata(new, provenance=Provenance(written_in)) if written_in else new


def _patch_parts(obj: R, patch: Mapping[str, Any]) -> R | None:
    """The same, decoding only what the patch touches. None if it takes the whole object, as reporting an error does."""
    if not (info := kind_info(type(obj))).decodes_in_parts:
        return None
    metadata, spec, status, fields = obj.metadata, obj.spec, obj.status, info.envelope.fields
    try:
        for key, part in patch.items():
            if key == "metadata":
                metadata = _patch_metadata(metadata, part)
            elif part is None or key not in ("spec", "status") or fields[key].converts or provenance(obj).unknown:
                return None
            elif key == "spec":
                spec = patched_value(fields[key].shape, spec, part)
            else:
                status = patched_value(fields[key].shape, status, part)
    except Exception:
        return None
    copy: R = assemble(type(obj), metadata, spec, status)
    return copy


def _patch_metadata(metadata: Metadata, patch: dict[str, Any]) -> Metadata:
    """Raises KeyError for a field that says which object it is."""
    values = metadata.__dict__.copy()
    for key, part in patch.items():
        field = _descriptive_fields()[key]
        values[field.name] = field.default if part is None else patched_value(field.shape, values[field.name], part)
    return metadata_of(values)


@once
def _descriptive_fields() -> Mapping[str, Field]:
    return {key: field for key, field in record_of(Metadata).fields.items() if key not in _IDENTIFYING}
