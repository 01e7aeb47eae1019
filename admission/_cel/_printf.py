"""`'%s has %d'.format([...])`, as version 2 of the strings extension writes it."""

import math
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from admission._cel._errors import CannotEvaluate, EvaluationError
from admission._cel._library import function, is_custom
from admission._cel._meter import charge

_CLAUSE = re.compile(r"%(?:%|(?:\.([0-9]{0,9}))?(.?))", re.DOTALL)
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_NOT_FINITE = {"nan": "NaN", "inf": "+Inf", "-inf": "-Inf"}
ACCEPTED = {
    "s": {
        "bool",
        "int",
        "uint",
        "double",
        "string",
        "bytes",
        "list",
        "map",
        "timestamp",
        "duration",
        "null_type",
        "type",
    },
    "d": {"int", "uint"},
    "f": {"double", "string"},
    "e": {"double", "string"},
    "b": {"int", "uint", "bool"},
    "o": {"int", "uint"},
    "x": {"int", "uint", "string", "bytes"},
    "X": {"int", "uint", "string", "bytes"},
}
"""The types that each clause takes."""


def clauses(template: str) -> list[str]:
    """The letter of each clause that takes an argument."""
    found = [match for match in _CLAUSE.finditer(template) if match[0] != "%%"]
    for match in found:
        if match[2] not in ACCEPTED or match[1] == "":
            raise EvaluationError("could not parse formatting clause")
    return [match[2] for match in found]


@function("string format(list<dyn>) -> string")
def _format(template: str, arguments: list[Any]) -> str:
    if len(clauses(template)) > len(arguments):
        raise EvaluationError(f"index {len(arguments)} out of range")
    rest = iter(arguments)
    return _CLAUSE.sub(lambda at: "%" if at[0] == "%%" else _clause(at[2], int(at[1] or 6), next(rest)), template)


def _clause(letter: str, precision: int, value: Any) -> str:
    charge(precision)
    if letter == "s":
        return _plain(value)
    if letter in "fe" and (isinstance(value, float) or value in ("NaN", "Infinity", "-Infinity")):
        return _number(float(value), letter, precision)
    if letter in "dboxX" and (type(value) is int or (letter == "b" and isinstance(value, bool))):
        return format(int(value), letter)
    if letter in "xX" and isinstance(value, str | bytearray):
        digits = (value.encode() if isinstance(value, str) else value).hex()
        return digits.upper() if letter == "X" else digits
    raise EvaluationError(f"error during formatting: %{letter} cannot be used on a value of this type")


def _number(value: float, letter: str, precision: int) -> str:
    """As it is written for people, in the United States."""
    if not math.isfinite(value):
        return {"nan": "NaN", "inf": "∞", "-inf": "-∞"}[str(value)]
    if letter == "f":
        return f"{value + 0.0:,.{precision}f}"
    digits, _, exponent = f"{value + 0.0:.6e}".partition("e")  # the precision is taken for a width
    return f"{digits}\u00d710{exponent.removeprefix('+').translate(_RAISED)}".rjust(precision)


def _plain(value: Any) -> str:
    match value:
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case str() | int():
            return str(value)
        case float():
            return _shortest(value)
        case bytearray():
            return value.decode(errors="replace")
        case datetime():
            return re.sub(r"\.?0*\+00:00", "Z", value.isoformat(timespec="microseconds"))
        case timedelta():
            return f"{Decimal(repr(value.total_seconds())).normalize():f}s"
        case list():
            return f"[{', '.join(map(_literal, value))}]"
        case dict() if not is_custom(value):
            entries = sorted((_literal(key), _literal(each)) for key, each in value.items())
            return f"{{{', '.join(map(':'.join, entries))}}}"
        case dict():
            raise EvaluationError("error during formatting: %s cannot be used on a value of this type")
    raise CannotEvaluate("formatting a type is not supported")


def _shortest(value: float) -> str:
    """Go's `%g`."""
    if not math.isfinite(value):
        return _NOT_FINITE[str(value)]
    exact = Decimal(repr(value)).normalize()
    return f"{exact:f}" if -4 <= exact.adjusted() < 6 else f"{value:.{len(exact.as_tuple().digits) - 1}e}"


def _literal(value: Any) -> str:
    """A member of a list or a map."""
    match value:
        case str():
            return f'"{"".join(map(_escaped, value))}"'
        case bytearray():
            return f"b{_literal(_plain(value))}"
        case float():
            return f"{value:.6f}" if math.isfinite(value) else f'"{_NOT_FINITE[str(value)]}"'
        case datetime() | timedelta():
            return f'{"timestamp" if isinstance(value, datetime) else "duration"}("{_plain(value)}")'
    return _plain(value)


def _escaped(char: str) -> str:
    if char in _ESCAPES:
        return f"\\{_ESCAPES[char]}"
    if char.isprintable():
        return char
    return f"\\x{code:02x}" if (code := ord(char)) < 0x80 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
