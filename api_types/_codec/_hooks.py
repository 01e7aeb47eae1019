"""Decoders for scalars and containers. cattrs' own would read "false" as true, and have no cap on errors."""

import contextlib
import functools
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from api_types._codec._problems import Mismatch, Problem, json_type_of, mismatch, wrong_type
from api_types._json import FrozenDict, FrozenList
from api_types._shape import FORMATS, Choice, Format
from fault._wording import MOST_FAULTS, quote

Decoder: TypeAlias = Callable[[Any], Any]
"""From a value in a document to a frozen one. It raises Mismatch."""

INTEGERS = range(-(1 << 63), 1 << 64)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def string(value: Any) -> str:
    if type(value) is str and value.isascii():
        return value
    if not isinstance(value, str):
        raise wrong_type(value, "string")
    if type(value) is not str:
        return string(str.__str__(value))  # a subclass could carry state, and YAML could not write it
    if _SURROGATE.search(value):
        raise mismatch("wrong-format", "must be Unicode text, but holds half of a surrogate pair")
    return value


def boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(value, "boolean")
    return value


def integer(value: Any) -> int:
    # JSON has one type of number, and JSON Schema counts 2.0 as an integer.
    if isinstance(value, bool) or not (isinstance(value, int) or (isinstance(value, float) and value.is_integer())):
        raise wrong_type(value, "integer")
    if int(value) not in INTEGERS:
        raise mismatch("out-of-range", "must fit in 64 bits")
    return int(value)


def finite(value: Any) -> Any:
    if not abs(value) <= sys.float_info.max:
        raise mismatch("out-of-range", "must be a finite number")
    return value


def number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise wrong_type(value, "number")
    return float(finite(value))


def _formatted(text: Format, value: Any) -> Any:
    if text.is_amount and json_type_of(value) in ("integer", "number"):
        value = repr(finite(value))
    if text.syntax.fullmatch(string(value)):
        with contextlib.suppress(ValueError, OverflowError):
            return text.read(value)
    raise mismatch("wrong-format", text.expected)


SCALARS: dict[type, Decoder] = {str: string, bool: boolean, int: integer, float: number}
SCALARS |= {cls: functools.partial(_formatted, text) for cls, text in FORMATS.items()}


def choice(shape: Choice, value: Any) -> Any:
    given = "string" if type(value) is str else json_type_of(value).replace("number", "integer")
    if given == shape.json_type and value in shape.members:
        return shape.members[value]
    options = ("one of " if len(shape.members) > 1 else "") + ", ".join(map(quote, shape.members))
    unquoted = isinstance(value, int | float) and abs(value) < 1e100 and str(value) in shape.members
    raise mismatch("not-an-option", f"must be {options}{'; quote it' if unquoted else ''}")


def items(container: type, decoders: Iterable[Decoder], value: Any) -> Any:
    if not isinstance(value, (list, tuple)):
        raise wrong_type(value, "array")
    decoded, problems = [], []
    for index, (item, decode) in enumerate(zip(value, decoders, strict=False)):
        try:
            decoded.append(decode(item))
        except Mismatch as found:
            problems += found.under(index)
            if len(problems) > MOST_FAULTS:
                break
    if problems:
        raise Mismatch(*problems)
    return container(decoded)


def row(decoders: Sequence[Decoder], value: Any) -> Any:
    if isinstance(value, (list, tuple)) and len(value) != len(decoders):
        raise mismatch("wrong-length", f"must have exactly {len(decoders)} items")
    return items(tuple, decoders, value)


def mapping(decode_key: Decoder, decode_item: Decoder, value: Any) -> Any:
    if not isinstance(value, dict):
        raise wrong_type(value, "object")
    entries, problems = {}, list[Problem]()
    for key, item in value.items():
        if len(problems) > MOST_FAULTS:
            break
        try:
            decoded_key = decode_key(key)
        except Mismatch as found:
            problems.append(Problem((str(key),), "invalid-key", f"this key {found.problems[0].message}"))
            continue
        try:
            entries[decoded_key] = decode_item(item)
        except Mismatch as found:
            problems += found.under(key)
    if problems:
        raise Mismatch(*problems)
    return FrozenDict(entries)


def free_json(value: Any) -> Any:
    if isinstance(value, str):
        return string(value)
    if isinstance(value, dict):
        return mapping(string, free_json, value)
    if isinstance(value, (list, tuple)):
        return items(FrozenList, itertools.repeat(free_json), value)
    if isinstance(value, (int, float)):
        return finite(value)
    if value is None:
        return None
    raise wrong_type(value, "any")
