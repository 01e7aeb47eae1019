"""What decoding and checking find wrong with a value. No message quotes what it was given."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from api_types._json import Path, render
from fault import Fault, Internal, Invalid
from fault._wording import MOST_FAULTS, TOO_MANY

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

UNWRITABLE = object()
"""In a document, it stands for a value that its model could not write."""


class Problem(NamedTuple):
    path: Path
    code: str
    message: str
    meant: str | None = None
    """For an unknown field, the one that was probably meant."""
    spoils_parent: bool = False
    """Whether nothing beside it could be read either."""

    def under(self, *steps: str | int) -> "Problem":
        return self._replace(path=(*steps, *self.path))

    def as_fault(self) -> Invalid:
        return Invalid(self.message, code=self.code, field=render(self.path) or None)


class Mismatch(Exception):
    """Everything that is wrong with one value."""

    def __init__(self, *problems: Problem) -> None:
        too_many = Problem((), "too-many-errors", TOO_MANY, spoils_parent=True)
        self.problems = (*problems[:MOST_FAULTS], too_many) if len(problems) > MOST_FAULTS else problems

    def under(self, key: str | int) -> list[Problem]:
        return [problem.under(key) for problem in self.problems]

    def as_fault(self) -> Fault:
        return Fault.combine(each.as_fault() for each in self.problems)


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
    if value is UNWRITABLE:
        return 'cannot be written as JSON: a serializer fails on it, or it is binary and needs val_json_bytes="base64"'
    given = json_type_of(value)
    noun = "a boolean" if given == "boolean" else _NOUNS.get(given, f"a Python {given}")
    advice = "; quote it" if "string" in expected and given in ("boolean", "integer", "number") else ""
    return f"must be {' or '.join(_NOUNS[name] for name in expected)}, not {noun}{advice}"


def crashed(function: object, error: Exception) -> Fault:
    """The error's text stays out of the message: it may hold any value."""
    name = getattr(function, "__qualname__", "check")
    fault = Internal(f"{name}() crashed, so this could not be checked", code="admission-crashed")
    fault.__cause__ = error
    return fault


def faults_under(path: Path, faults: Iterable[Fault]) -> list[Fault]:
    if not (prefix := render(path)):
        return [*faults]
    return [
        fault.replace(field=prefix + ("" if not fault.field or fault.field[0] == "[" else ".") + (fault.field or ""))
        for fault in faults
    ]
