"""Strict decoding of single values. Nothing is converted, and no message quotes what it was given."""

import re
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from api_types._json import Path, render
from fault import Fault, Invalid

Decoder: TypeAlias = Callable[[Any], Any]
"""From a value in a document to a frozen one. It raises Mismatch."""

INTEGERS = range(-(1 << 63), 1 << 64)
TIMESTAMP = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
    r"(?:[Zz]|[+-](?:[01][0-9]|2[0-3]):[0-5][0-9])"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_JSON_TYPES: list[tuple[Any, str]] = [
    (str, "string"),
    (bool, "boolean"),
    (int, "integer"),
    (float, "number"),
    (dict, "object"),
    ((list, tuple), "array"),
    (type(None), "null"),
]
_NOUNS = {
    "string": "a string",
    "boolean": "true or false",
    "integer": "an integer",
    "number": "a number",
    "object": "a mapping",
    "array": "a list",
    "null": "null",
    "any": "JSON",
}


class Problem(NamedTuple):
    path: Path
    code: str
    message: str
    meant: str | None = None
    """For an unknown field, the one that was probably meant."""
    spoils_parent: bool = False
    """Whether nothing beside it could be read either."""


class Mismatch(Exception):
    """Everything that is wrong with one value."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems

    def under(self, key: str | int) -> list[Problem]:
        return [problem._replace(path=(key, *problem.path)) for problem in self.problems]

    def as_fault(self) -> Fault:
        return Fault.combine(
            Invalid(each.message, code=each.code, field=render(each.path) or None) for each in self.problems
        )


def mismatch(code: str, message: str) -> Mismatch:
    return Mismatch(Problem((), code, message))


def json_type_of(value: object) -> str:
    return next((name for classes, name in _JSON_TYPES if isinstance(value, classes)), type(value).__name__)


def wrong_type(value: object, *expected: str) -> Mismatch:
    return mismatch("wrong-type", must_be(value, *expected))


def must_be(value: object, *expected: str) -> str:
    """What to say of a value that has none of the expected JSON types."""
    given = json_type_of(value)
    noun = "a boolean" if given == "boolean" else _NOUNS.get(given, f"a Python {given}")
    advice = "; quote it" if "string" in expected and given in ("boolean", "integer", "number") else ""
    return f"must be {' or '.join(_NOUNS[name] for name in expected)}, not {noun}{advice}"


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


def timestamp(value: Any) -> datetime:
    if TIMESTAMP.fullmatch(string(value)):
        try:
            return datetime.fromisoformat(value.upper())
        except ValueError:
            pass
    raise mismatch("wrong-format", "must be an RFC 3339 time with its zone, such as 2030-01-31T09:00:00Z")


DECODERS: dict[type, Decoder] = {str: string, bool: boolean, int: integer, float: number, datetime: timestamp}
