"""The text under which a value is indexed. Values that are equal have one text, however they are spelt."""

import contextlib
import enum
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from api_types._codec import encode
from api_types._json import ATOMS, Path
from api_types._shape import (
    FORMATS,
    Map,
    Model,
    Quantity,
    Scalar,
    Shape,
    alternatives,
    amount_of,
    format_amount,
    plain,
    shape_under,
    shapes_at,
)

_SPELT_MANY_WAYS = (datetime, Decimal, Quantity)


def term(value: Any, shapes: Sequence[Shape] = ()) -> str:
    """A string is itself, and anything else its canonical JSON. `shapes` tell which texts are times or amounts."""
    if not shapes and isinstance(value, str) and not isinstance(value, enum.Enum):
        return value
    if isinstance(value, _SPELT_MANY_WAYS):
        shapes = [Scalar(cls) for cls in _SPELT_MANY_WAYS if isinstance(value, cls)]
    document = _canonical(encode(value), shapes)
    return document if isinstance(document, str) else json.dumps(document, sort_keys=True, separators=(",", ":"))


def as_written(value: Any, root: Shape, path: Path) -> Any:
    """A value of a model's own type, such as a URL, as the model that has `path` writes it."""
    if type(value) in ATOMS:
        return value
    for depth in reversed(range(len(path))):
        for holder in shapes_at(root, path[:depth], ""):
            if isinstance(holder, Model):
                from api_types._codec._pydantic import encode_value

                field = holder.fields.get(str(path[-1])) if depth == len(path) - 1 else None
                return encode_value(encode, value, holder.cls, field.name if field else None)
    return value


def _canonical(document: Any, shapes: Sequence[Shape]) -> Any:
    if isinstance(document, str):
        for shape in shapes:
            if isinstance(shape, Scalar) and shape.cls in _SPELT_MANY_WAYS:
                document = _respelt(document, shape.cls)
        return document
    if isinstance(document, dict):
        keys = [each for shape in shapes if isinstance(shape, Map) for each in alternatives(shape.key)]
        return {_canonical(key, keys): _canonical(each, _below(shapes, key)) for key, each in document.items()}
    if isinstance(document, list):
        return [_canonical(each, _below(shapes, index)) for index, each in enumerate(document)]
    if document is None or isinstance(document, int | float):
        return int(document) if isinstance(document, float) and document.is_integer() else document
    return _opaque(document)


def json_of(value: Any) -> Any:
    """Any value as plain JSON, even one that no document can hold and that therefore cannot be read back."""
    if isinstance(document := encode(value), dict):
        return {key: json_of(each) for key, each in document.items()}
    if isinstance(document, list):
        return [*map(json_of, document)]
    return document if document is None or isinstance(document, str | int | float) else _opaque(document)


def _opaque(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if hasattr(value, "tolist"):  # the text of a long array leaves some out
        return json_of(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(map(json_of, value), key=term)
    has_text = any(
        "__str__" in vars(each) for each in type(value).__mro__[:-1]
    )  # a `repr` often shows an address, or only a part
    return str(value) if has_text or (state := value.__getstate__()) is None else json_of(state)


def _below(shapes: Sequence[Shape], key: str | int) -> list[Shape]:
    return [each for shape in shapes if (part := shape_under(shape, key)) for each in alternatives(part)]


def _respelt(text: str, cls: type) -> Any:
    if FORMATS[cls].syntax.fullmatch(text):
        if (amount := amount_of(text)) is not None:
            return format_amount(amount, like=())
        with contextlib.suppress(ValueError, OverflowError):  # no such day, or within a day of year 1 or 9999
            return plain(FORMATS[cls].read(text).astimezone(UTC))
    return text
