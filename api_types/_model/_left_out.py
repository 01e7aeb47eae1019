"""Putting back what a conversion left out of a document, where the class has a place for it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from api_types._codec import json_type_of
from api_types._json import Path
from api_types._shape import Choice, Record, Scalar, Shape, bare

ShapesAt: TypeAlias = Callable[[Path], Sequence[Shape]]
"""What the class has at a path, which may be nothing."""


def restore(original: Any, converted: Any, shapes_at: ShapesAt, path: Path = ()) -> None:
    """Changes `converted`. Only a class's fields come back: to drop an item or a map's entry is a change of value."""
    if isinstance(original, list) and isinstance(converted, list):
        for index, (before, after) in enumerate(_matched(original, converted)):
            restore(before, after, shapes_at, (*path, index))
    if not (isinstance(original, dict) and isinstance(converted, dict)):
        return
    for key, value in original.items():
        below = (*path, key)
        if key in converted:
            if converted[key] != value:
                restore(value, converted[key], shapes_at, below)
        elif _is_field(key, converted, shapes_at(path)) and (shapes := _fitting(value, shapes_at(below))):
            if len(shapes) == 1 and isinstance(shapes[0], Record) and shapes[0].fields:
                restore(value, known := dict[str, Any](), shapes_at, below)
                converted |= {key: known} if known or not value else {}
            else:
                converted[key] = value


def _is_field(key: str, mapping: dict[str, Any], holders: Sequence[Shape]) -> bool:
    """A holder that the class lacks is one whose fields are renamed. In a union, only the tagged member counts."""
    records = [each for each in holders if isinstance(each, Record)]
    if len(records) < 2:
        return bool(records) or not holders
    return any(key in each.fields and _has_tags_of(each, mapping) for each in records)


def _has_tags_of(record: Record, mapping: dict[str, Any]) -> bool:
    shapes = ((mapping[key], bare(field.shape)) for key, field in record.fields.items() if key in mapping)
    return all(value in [None, *shape.members] for value, shape in shapes if isinstance(shape, Choice))


def _fitting(value: Any, shapes: Sequence[Shape]) -> list[Shape]:
    """A field of another type has only the name in common."""
    given = json_type_of(value)
    is_number = given in ("integer", "number")
    return [
        each
        for each in shapes
        if each.json_type in (given, "any") or (is_number and isinstance(each, Scalar) and each.is_amount)
    ]


def _matched(original: list[Any], converted: list[Any]) -> Iterable[tuple[Any, Any]]:
    """Each converted item after the one that it came from: by a field that names them, or else by its place."""
    if not converted or not all(isinstance(each, dict) for each in (*original, *converted)):
        return ()
    for key in converted[0]:
        named = {each[key]: each for each in original if isinstance(each.get(key), str)}
        if len(named) == len(original) and all(isinstance(e.get(key), str) and e[key] in named for e in converted):
            return [(named[each[key]], each) for each in converted]
    return zip(original, converted, strict=True) if len(original) == len(converted) else ()
