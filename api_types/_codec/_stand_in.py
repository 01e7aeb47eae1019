"""Documents that take the place of ones that do not decode."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from api_types._shape import (
    Choice,
    Constrained,
    Either,
    FreeJson,
    Items,
    Map,
    Nullable,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
)


class _Endless(Exception):
    """A class requires another of its own."""


def stand_in(shape: Shape) -> Any:
    """Some document that decodes as `shape`, or None if there is none."""
    try:
        return _least(shape, ())
    except _Endless:
        return None


def _least(shape: Shape, inside: tuple[Record, ...]) -> Any:
    match shape:
        case Scalar():
            return "1970-01-01T00:00:00Z" if shape.cls is datetime else shape.cls()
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
