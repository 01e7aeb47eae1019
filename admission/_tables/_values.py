"""The values of columns: frozen for a snapshot, and as the text that names a row or a tenant."""

import datetime
import enum
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from admission._tables._schema import Values
from api_types._internal import FrozenDict, FrozenList, Mismatch, Scalar, decoder_for, term

MISSING: Any = object()


class Text(str):
    """A name or a namespace that remembers what it spells, since a custom type cannot be read from text."""

    __slots__ = ("label", "value")
    value: Any
    label: Any


def text_of(value: Any) -> Text:
    text = Text(value if type(value) is int or type(value) is str else term(value))
    text.value = value
    return text


NO_TENANT = Text("(none)")
NO_TENANT.value = None


def namespace_of(tenant: Any) -> Text:
    return NO_TENANT if tenant is None else text_of(tenant)


def name_of(key: Values) -> Text:
    if len(key) == 1:
        return text_of(key[0])
    name = Text(",".join(text_of(each).replace("%", "%25").replace(",", "%2C") for each in key))
    name.value = key
    return name


def key_from(name: str, types: Sequence[type | None]) -> Values | None:
    """The key that `name` spells, or None if no row can have it."""
    if len(types) == 1:
        parts: Sequence[str] = [name]
    elif isinstance(name, Text) and isinstance(name.value, tuple):
        parts = [*map(text_of, name.value)]
    else:
        parts = [*map(unquote, name.split(","))]
    key = tuple(map(value_from, parts, types))
    return key if len(parts) == len(types) and not any(each is MISSING for each in key) else None


def value_from(text: str, cls: type | None) -> Any:
    """The value that `text` spells, or MISSING if a column of this class can hold none such."""
    if isinstance(text, Text) and (cls is None or type(text.value) is cls):
        return text.value
    try:
        return str(text) if cls is None else _parsed(str(text), cls)
    except (ValueError, ArithmeticError, LookupError, Mismatch):
        return MISSING


def _parsed(text: str, cls: Any) -> Any:
    if issubclass(cls, enum.Enum):
        return {term(each): each for each in cls}[text]
    if cls in (datetime.datetime, datetime.date, datetime.time):
        return cls.fromisoformat(text)
    if cls is datetime.timedelta:
        return decoder_for(_DURATION, True)(text)
    if cls is bool:
        return {"true": True, "false": False}[text]
    return bytes.fromhex(text) if cls is bytes else cls(text) if cls in (int, float, Decimal, UUID) else text


_DURATION = Scalar(datetime.timedelta)


def coerced(value: Any, cls: type | None) -> Any:
    """A value of a patch as its column holds it, or MISSING. It may be given as a document spells it."""
    if value is None or cls is None or (isinstance(value, cls) and not (cls is int and isinstance(value, bool))):
        return frozen(value)
    is_spelt = isinstance(value, str) and cls not in (int, float, bool)
    is_number = type(value) in (int, float) and (cls in (float, Decimal) or issubclass(cls, enum.Enum))
    return value_from(term(value), cls) if is_spelt or is_number else MISSING


def frozen(value: Any) -> Any:
    if type(value) is dict:
        return FrozenDict({key: frozen(each) for key, each in value.items()})
    return FrozenList(map(frozen, value)) if type(value) is list else value


def thawed(value: Any) -> Any:
    """A value of a snapshot, for an instance or a statement."""
    if isinstance(value, FrozenDict):
        return {key: thawed(each) for key, each in value.items()}
    return [*map(thawed, value)] if isinstance(value, FrozenList) else value
