"""Every function that is written in Python, and the declarations that the engine's checker lacks."""

import functools
import itertools
import re
from typing import Any

from admission._cel import _lists, _network, _printf, _quantities, _semver, _strings  # noqa: F401
from admission._cel._errors import EvaluationError
from admission._cel._formats import NAMED_FORMATS, complaints, read_go_duration, read_timestamp
from admission._cel._library import OVERLOADS, Overload, function, parse_signature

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
def _authorize(*arguments: Any) -> Any:
    """There is no authorizer without a cluster, so the argument is something else."""
    raise EvaluationError("no such overload")


_SYNTAXES = {
    "int": re.compile("[+-]?[0-9]+"),
    "uint": re.compile("[0-9]+"),
    "double": re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)|nan", re.IGNORECASE),
}
CONVERSIONS = (*_SYNTAXES, "duration", "timestamp")


@function("@convertible(string, string) -> string")
def convertible(text: str, to: str) -> str:
    """`text` for the engine to convert, if Go would. The engine takes more, such as `int(' 1')`."""
    try:
        if to == "duration":
            return f"{read_go_duration(text)}ns"
        if to == "timestamp" and text.isupper() and read_timestamp(text) >= -62_135_596_800 * 10**9:
            return text.replace(",", ".")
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


def checker_config() -> dict[str, Any]:
    """The engine cannot add overloads to a function of its own, so those that need more are declared anew."""
    overloads = [each for name, some in OVERLOADS.items() if not name.startswith("@") for each in some]
    overloads += (parse_signature(each, _authorize) for each in _REWRITTEN)
    overloads += (Overload(name, [*pair], False, "bool", _authorize) for name in _ORDERINGS for pair in _ORDERED)
    declared: dict[str, list[Any]] = {}
    for number, (name, parameters, is_method, result, _) in enumerate(overloads):
        types = [*map(_type, parameters)]
        overload = {"id": f"k8s{number}", "args": types[is_method:], "return": _type(result)}
        declared.setdefault(name, []).append(overload | ({"target": types[0]} if is_method else {}))
    return {
        "stdlib": {"exclude_functions": [{"name": name} for name in (*_ORDERINGS, "string", "matches")]},
        "extensions": EXTENSIONS,
        "functions": [{"name": name, "overloads": some} for name, some in declared.items()],
    }


EXTENSIONS = [{"name": "optional"}, {"name": "two-var-comprehensions"}]


def _type(text: str) -> dict[str, Any]:
    name, _, rest = text.partition("<")
    if name.startswith("~"):
        return {"type_name": name[1:], "is_type_param": True}
    parameters = rest[:-1].split(",", 1) if name == "map" else [rest[:-1]] if rest else []
    return {"type_name": name, "params": [*map(_type, parameters)]}
