"""Every function that is written in Python, and the declarations that the engine's checker lacks."""

import functools
import itertools
import re
from typing import Any

from admission._cel import _lists, _network, _printf, _quantities, _semver, _strings  # noqa: F401
from admission._cel._errors import EvaluationError
from admission._cel._formats import NAMED_FORMATS, complaints, read_go_duration, read_timestamp
from admission._cel._library import OVERLOADS, Overload, function, parse_signature
from admission._cel._values import duration, timestamp

for _name in NAMED_FORMATS:
    function(f"format.{_name}() -> Format")(functools.partial(str, _name))
function("format.named(string) -> optional_type<Format>")(lambda name: name if name in NAMED_FORMATS else None)
function("Format validate(string) -> optional_type<list<string>>")(lambda name, text: complaints(name, text) or None)


@function(
    "dyn path(string) -> PathCheck",
    "dyn group(string) -> GroupCheck",
    "dyn serviceAccount(string, string) -> dyn",
    "GroupCheck resource(string) -> ResourceCheck",
    *(f"ResourceCheck {each}(string) -> ResourceCheck" for each in ("subresource", "namespace", "name")),
    *(f"ResourceCheck {each}(string) -> ResourceCheck" for each in ("fieldSelector", "labelSelector")),
    *(f"{each} check(string) -> Decision" for each in ("PathCheck", "ResourceCheck")),
    *(
        f"Decision {each}"
        for each in ("allowed() -> bool", "errored() -> bool", "reason() -> string", "error() -> string")
    ),
)
def _never_called(*arguments: Any) -> Any:
    """The authorizer is an error to read, so only some other value can get here."""
    raise EvaluationError("no such overload")


_SYNTAXES = {
    "int": re.compile("[+-]?[0-9]+"),
    "uint": re.compile("[0-9]+"),
    "double": re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)|nan", re.IGNORECASE),
}
_YEARS_1_TO_9999 = range(-62_135_596_800 * 10**9, 253_402_300_800 * 10**9)
CONVERSIONS = (*_SYNTAXES, "duration", "timestamp")


@function("@convertible(string, string) -> dyn")
def convertible(text: str, to: str) -> Any:
    """`text` or its value, for the engine to convert if Go would. The engine takes more, such as `int(' 1')`."""
    try:
        if to == "duration":
            return duration(read_go_duration(text))
        if to == "timestamp" and len(text) > 10 and read_timestamp(text) in _YEARS_1_TO_9999:
            return timestamp(read_timestamp(text))
        if (
            to in _SYNTAXES
            and _SYNTAXES[to].fullmatch(text)
            and ("n" in text.lower() or abs(float(text)) < float("inf"))
        ):
            return text
    except ValueError:
        pass
    raise EvaluationError(f"type conversion error from 'string' to '{to}'")


function("@trimmed(string) -> string")(lambda time: re.sub(r"(\.[0-9]*[1-9])0+(?=[sZ])", r"\1", time))

_ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
_ORDERED = [
    *itertools.product(("int", "uint", "double"), repeat=2),
    *((each, each) for each in ("bool", "string", "bytes", "timestamp", "duration")),
]
_REWRITTEN = (
    "dyn __like__(~T) -> ~T",
    "optional.unwrap(list<optional_type<~T>>) -> list<~T>",
    "list<optional_type<~T>> unwrapOpt() -> list<~T>",
    *(f"string({each}) -> string" for each in ("IP", "CIDR", "bool", "int", "uint", "double", "string", "bytes")),
    *(f"string({each}) -> string" for each in ("timestamp", "duration")),
)
REDECLARED = (*_ORDERINGS, "string", "matches")
"""The engine cannot add overloads to a function of its own, so those that need more are declared anew."""


def declarations() -> dict[str, list[Overload]]:
    declared = {name: some for name, some in OVERLOADS.items() if not name.startswith("@")}
    for overload in (parse_signature(each, _never_called) for each in _REWRITTEN):
        declared.setdefault(overload.name, []).append(overload)
    return declared | {
        name: [Overload(name, [*pair], False, "bool", _never_called) for pair in _ORDERED] for name in _ORDERINGS
    }
