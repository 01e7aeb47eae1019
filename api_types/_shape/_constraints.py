"""Constraints, each declared once: it checks a value and it writes its own JSON Schema."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, TypeAlias

import attrs

from api_types._json import render
from api_types._shape._values import child, term
from fault import Fault, Invalid


class Constraint(ABC):
    """A rule on one value, written as `Annotated[int, Range(0, 15)]`. It never sees null."""

    applies_to: ClassVar[tuple[str, ...]] = ("string", "integer", "number", "boolean", "array", "object")
    """The JSON types that it makes sense on. Putting it on another fails at start-up."""

    @abstractmethod
    def check(self, value: Any) -> Sequence[Fault]:
        """What is wrong with `value`, with fields relative to it. The value may be secret: never quote it."""

    def schema(self, json_type: str) -> dict[str, Any]:
        """The JSON Schema keywords that say the same, if there are any."""
        return {}


def _between(low: float | None, high: float | None) -> str:
    if low is not None and high is not None:
        return f"from {low} to {high}"
    return f"at most {high}" if low is None else f"at least {low}"


def _given(**keywords: Any) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


@attrs.frozen
class Range(Constraint):
    """A number between two bounds, both included."""

    applies_to = ("integer", "number")
    min: float | None = None
    max: float | None = None

    def check(self, value: float) -> Sequence[Fault]:
        if (self.min is not None and value < self.min) or (self.max is not None and value > self.max):
            return [Invalid(f"must be {_between(self.min, self.max)}", code="out-of-range")]
        return ()

    def schema(self, json_type: str) -> dict[str, Any]:
        return _given(minimum=self.min, maximum=self.max)


@attrs.frozen
class Length(Constraint):
    """How many characters, items or entries."""

    applies_to = ("string", "array", "object")
    min: int | None = None
    max: int | None = None

    def check(self, value: Any) -> Sequence[Fault]:
        if (self.min or 0) <= len(value) and (self.max is None or len(value) <= self.max):
            return ()
        unit = "characters" if isinstance(value, str) else "items"
        need = "not be empty" if not value and self.min == 1 else f"have {_between(self.min, self.max)} {unit}"
        return [Invalid(f"must {need}", code="wrong-length")]

    def schema(self, json_type: str) -> dict[str, Any]:
        noun = {"string": "Length", "array": "Items", "object": "Properties"}[json_type]
        return _given(**{f"min{noun}": self.min, f"max{noun}": self.max})


@attrs.frozen
class Pattern(Constraint):
    """A regular expression that the whole string matches. `meaning` completes "must be ..." in the message."""

    applies_to = ("string",)
    regex: str
    meaning: str | None = None
    _compiled: re.Pattern[str] = attrs.field(init=False, repr=False, eq=False)

    @_compiled.default
    def _compile(self) -> re.Pattern[str]:
        return re.compile(self.regex)

    def check(self, value: str) -> Sequence[Fault]:
        if self._compiled.fullmatch(value):
            return ()
        return [Invalid(f"must be {self.meaning}" if self.meaning else f"must match {self.regex}", code="wrong-format")]

    def schema(self, json_type: str) -> dict[str, Any]:
        # In Python's validators, `$` also matches before a final newline.
        return {"pattern": f"^(?:{self.regex})$(?!\\n)"}


@attrs.frozen
class Distinct(Constraint):
    """No item of a list repeats or, given `by`, no two items share that field."""

    applies_to = ("array",)
    by: str | None = None

    def check(self, value: Sequence[Any]) -> Sequence[Fault]:
        if len(value) < 2:
            return ()
        first: dict[tuple[bool, str], int] = {}
        faults = []
        for index, item in enumerate(value):
            identity = child(item, self.by) if self.by else item
            if identity is None and self.by:
                continue
            if (earlier := first.setdefault((isinstance(identity, str), term(identity)), index)) != index:
                field = render((index, self.by) if self.by else (index,))
                faults.append(Invalid(f"must be unique, but repeats item {earlier}", code="duplicate", field=field))
        return faults

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"uniqueItems": True} if self.by is None else {}

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.by,) if self.by else ()


class _Presence(Constraint):
    """A rule on which fields of a class are set. A class lists these as `constraints`."""

    applies_to = ("object",)

    def __init__(self, *fields: str) -> None:
        self.fields = fields

    def _set_in(self, value: object) -> list[str]:
        return [field for field in self.fields if child(value, field) is not None]

    def _branches(self) -> list[dict[str, Any]]:
        return [{"required": [field], "properties": {field: {"not": {"type": "null"}}}} for field in self.fields]


class ExactlyOne(_Presence):
    """Exactly one of these fields is set."""

    def check(self, value: object) -> Sequence[Fault]:
        if len(found := self._set_in(value)) == 1:
            return ()
        has = " and ".join(found) or "none"
        return [Invalid(f"must have exactly one of {', '.join(self.fields)}, but has {has}", code="exactly-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"oneOf": self._branches()}


class AtLeastOne(_Presence):
    """One or more of these fields is set."""

    def check(self, value: object) -> Sequence[Fault]:
        return () if self._set_in(value) else [Invalid(f"needs {' or '.join(self.fields)}", code="at-least-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"anyOf": self._branches()}


class AtMostOne(_Presence):
    """These fields exclude each other."""

    def check(self, value: object) -> Sequence[Fault]:
        if len(found := self._set_in(value)) <= 1:
            return ()
        return [Invalid(f"{' and '.join(found)} exclude each other; keep one", code="at-most-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"anyOf": [{"oneOf": self._branches()}, {"not": {"anyOf": self._branches()}}]}


DNS_LABEL = Pattern(
    r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?",
    "a DNS label: 1 to 63 of a-z, 0-9 and '-', with no '-' at either end",
)
DnsLabel: TypeAlias = Annotated[str, DNS_LABEL]
