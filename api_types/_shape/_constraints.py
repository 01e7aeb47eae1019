"""Constraints, each declared once: it checks a value and it writes its own JSON Schema."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeAlias

import attrs

from api_types._shape._quantity import Quantity
from fault import Fault, Invalid

_OPENING_FLAGS = re.compile(r"\A((?:\(\?[aimsux]+\))*)(.*)", re.DOTALL)


class Constraint(ABC):
    """A rule for one value, written as in `Annotated[int, Range(0, 15)]`. It is never called with null."""

    applies_to: ClassVar[tuple[str, ...]] = ("string", "integer", "number", "boolean", "array", "object")
    """The JSON types that the constraint applies to. Putting it on another type fails at start-up."""

    @abstractmethod
    def check(self, value: Any) -> Sequence[Fault]:
        """Yield what is wrong with `value`, with fields relative to it. Never quote the value, as it may be secret."""

    def schema(self, json_type: str) -> dict[str, Any]:
        """Return the equivalent JSON Schema keywords, if there are any."""
        return {}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        """Makes it hold on a field of a Pydantic model too."""
        from pydantic_core import core_schema

        def enforce(value: Any) -> Any:
            if value is not None and (faults := self.check(value)):
                raise Refusal(*faults)
            return value

        return core_schema.no_info_after_validator_function(enforce, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        written = handler(schema)
        return written | self.schema(written["type"]) if written.get("type") in self.applies_to else written


class Refusal(ValueError):
    """Carries faults out through Pydantic, which adds their place."""


def _between(low: object, high: object) -> str:
    if low is not None and high is not None:
        return f"from {low} to {high}"
    return f"at most {high}" if low is None else f"at least {low}"


def _given(**keywords: Any) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


@attrs.frozen
class Range(Constraint):
    """Requires that a number or quantity is between two bounds, both included."""

    applies_to = ("integer", "number")
    min: float | Decimal | Quantity | None = None
    max: float | Decimal | Quantity | None = None

    def check(self, value: Any) -> Sequence[Fault]:
        if (self.min is not None and value < self.min) or (self.max is not None and value > self.max):
            return [Invalid(f"must be {_between(self.min, self.max)}", code="out-of-range")]
        return ()

    def schema(self, json_type: str) -> dict[str, Any]:
        bounds = _given(minimum=self.min, maximum=self.max)
        return {keyword: bound for keyword, bound in bounds.items() if isinstance(bound, int | float)}


@attrs.frozen
class Length(Constraint):
    """Limits the number of characters in a string, items in a list or entries in a map."""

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
    """Requires that the whole string matches a regular expression. `meaning` completes the message "must be ..."."""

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
        # Flags such as `(?i)` may only open a pattern, so they become those of the group.
        opening, body = _OPENING_FLAGS.findall(self.regex)[0]
        flags = "".join(sorted({*opening} & {*"aimsx"}))
        body += "\n" if "x" in flags else ""  # which ends a comment
        # In Python's validators, `$` also matches before a final newline.
        return {"pattern": f"^(?{flags}:{body})$(?!\\n)"}


DNS_LABEL = Pattern(
    r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?",
    "a DNS label: 1 to 63 of a-z, 0-9 and '-', with no '-' at either end",
)
DnsLabel: TypeAlias = Annotated[str, DNS_LABEL]
"""A string of 1 to 63 lowercase letters, digits and hyphens, with no hyphen at either end."""
