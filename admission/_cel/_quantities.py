"""Kubernetes' functions on quantities. Its parser takes more than `api_types.Quantity` does, and rounds."""

import decimal
import functools
import re
from decimal import Decimal
from typing import Any

from admission._cel._errors import EvaluationError
from admission._cel._library import comparisons, function, succeeds

_SYNTAX = re.compile(r"([+-]?)0*+([0-9]*+)(?:\.([0-9]*+))?(?:([KMGTPE])i|[eE]([+-]?[0-9]{1,18})|([numkMGTPE]?))")
_EXPONENTS = {suffix: 3 * power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)}
_EXACT = decimal.Context(prec=1000, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[decimal.Inexact])
_ROUNDING_UP = decimal.Context(prec=1000, rounding=decimal.ROUND_UP, Emin=decimal.MIN_EMIN)
_LARGEST = (1 << 63) - 1


def _content(amount: Decimal, is_integer: bool) -> list[Any]:
    """Go tells `1` from `1000m` in `isInteger`, but not in `==`. CEL does the same with 0 and 0.0."""
    return [str(amount.normalize(_EXACT) or 0), 0 if is_integer and -_LARGEST <= amount <= _LARGEST else 0.0]


def _amount(quantity: list[Any]) -> Decimal:
    return Decimal(quantity[0])


@function("quantity(string) -> Quantity")
def _quantity(text: str) -> list[Any]:
    return _remembered(text) if len(text) < 100 else _parse(text)


def amount_of_quantity(text: str) -> Decimal:
    """With no trailing zero. Raises EvaluationError."""
    return _amount(_quantity(text))


def _parse(text: str) -> list[Any]:
    if not text or not (found := _SYNTAX.fullmatch(text)):
        raise EvaluationError(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    sign, whole, fraction, binary, written_exponent, suffix = found.groups("")
    whole = whole or "0"
    if binary:
        power = "KMGTPE".index(binary) + 1
        amount = min(_EXACT.multiply(Decimal(f"{whole}.{fraction}"), 1024**power), Decimal(_LARGEST))
        scale, is_small = 0, not fraction and len(whole) + 3 * power <= 14
    else:
        exponent = int(written_exponent) if written_exponent else _EXPONENTS[suffix]
        amount, scale = Decimal(f"{whole}.{fraction}e{exponent}"), exponent - len(fraction)
        is_small = len(whole + fraction) <= 18 and scale >= -9
    if not is_small and not re.match(r"[+-]?\.?[0-9]", text):
        raise EvaluationError("unable to parse numeric part of quantity")
    if int(amount.as_tuple().exponent) < -9:
        amount = amount.quantize(Decimal("1e-9"), context=_ROUNDING_UP)
    return _content(amount.copy_negate() if sign == "-" else amount, is_small and scale >= 0)


_remembered = functools.lru_cache(maxsize=1024)(_parse)


@function("Quantity isInteger() -> bool")
def _is_integer(quantity: list[Any]) -> bool:
    return isinstance(quantity[1], int)


@function("Quantity asInteger() -> int")
def _as_integer(quantity: list[Any]) -> int:
    if not _is_integer(quantity):
        raise EvaluationError("cannot convert value to integer")
    return int(_amount(quantity))


@function("Quantity add(Quantity) -> Quantity", "Quantity add(int) -> Quantity")
def _add(left: list[Any], right: list[Any] | int, sign: int = 1) -> list[Any]:
    right = _content(Decimal(right), True) if isinstance(right, int) else right
    counted = [each for each in (left, right) if _amount(each)] or [left]
    return _content(_EXACT.fma(_amount(right), sign, _amount(left)), all(map(_is_integer, counted)))


function("Quantity sub(Quantity) -> Quantity", "Quantity sub(int) -> Quantity")(
    lambda left, right: _add(left, right, -1)
)
function("isQuantity(string) -> bool")(succeeds(_quantity))
function("sign(Quantity) -> int")(lambda quantity: int(_amount(quantity).compare(0)))
function("Quantity asApproximateFloat() -> double")(lambda quantity: float(_amount(quantity)))
comparisons("Quantity", _amount)
