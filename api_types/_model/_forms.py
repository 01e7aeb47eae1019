"""An object in its stored form and in its other versions, which keep what a writer's class or version cannot show."""

from collections.abc import Mapping
from typing import Any

from api_types._codec import Mismatch, encode
from api_types._json import Path, render, same_json
from api_types._model._copying import with_metadata
from api_types._model._kind_info import kind_info
from api_types._model._metadata import NO_PROVENANCE, Provenance, ResourceLike, T, provenance
from api_types._shape import Choice, Record, Shape, at, bare, child, shapes_at
from fault import Conflict, Fault, Internal, Unavailable

_ABSENT: Any = object()


def stored_form(obj: ResourceLike) -> dict[str, Any]:
    """The defaults of the metadata never change, so they need not be spelt out."""
    document = {"apiVersion": obj.api_version, "kind": obj.kind, "metadata": encode(obj.metadata)}
    for key, field in kind_info(type(obj)).record.fields.items():
        if key != "metadata" and ((part := getattr(obj, key)) is not None or field.omitted is not None):
            document[key] = encode(part, True)
    return document


def as_version(obj: ResourceLike, name: str, secrets: bool, stored: bool) -> dict[str, Any]:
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
        return version.down(_blanked(document, shown) | {"metadata": shown["metadata"]})


def keep_unshown(old: T, new: T) -> T:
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
    merged = _rebase(whole, seen, written)
    return with_metadata(type(new).from_dict(merged, stored=True), provenance=provenance(new))


def keep_unknown(old: ResourceLike | None, new: T) -> T:
    """`new` as it is to be stored over `old`, with the fields that the class lacks. Raises Unavailable if it cannot."""
    kept = NO_PROVENANCE if old is None else Provenance(unknown=provenance(old).unknown)
    if old is not None and kept.unknown:
        _require_room(kind_info(type(new)).record, stored_form(old), stored_form(new), kept.unknown)
    return new if (own := provenance(new)) is kept or own == kept else with_metadata(new, provenance=kept)


def respelled(sent: ResourceLike | None, faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
    """With each field as it is spelt in the version that the caller wrote."""
    if not faults or sent is None or not (name := provenance(sent).version):
        return faults
    version = kind_info(type(sent)).versions[name]
    return tuple(each.replace(field=version.spelled_field(each.field)) if each.field else each for each in faults)


def add_unknown(document: dict[str, Any], unknown: Mapping[Path, Any]) -> None:
    for path, value in unknown.items():
        if isinstance(holder := at(document, path[:-1]), dict):
            holder[path[-1]] = encode(value)


def _require_room(shape: Shape, old: dict[str, Any], new: dict[str, Any], unknown: Mapping[Path, Any]) -> None:
    """Raises Unavailable unless each unknown field of `old` would mean the same in `new`."""
    for path in {each[:depth] for each in unknown for depth in range(1, _first_index(each) + 1)}:
        before, after = at(old, path), at(new, path)
        if isinstance(before, dict):
            records = [each for each in shapes_at(shape, path, "") if isinstance(each, Record)]
            tags = (
                key for each in records for key, field in each.fields.items() if isinstance(bare(field.shape), Choice)
            )
            fits = isinstance(after, dict) and (
                len(records) < 2 or all(child(before, key) == child(after, key) for key in tags)
            )
        else:
            fits = same_json(before, after)
        if not fits:
            message = "holds stored fields that this process does not know, and this change would lose them; "
            message += "write through a newer process, or run admission migrate --drop-unknown"
            raise Unavailable(message, code="outdated-process", field=render(path))


def _first_index(path: Path) -> int:
    """How far `path` leads through mappings, on the way to its holder."""
    return next((depth for depth, key in enumerate(path) if isinstance(key, int)), len(path) - 1)


def _rebase(whole: Any, shown: Any, written: Any, path: Path = ()) -> Any:
    """`whole`, with the changes that a caller made to what it was `shown`. Raises Conflict where that is ambiguous."""
    if same_json(shown, written):
        return whole
    if same_json(whole, shown) or same_json(whole, written):
        return written
    if all(isinstance(each, dict) for each in (whole, shown, written)):
        parts = ((key, [each.get(key, _ABSENT) for each in (whole, shown, written)]) for key in whole | written)
        return {key: value for key, three in parts if (value := _rebase(*three, path=(*path, key))) is not _ABSENT}  # type: ignore[misc]
    if all(isinstance(each, list) for each in (whole, shown, written)) and written:
        message = "holds fields that this version cannot show, and this change would lose them; use the current version"
        raise Conflict(message, code="outdated-version", field=render(path))
    return written


def _blanked(whole: Any, shown: Any) -> Any:
    """`shown`, with an empty value of the right type for each that it lacks."""
    if isinstance(whole, dict):
        return {key: _blanked(each, shown[key]) if key in shown else type(each)() for key, each in whole.items()}
    return [*map(_blanked, whole, shown)] if isinstance(whole, list) else shown
