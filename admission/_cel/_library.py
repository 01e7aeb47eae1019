"""The functions that are written in Python: how they are declared to the checker, and called by the engine."""

import functools
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from admission._cel._errors import CannotEvaluate, EvaluationError
from admission._cel._meter import charge, meter, weight
from admission._cel._values import INVALID, untyped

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

    @property
    def types(self) -> list[str]:
        return [*self.parameters, self.result]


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
        overload = _overload(name, *[each[_TYPE] if is_custom(each) else each.__class__ for each in arguments])
        result = overload.run(*[each[_CONTENT] if is_custom(each) else each for each in arguments])
        if overload.result == "bool":
            charge(0)
            return result
        charge(weight(result))
        return _carried(result, overload.result)
    except EvaluationError as error:
        raise ValueError(str(error)) from None  # the engine takes most other classes for a failure of its own
    except (CannotEvaluate, KeyboardInterrupt) as error:
        meter.stopped = error
        raise
    except Exception as error:
        meter.stopped = CannotEvaluate(f"{call[0]} failed with {type(error).__name__}")
        raise


def is_custom(value: Any) -> bool:
    return type(value) is dict and _TYPE in value and _CONTENT in value and value[_TYPE] in _CUSTOM


@functools.lru_cache(maxsize=1024)
def _overload(name: str, *types: type | str) -> Overload:
    """Each argument's type is a class, or the name of a custom type."""
    for overload in OVERLOADS[name]:
        if len(types) == len(overload.parameters) and all(map(_fits, types, overload.parameters)):
            return overload
    raise EvaluationError("no such overload")


def _fits(its_type: type | str, parameter: str) -> bool:
    if isinstance(its_type, str) or parameter[0].isupper():
        return its_type == parameter
    return _CLASSES.get(parameter.partition("<")[0], its_type) is its_type


def _carried(result: Any, its_type: str) -> Any:
    if its_type.startswith("optional_type<"):
        return [] if result is None else [_carried(result, its_type.removeprefix("optional_type<")[:-1])]
    return {_TYPE: its_type, _CONTENT: untyped(result)} if its_type[0].isupper() else untyped(result)


_CUSTOM = ("URL", "IP", "CIDR", "Quantity", "Semver", "Format")


@function("@invalid(map) -> dyn")
def _invalid(marker: dict[int, str]) -> Any:
    raise EvaluationError(marker[INVALID])


@function("@weigh(list) -> bool")
def _weigh(values: list[Any]) -> bool:
    charge(weight(values))
    return True
