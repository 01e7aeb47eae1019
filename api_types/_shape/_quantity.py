"""Amounts in the syntax of Kubernetes."""

import functools
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

SYNTAX = re.compile(
    r"([+-]?(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64}))([KMGTPE]i|[eE][+-]?[0-9]{1,3}|[numkMGTPE]?)"
)
EXPECTED = 'must be a quantity such as "500m" or "10Gi"'
_BINARY = {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)}
_UNITS = _BINARY | _DECIMAL


@functools.total_ordering
class Quantity:
    """An exact amount such as `"500m"` or `"10Gi"`. It compares and adds by value, and prints as it was written.

    Raises ValueError for any other text.
    """

    __slots__ = ("_text", "_value")

    def __init__(self, amount: "str | int | float | Decimal | Quantity") -> None:
        if not (match := SYNTAX.fullmatch(text := str(amount))):
            raise ValueError(EXPECTED)
        self._text = text
        self._value = Fraction(match[1]) * (_UNITS.get(match[2]) or Fraction(10) ** int(match[2][1:]))

    @property
    def value(self) -> Fraction:
        """The amount with no suffix."""
        return self._value

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Quantity({self._text!r})"

    def __hash__(self) -> int:
        return hash(self._value)

    def __bool__(self) -> bool:
        return bool(self._value)

    def __int__(self) -> int:
        return int(self._value)

    def __float__(self) -> float:
        return float(self._value)

    def __eq__(self, other: object) -> bool:
        return self._value == (other.value if isinstance(other, Quantity) else other)

    def __lt__(self, other: "Quantity | float | Decimal") -> bool:
        return self._value < (other.value if isinstance(other, Quantity) else other)

    def __add__(self, other: "Quantity | int") -> "Quantity":
        return Quantity(format_amount(self._value + Quantity(other).value, like=(self, other)))

    __radd__ = __add__

    def __sub__(self, other: "Quantity | int") -> "Quantity":
        return Quantity(format_amount(self._value - Quantity(other).value, like=(self, other)))

    def __mul__(self, factor: int) -> "Quantity":
        return Quantity(format_amount(self._value * Quantity(factor).value, like=(self,)))

    __rmul__ = __mul__

    @property
    def __pydantic_serializer__(self) -> Any:
        """Pydantic dumps a bound or a default, as in `Field(le=Quantity("1Gi"))`, without knowing its type."""
        from pydantic_core import SchemaSerializer, core_schema

        return SchemaSerializer(core_schema.any_schema(serialization=core_schema.to_string_ser_schema()))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(
            cls,
            json_schema_input_schema=core_schema.union_schema([core_schema.str_schema(), core_schema.float_schema()]),
            serialization=core_schema.to_string_ser_schema(),
        )


def amount_of(value: object) -> Fraction | None:
    """The exact value of a number or a quantity, or of the text of one. None for anything else."""
    if isinstance(value, Quantity):
        return value.value
    if isinstance(value, int) and not isinstance(value, bool):
        return Fraction(value)
    is_amount = isinstance(value, str | float | Decimal) and SYNTAX.fullmatch(str(value))
    return Quantity(str(value)).value if is_amount else None


def format_amount(value: Fraction, like: tuple[object, ...]) -> str:
    """`value` exactly, with a suffix if one of the amounts in `like` has one."""
    suffixes = {match[2] for each in like if (match := SYNTAX.fullmatch(str(each)))} - {""}
    units = [*(_BINARY if suffixes & _BINARY.keys() else ()), *(_DECIMAL if suffixes & _UNITS.keys() else ())]
    for suffix in sorted(units, key=lambda each: (each not in _BINARY, -_UNITS[each])):
        if value and (count := value / _UNITS[suffix]).denominator == 1:
            return f"{count}{suffix}"
    places = next(count for count in range(value.denominator.bit_length()) if 10**count % value.denominator == 0)
    return f"{Decimal(f'{value * 10**places}e-{places}'):f}"
