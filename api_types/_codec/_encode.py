"""Objects to documents. It goes by what a value is, not by what its field promises, so that decoding the result
finds any mistake in an object built by hand."""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from api_types._codec._generated import ATOMS, record_encoder
from api_types._shape import REQUIRED, Field, Sealed, fields_of, is_model, once, plain


def encode(value: Any, stored: bool = False) -> Any:
    """A fresh, mutable JSON value. Only the `stored` form has the fields that are at a false or empty default."""
    return value if (cls := type(value)) in ATOMS else _encoder(cls, stored)(value)


@once
def _encoder(cls: type, stored: bool) -> Callable[[Any], Any]:
    if issubclass(cls, Mapping):
        return functools.partial(_mapping, stored)
    if issubclass(cls, (list, tuple)):
        return lambda value: [encode(each, stored) for each in value] if value else []
    if is_model(cls):
        from api_types._codec._pydantic import encode_model

        return encode_model
    if issubclass(cls, Sealed):
        return lambda value: encode(value.__document__, stored)
    if (fields := fields_of(cls)) is None:
        return plain
    omitted = [(key, f.name, REQUIRED if stored and _is_worth_storing(f) else f.omitted) for key, f in fields.items()]
    generated: Callable[[Any], Any] = record_encoder(omitted, encode, stored)
    return generated


def _mapping(stored: bool, value: Mapping[Any, Any]) -> dict[Any, Any]:
    document = {}
    for key, each in value.items():
        cls = type(each)
        document[key if type(key) is str else plain(key)] = each if cls in ATOMS else _encoder(cls, stored)(each)
    return document


def _is_worth_storing(field: Field) -> bool:
    """A default that does not fit its own field, as in `tags: Mapping = ()`, could not be read back."""
    if field.omitted is None or field.omitted is REQUIRED:
        return False
    from api_types._codec._decode import decodes

    return decodes(field.shape, encode(field.omitted))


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
