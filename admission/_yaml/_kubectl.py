"""Bare scalars as kubectl reads them: by the YAML 1.1 of sigs.k8s.io/yaml, which has no dates and no `1:10`."""

import functools
import math
import re
import struct
from decimal import Decimal
from typing import TypeAlias

from admission._yaml._core_schema import WORDS

Scalar: TypeAlias = str | bool | int | float | None

_WORDS: dict[str, Scalar] = {
    **WORDS,
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(
    r"[-+]?(?:0[xX](?P<b16>[0-9a-fA-F]++)|0[bB](?P<b2>[01]++)|0[oO]?(?P<b8>[0-7]++)|(?P<b10>0|[1-9][0-9]{0,19}))"
)
_SIGN_INSIDE = re.compile(r"\A0b([-+])(?=[01])")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_BETWEEN_DIGITS = re.compile(r"(?<=[0-9])_(?=[0-9])")
_INT64 = 1 << 63
_AMBIGUOUS, LEADING_ZERO = "ambiguous-scalar", "leading-zero"
SECRET_LEADING_ZERO = "is decimal in YAML 1.2, but octal to kubectl; drop the leading 0, or start with 0o for octal"
"""The message for a value that may be secret."""

KUBECTL_WORDS = frozenset(_WORDS)
"""Any other text that starts with a letter is a string to kubectl."""


def kubectl_scalar(text: str, *, key: bool = False) -> Scalar:
    """What kubectl makes of `text` if it has no quotes and no tag. A `key` always becomes a string.

    Raises ValueError where kubectl refuses the document.
    """
    value = _WORDS[text] if text in _WORDS else _number(text) if text[0] in "+-.0123456789" else text
    if isinstance(value, str):
        return value
    if key:
        return _as_key(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("is not a finite number")
    return float(value) if isinstance(value, int) and value >= _INT64 else value


def whole(value: Scalar) -> Scalar:
    """kubectl sends `1.0` as `1`."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < _INT64 else value


def _number(text: str) -> str | int | float:
    digits = _BETWEEN_DIGITS.sub("", text) if text[0] == "." else text.replace("_", "")
    if (match := _INTEGER.fullmatch(signed := _SIGN_INSIDE.sub(r"\g<1>0b", digits))) and match.lastgroup:
        number = int(match[match.lastgroup], int(match.lastgroup[1:])) * (-1 if signed[0] == "-" else 1)
        if -_INT64 <= number < (_INT64 if signed[0] == "+" else 2 * _INT64):
            return number
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def _as_key(value: int | float | None) -> str:
    if value is None or (isinstance(value, int) and value >= _INT64):
        raise ValueError("cannot be a key")
    if isinstance(value, int):
        return str(value).lower()
    if not math.isfinite(single := _float32(value)):
        return str(single).replace("inf", ".inf").replace("nan", ".nan")
    # As Go's %g prints a float32: with the fewest digits that read back the same.
    shortest = next(each for digits in range(9) if _float32(float(each := f"{single:.{digits}e}")) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _float32(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


@functools.lru_cache(256)  # files repeat their few numbers
def kubectl_difference(text: str, ours: Scalar, *, key: bool = False) -> tuple[str, str] | None:
    """A code and a message if kubectl reads a bare scalar otherwise. Only that of `LEADING_ZERO` shows the value."""
    try:
        theirs = kubectl_scalar(text, key=key)
    except ValueError:
        return _AMBIGUOUS, "kubectl refuses this without quotes; quote it"
    if theirs == ours:
        return None
    if key:
        return _AMBIGUOUS, "kubectl reads this key as a boolean or a number, and renames it; quote it"
    if isinstance(ours, str):
        sort = "boolean" if isinstance(theirs, bool) else "number"
        return _AMBIGUOUS, f"is text here, but a {sort} to kubectl; quote it"
    if isinstance(theirs, int):
        return LEADING_ZERO, f"is {ours} in YAML 1.2, but octal for {theirs} to kubectl; write the one that you mean"
    return _AMBIGUOUS, "is too large a number for kubectl to keep; quote it"
