"""Strict decoding of single values. Nothing is converted, and no message quotes what it was given."""

import contextlib
import functools
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from api_types._json import Path, render
from api_types._shape import FORMATS, Format
from fault import Fault, Invalid
from fault._wording import MOST_FAULTS, TOO_MANY

Decoder: TypeAlias = Callable[[Any], Any]
"""From a value in a document to a frozen one. It raises Mismatch."""

INTEGERS = range(-(1 << 63), 1 << 64)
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
        too_many = Problem((), "too-many-errors", TOO_MANY, spoils_parent=True)
        self.problems = (*problems[:MOST_FAULTS], too_many) if len(problems) > MOST_FAULTS else problems

    def under(self, key: str | int) -> list[Problem]:
        return [problem._replace(path=(key, *problem.path)) for problem in self.problems]

    def as_fault(self) -> Fault:
        return Fault.combine(
            Invalid(each.message, code=each.code, field=render(each.path) or None) for each in self.problems
        )


class PartlyDecoded(Mismatch):
    """It also has the `rest`: what decoding made of all that was not wrong."""

    def __init__(self, rest: Any, *problems: Problem) -> None:
        super().__init__(*problems)
        self.rest = rest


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


def _formatted(text: Format, value: Any) -> Any:
    if text.is_amount and json_type_of(value) in ("integer", "number"):
        value = repr(finite(value))
    if text.syntax.fullmatch(string(value)):
        with contextlib.suppress(ValueError, OverflowError):
            return text.read(value)
    raise mismatch("wrong-format", text.expected)


DECODERS: dict[type, Decoder] = {str: string, bool: boolean, int: integer, float: number}
DECODERS |= {cls: functools.partial(_formatted, text) for cls, text in FORMATS.items()}
