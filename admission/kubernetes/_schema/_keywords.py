"""The keywords that look at one value and not inside it. No message quotes the value, which may be secret."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from admission._cel import regex
from admission.kubernetes._schema._formats import format_named
from api_types._internal import json_type_of, must_be, same_json
from fault._wording import printable, quote, some

_INT64 = range(-(1 << 63), 1 << 63)
_LARGEST_EXACT = (1 << 53) - 1
_SIZES = {"string": ("Length", "character"), "array": ("Items", "item"), "object": ("Properties", "field")}
_BOUNDS = {
    "minimum": ((operator.ge, "at least"), (operator.gt, "more than")),
    "maximum": ((operator.le, "at most"), (operator.lt, "less than")),
}


class Keyword(NamedTuple):
    """A value is told only of the first keyword that it misses."""

    holds: Callable[[Any], object]
    code: str
    message: str
    blocks: bool = False
    """Whether a miss keeps the rules from running on the value, and on all that holds it."""


def keywords_for(schema: Mapping[str, Any], cls: type) -> Iterator[Keyword]:
    """Those that a value of this class can miss."""
    given = json_type_of(cls())
    has_format = format_named(schema.get("format", ""))
    types = ("integer", "string") if schema.get("x-kubernetes-int-or-string") else (schema.get("type"),)
    wrong_type = functools.partial(Keyword, code="wrong-type", blocks=True)
    if given in ("integer", "number") and "integer" in types:
        yield wrong_type(_is_whole if cls is float else lambda value: value in _INT64, message=_not_whole(cls, types))
    elif types[0] and not (
        given in types
        or (given == "integer" and "number" in types)
        or (given == "null" and schema.get("nullable"))
        or (given in ("array", "string") and has_format and {*types}.isdisjoint(("integer", "number")))  # as Go does
    ):
        yield wrong_type(lambda value: False, message=must_be(cls(), *filter(None, types)))
    if options := schema.get("enum"):
        message = f"must be {'one of ' * (len(options) > 1)}{some([*map(quote, options)], 25)}"
        yield Keyword(_among(options, cls), "not-an-option", message, blocks=True)
    if given == "string" and has_format:
        yield Keyword(has_format, "wrong-format", f"must have the format {schema['format']}", blocks=True)
    if given in _SIZES:
        yield from _sizes(schema, *_SIZES[given])
    if given == "string" and (pattern := schema.get("pattern")):
        yield Keyword(regex(pattern).search, "wrong-format", f"must match {printable(pattern)}")
    if given in ("integer", "number"):
        yield from _numbers(schema, cls)


def _not_whole(cls: type, types: tuple[Any, ...]) -> str:
    return must_be(0.5, *types) if cls is float else "must fit in 64 bits"


def _is_whole(number: float) -> bool:
    """As Go's validator has it: to a billionth, and only where a float is exact."""
    if not abs(number) <= _LARGEST_EXACT:
        return False
    whole = math.trunc(number)
    return number == whole or (whole > 0 and (number - whole) / (number + whole) < 1e-9)


def _among(options: list[Any], cls: type) -> Callable[[Any], bool]:
    if cls is str:
        return frozenset(each for each in options if isinstance(each, str)).__contains__
    # Go converts the value to the type of each option, so 1.5 is 1.
    return lambda value: (
        value is not None
        and any(same_json(int(value) if cls is float and type(each) is int else value, each) for each in options)
    )


def _sizes(schema: Mapping[str, Any], suffix: str, unit: str) -> Iterator[Keyword]:
    if (most := schema.get(f"max{suffix}")) is not None:
        message = f"must have at most {most} {unit}{'s' * (most != 1)}"
        yield Keyword(lambda value: len(value) <= most, "wrong-length", message, blocks=True)
    if least := schema.get(f"min{suffix}"):
        message = "must not be empty" if least == 1 else f"must have at least {least} {unit}s"
        yield Keyword(lambda value: len(value) >= least, "wrong-length", message)


def _numbers(schema: Mapping[str, Any], cls: type) -> Iterator[Keyword]:
    """Go compares an integer with the whole part of a bound."""
    for name, senses in _BOUNDS.items():
        if (bound := schema.get(name)) is not None:
            holds, words = senses[schema.get(f"exclusive{name.title()}", False)]
            yield Keyword(_compared(holds, cls(float(bound))), "out-of-range", f"must be {words} {bound}")
    if (step := schema.get("multipleOf")) is not None:
        yield Keyword(_compared(_is_multiple, cls(step)), "out-of-range", f"must be a multiple of {step}")


def _compared(holds: Callable[[Any, Any], bool], bound: float) -> Callable[[Any], bool]:
    return lambda value: holds(value, bound)


def _is_multiple(value: float, step: float) -> bool:
    if step <= 0:
        return False
    return value % step == 0 if isinstance(step, int) else _is_whole(1 / step * value if step < 1 else value / step)
