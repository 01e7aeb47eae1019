"""An object in its stored form and in its other versions."""

from typing import TYPE_CHECKING, Any

from api_types._codec import Mismatch, encode
from api_types._model._copying import R, with_metadata
from api_types._model._keeping import add_unknown, blanked, rebase, require_room
from api_types._model._kind_info import kind_info
from api_types._model._provenance import NO_PROVENANCE, Provenance, provenance
from fault import Fault, Internal

if TYPE_CHECKING:
    from api_types._model._resource import Resource


def document_to_store(obj: "Resource") -> dict[str, Any]:
    """`to_dict(stored=True)`, or the plain document of a kind whose own `to_dict` has no such keyword."""
    if not kind_info(type(obj)).has_narrow_to_dict:
        return obj.to_dict(stored=True)
    add_unknown(document := obj.to_dict(), provenance(obj).unknown)
    return document


def stored_form(obj: "Resource") -> dict[str, Any]:
    """The defaults of the metadata never change, so they need not be spelt out."""
    document = {"apiVersion": obj.api_version, "kind": obj.kind, "metadata": encode(obj.metadata)}
    for key, field in kind_info(type(obj)).record.fields.items():
        if key != "metadata" and ((part := getattr(obj, key)) is not None or field.omitted is not None):
            document[key] = encode(part, True)
    return document


def as_version(obj: "Resource", name: str, secrets: bool, stored: bool) -> dict[str, Any]:
    if name not in (info := kind_info(type(obj))).served_versions:
        raise ValueError(f"{obj.kind} can be written as {' or '.join(info.served_versions)}, not as {name}")
    version = info.versions[name]
    document = stored_form(obj) if stored or version.has_down else obj.to_dict()
    if secrets:
        return version.down(document)
    shown = obj.to_dict(secrets=False, stored=stored or version.has_down)
    try:
        return version.down(shown)
    except Internal:  # it may take a secret field for granted
        return version.down(blanked(document, shown) | {"metadata": shown["metadata"]})


def keep_unshown(old: R, new: R) -> R:
    """If `new` was written in another version, give it what that version cannot show of `old`."""
    name, info = provenance(new).version, kind_info(type(new))
    if name not in info.served_versions or not info.versions[name].may_hide:
        return new
    try:
        shown = info.decode_stored(old.to_dict(api_version=name, stored=True))
    except Mismatch as found:
        message = f"the conversions to and from {name} give no valid {old.kind}: {found.as_fault()}"
        raise Internal(message, code="conversion-failed") from None
    whole, seen, written = (stored_form(each) | {"metadata": encode(new.metadata)} for each in (old, shown, new))
    merged = rebase(whole, seen, written)
    return with_metadata(type(new).from_dict(merged, stored=True), provenance=provenance(new))


def keep_unknown(old: "Resource | None", new: R) -> R:
    """`new` as it is to be stored over `old`, with the fields that the class lacks. Raises Unavailable if it cannot."""
    kept = NO_PROVENANCE if old is None else Provenance(unknown=provenance(old).unknown)
    if old and kept.unknown:
        require_room(kind_info(type(new)).record, stored_form(old), stored_form(new), kept.unknown)
    return new if (own := provenance(new)) is kept or own == kept else with_metadata(new, provenance=kept)


def respelled(sent: "Resource | None", faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
    """With each field as it is spelt in the version that the caller wrote."""
    if not (faults and sent and (name := provenance(sent).version)):
        return faults
    version = kind_info(type(sent)).versions[name]
    return tuple(each.replace(field=version.spelled_field(each.field)) if each.field else each for each in faults)
