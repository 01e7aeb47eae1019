"""Objects to documents. It goes by what a value is, not by what its field promises, so that decoding the result
finds any mistake in an object built by hand."""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from api_types._shape import fields_of, is_model, once, plain

_ATOMS = frozenset((str, int, bool, float, type(None)))


def encode(value: Any) -> Any:
    """A fresh, mutable JSON value."""
    return value if (cls := type(value)) in _ATOMS else _encoder(cls)(value)


@once
def _encoder(cls: type) -> Callable[[Any], Any]:
    if issubclass(cls, Mapping):
        return lambda value: {plain(key): encode(each) for key, each in value.items()}
    if issubclass(cls, (list, tuple)):
        return lambda value: [encode(each) for each in value]
    if is_model(cls):
        from api_types._codec._pydantic import encode_model

        return encode_model
    if (fields := fields_of(cls)) is None:
        return plain
    return functools.partial(_record, [(key, field.name, field.omitted) for key, field in fields.items()])


def _record(fields: Sequence[tuple[str, str, Any]], record: Any) -> dict[str, Any]:
    document = {}
    for key, name, omitted in fields:
        if (value := getattr(record, name)) is not omitted and value != omitted:
            document[key] = value if type(value) in _ATOMS else encode(value)
    return document


def term(value: Any) -> str:
    """A value as the text under which it is indexed: a string is itself, anything else its canonical JSON."""
    if type(value) is str:
        return value
    if isinstance(value, datetime):
        with contextlib.suppress(OverflowError):  # within a day of year 1 or 9999
            value = value.astimezone(UTC)  # one instant, whatever its zone
    if isinstance(document := encode(value), str):
        return document
    return json.dumps(json.loads(json.dumps(document), parse_float=_whole), sort_keys=True, separators=(",", ":"))


def _whole(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
