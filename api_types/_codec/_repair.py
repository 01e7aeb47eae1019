"""Stand-ins for the parts of a document that do not decode, so that the rest of it can still be checked."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from api_types._codec._convert import decodes
from api_types._codec._problems import json_type_of
from api_types._json import Path
from api_types._shape import (
    AnyOf,
    Choice,
    Constrained,
    Either,
    FreeJson,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
    bare,
)

_LEAST_TEXTS = {datetime: "1970-01-01T00:00:00Z", date: "1970-01-01", timedelta: "0s", UUID: str(UUID(int=0))}


class _Endless(Exception):
    """A class requires another of its own."""


def repair(shape: Shape, value: Any, problems: Iterable[Path]) -> Any:
    """A copy of `value` with a stand-in at each of these paths, or with nothing there if its key is what is wrong."""
    inside: dict[str | int, list[Path]] = {}
    for path in problems:
        if not path:
            return _stand_in(shape)
        inside.setdefault(path[0], []).append(path[1:])
    if not inside:
        return value
    match shape := bare(shape):
        case Either():
            return repair(shape.option_for(json_type_of(value)) or shape, value, _paths(inside))
        case AnyOf() if len(shape.options) == 1:
            return repair(shape.options[0], value, _paths(inside))
        case Model() if shape.root:
            return repair(shape.root.shape, value, _paths(inside))
        case Variants() if shape.tag not in inside:
            return repair(shape.by_tag[value[shape.tag]], value, _paths(inside))
        case Record() if isinstance(value, dict):
            given = {key: each for key, each in shape.fields.items() if key in value or key in inside or each.required}
            return {
                key: repair(field.shape, value.get(key), inside.get(key, ()) if key in value else [()])
                for key, field in given.items()
            }
        case Map() | FreeJson() if isinstance(value, dict):
            key_shape, item = (shape.key, shape.value) if isinstance(shape, Map) else (Scalar(str), shape)
            kept = (key for key in value if str(key) not in inside or decodes(key_shape, key))
            return {key: repair(item, value[key], inside.get(key, ())) for key in kept}
        case Items() | Row() | FreeJson() if isinstance(value, (list, tuple)):
            items = shape.items if isinstance(shape, Row) else [getattr(shape, "item", shape)] * len(value)
            return [repair(item, value[index], inside.get(index, ())) for index, item in enumerate(items)]
    return _stand_in(shape)


def _paths(inside: dict[str | int, list[Path]]) -> Iterator[Path]:
    return ((key, *path) for key, paths in inside.items() for path in paths)


def _stand_in(shape: Shape) -> Any:
    """Some document that decodes as `shape`, or None if there is none."""
    try:
        return _least(shape, ())
    except _Endless:
        return None


def _least(shape: Shape, inside: tuple[Record, ...]) -> Any:
    match shape:
        case Scalar():
            return _LEAST_TEXTS.get(shape.cls, "0") if shape.format else shape.cls()
        case AnyOf():
            return _least(shape.options[0], inside)
        case Model() if shape.root:
            return _least(shape.root.shape, inside)
        case Constrained():
            return _least(shape.inner, inside)
        case Choice():
            return next(iter(shape.members))
        case Items():
            return []
        case Row():
            return [_least(item, inside) for item in shape.items]
        case Map():
            return {}
        case Record() if shape not in inside:
            return {key: _least(field.shape, (*inside, shape)) for key, field in shape.fields.items() if field.required}
        case Variants():
            for tag, record in shape.by_tag.items():
                with suppress(_Endless):
                    return _least(record, inside) | {shape.tag: tag}
        case Either():
            for option in shape.options.values():
                with suppress(_Endless):
                    return _least(option, inside)
        case Nullable() | FreeJson():
            return None
    raise _Endless
