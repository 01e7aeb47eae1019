"""Keeping what a writer cannot see: the fields that its class lacks, and those that its version cannot show."""

from collections.abc import Mapping
from typing import Any

from api_types._codec import encode
from api_types._json import Path, render, same_json
from api_types._shape import Choice, Record, Shape, at, bare, child, shapes_at
from fault import Conflict, Unavailable

_ABSENT: Any = object()


def without_paths(document: Any, paths: list[Path]) -> tuple[Any, dict[Path, Any]]:
    """A copy without the fields at these paths, and their values."""
    document, removed = encode(document), {}
    for path in paths:
        if isinstance(holder := at(document, path[:-1]), dict) and path[-1] in holder:
            removed[path] = holder.pop(path[-1])
    return document, removed


def add_unknown(document: dict[str, Any], unknown: Mapping[Path, Any]) -> None:
    for path, value in unknown.items():
        if isinstance(holder := at(document, path[:-1]), dict):
            holder[path[-1]] = encode(value)


def require_room(shape: Shape, old: dict[str, Any], new: dict[str, Any], unknown: Mapping[Path, Any]) -> None:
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


def rebase(whole: Any, shown: Any, written: Any, path: Path = ()) -> Any:
    """`whole`, with the changes that a caller made to what it was `shown`. Raises Conflict where that is ambiguous."""
    if same_json(shown, written):
        return whole
    if same_json(whole, shown) or same_json(whole, written):
        return written
    if all(isinstance(each, dict) for each in (whole, shown, written)):
        parts = ((key, [each.get(key, _ABSENT) for each in (whole, shown, written)]) for key in whole | written)
        return {key: value for key, three in parts if (value := rebase(*three, path=(*path, key))) is not _ABSENT}  # type: ignore[misc]
    if all(isinstance(each, list) for each in (whole, shown, written)) and written:
        message = "holds fields that this version cannot show, and this change would lose them; use the current version"
        raise Conflict(message, code="outdated-version", field=render(path))
    return written


def blanked(whole: Any, shown: Any) -> Any:
    """`shown`, with an empty value of the right type for each that it lacks."""
    if isinstance(whole, dict):
        return {key: blanked(each, shown[key]) if key in shown else type(each)() for key, each in whole.items()}
    return [*map(blanked, whole, shown)] if isinstance(whole, list) else shown
