"""The functions that are written in Python: how they are declared to the checker, and called by the engine."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from admission._cel._errors import CannotEvaluate, EvaluationError
from admission._cel._meter import charge, meter, weight
from admission._cel._values import untyped

F = TypeVar("F", bound=Callable[..., Any])

_SIGNATURE = re.compile(r"(?:(?P<target>\S+) )?(?P<name>[\w.@]+)\((?P<parameters>.*)\) -> (?P<result>.+)")
_CLASSES: dict[str, type] = {
    "bool": bool,
    "int": int,
    "uint": int,
    "double": float,
    "string": str,
    "bytes": bytearray,
    "timestamp": datetime,
    "duration": timedelta,
    "list": list,
    "map": dict,
}
_TYPE, _CONTENT = 0, 1
"""The engine has no custom types, so a value of one is a map with these keys, which no JSON object can have."""


class Overload(NamedTuple):
    name: str
    parameters: list[str]
    is_method: bool
    result: str
    run: Callable[..., Any]


OVERLOADS: dict[str, list[Overload]] = {}


def function(*signatures: str) -> Callable[[F], F]:
    """Adds overloads such as `isURL(string) -> bool`, or for a method, `string find(string) -> string`.

    A type with a capital is a custom one. The function takes and gives its content, which is any value that is equal
    just when the two are. For an optional it gives None or the value. A name with `@` is for `_lowering` alone.
    """

    def add(run: F) -> F:
        for signature in signatures:
            overload = parse_signature(signature, run)
            OVERLOADS.setdefault(overload.name, []).append(overload)
        return run

    return add


def succeeds(read: Callable[..., object]) -> Callable[..., bool]:
    """Makes `isIP` of `ip`."""

    def test(*arguments: Any) -> bool:
        try:
            read(*arguments)
        except (EvaluationError, ValueError):
            return False
        return True

    return test


def comparisons(its_type: str, order: Callable[[Any], Any]) -> None:
    """Adds the methods that compare two values of a custom type."""
    function(f"{its_type} isLessThan({its_type}) -> bool")(lambda a, b: order(a) < order(b))
    function(f"{its_type} isGreaterThan({its_type}) -> bool")(lambda a, b: order(a) > order(b))
    function(f"{its_type} compareTo({its_type}) -> int")(lambda a, b: (order(a) > order(b)) - (order(a) < order(b)))


def parse_signature(signature: str, run: Callable[..., Any]) -> Overload:
    found: Any = _SIGNATURE.fullmatch(signature)
    parameters = [*filter(None, (found["target"], *found["parameters"].split(", ")))]
    return Overload(found["name"], parameters, bool(found["target"]), found["result"], run)


def dispatch(call: list[Any]) -> Any:
    """Takes a function's name and then its arguments, as the engine cannot pass a lone value of unknown type."""
    try:
        name, *arguments = call
        for overload in OVERLOADS[name]:
            if len(arguments) == len(overload.parameters) and all(map(_fits, arguments, overload.parameters)):
                contents = (each[_CONTENT] if is_custom(each) else each for each in arguments)
                result = _carried(overload.run(*contents), overload.result)
                charge(weight(result))
                return untyped(result)
        raise EvaluationError("no such overload")
    except EvaluationError as error:
        raise ValueError(f"<<{error}>>") from None
    except (CannotEvaluate, KeyboardInterrupt) as error:
        meter.stopped = error
        raise
    except Exception as error:
        meter.stopped = CannotEvaluate(f"{call[0]} failed with {type(error).__name__}")
        raise


def is_custom(value: Any) -> bool:
    return type(value) is dict and _TYPE in value and _CONTENT in value and value[_TYPE] in _CUSTOM


def _fits(value: Any, parameter: str) -> bool:
    if parameter[0].isupper():
        return is_custom(value) and value[_TYPE] == parameter
    expected = _CLASSES.get(parameter.partition("<")[0])
    return (expected is None or type(value) is expected) and not is_custom(value)


def _carried(result: Any, its_type: str) -> Any:
    if its_type.startswith("optional_type<"):
        return [] if result is None else [_carried(result, its_type.removeprefix("optional_type<")[:-1])]
    return {_TYPE: its_type, _CONTENT: result} if its_type[0].isupper() else result


_CUSTOM = ("URL", "IP", "CIDR", "Quantity", "Semver", "Format")


@function("@weigh(list) -> bool")
def _weigh(values: list[Any]) -> bool:
    charge(weight(values))
    return True
