"""The code for each standard function whose meaning in the engine is not the one that it has in Go."""

import functools
from collections.abc import Callable

from admission._cel._code import IT, Code, call, choice, has_type, list_of, literal, loop, map_of, method, name, with_it
from admission._cel._standard import CONVERSIONS

NONE = call("optional.none")
_DURATION = has_type(IT, "google.protobuf.Duration")


def python(function: str, *arguments: Code) -> Code:
    return call("@python", list_of(literal(function), *arguments))


_CONTENT = choice(has_type(IT, "optional_type"), method("orValue", IT, literal(None)), IT)
_IT_OR_EMPTY = choice(
    has_type(IT, "map"),
    IT,
    choice(call("_||_", has_type(_CONTENT, "map"), has_type(_CONTENT, "list")), _CONTENT, map_of()),
)


def or_empty(value: Code) -> Code:
    """For `has()` and `.?`, which look inside an optional, and take null or another scalar for an empty map."""
    return with_it(value, _IT_OR_EMPTY)


_IT_IF_VALID = choice(has_type(_CONTENT, "map"), python("@invalid", _CONTENT), IT)


def if_valid(scalar: Code) -> Code:
    """An error in place of the mark of a value that does not fit its schema."""
    return with_it(scalar, _IT_IF_VALID)


_WEIGHED = choice(python("@weigh", list_of(IT)), IT, IT)
_OPTIONAL_WEIGHED = choice(python("@weigh", list_of(list_of(IT, optional=[0]))), IT, IT)


def weighed(value: Code, is_optional: bool) -> Code:
    """`value`, once the meter has been charged for a copy of it."""
    return with_it(value, _OPTIONAL_WEIGHED if is_optional else _WEIGHED)


def _convert(to: str, value: Code) -> Code:
    return call(to, with_it(value, choice(has_type(IT, "string"), python("@convertible", IT, literal(to)), IT)))


_AS_STRING = choice(
    has_type(IT, "map"),
    python("@string", IT),
    choice(
        call("_||_", _DURATION, has_type(IT, "google.protobuf.Timestamp")),
        python("@trimmed", call("string", IT)),
        call("string", IT),
    ),
)


def _milliseconds(value: Code, *zone: Code) -> Code:
    of_seconds = choice(_DURATION, call("_*_", method("getSeconds", IT), literal(1000)), literal(0))
    return with_it(value, call("_+_", of_seconds, method("getMilliseconds", IT, *zone)))


# The engine copies a list to add to it, and frees nothing until it is done: 1.6 GB for a map() of 10,000 items. So a
# loop collects into a short list, which it moves to a long one now and then.
NOTHING_COLLECTED = list_of(list_of(), list_of())
_LONG, _SHORT = (call("_[_]", name("@result"), literal(index)) for index in (0, 1))
COLLECTED = call("_+_", _LONG, _SHORT)
_IT_COLLECTED = choice(
    call("_<_", call("size", _SHORT), literal(100)), list_of(_LONG, call("_+_", _SHORT, IT)), list_of(COLLECTED, IT)
)


def collect(items: Code) -> Code:
    return with_it(items, _IT_COLLECTED)


def _or(function: str, optional: Code, other: Code) -> Code:
    """On a value that is no optional, Go gives that value."""
    return with_it(optional, choice(has_type(IT, "optional_type"), method(function, IT, other), IT))


def _unwrap(optionals: Code) -> Code:
    step = collect(list_of(name("@optional"), optional=[0]))
    return loop(["@optional"], "@result", optionals, NOTHING_COLLECTED, literal(True), step, COLLECTED)


REWRITES: dict[str, Callable[..., Code]] = {
    **{to: functools.partial(_convert, to) for to in CONVERSIONS},
    "string": lambda value: with_it(value, _AS_STRING),
    "getMilliseconds": _milliseconds,
    **{function: functools.partial(_or, function) for function in ("or", "orValue")},
    "optional.unwrap": _unwrap,
    "unwrapOpt": _unwrap,
}
