"""The types that a document holds as text."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

from api_types._shape import _quantity as quantity


class Format(NamedTuple):
    syntax: re.Pattern[str]
    expected: str
    read: Callable[[str], Any]
    """Takes text of that syntax. It may raise ValueError or OverflowError."""
    write: Callable[[Any], str] = str
    name: str | None = None
    """What JSON Schema calls it."""
    is_amount: bool = False
    """Whether a number may stand for its text."""


_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,9})?"
_ISO_DURATION = f"P(?=.)(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
_MICROSECONDS = {"w": 604_800 * 10**6, "d": 86_400 * 10**6, "h": 3600 * 10**6, "m": 60 * 10**6, "s": 10**6, "ms": 1000}


def _read_duration(text: str) -> timedelta:
    parts = re.findall(f"({_NUMBER})(ms|us|[wdhms])", text.lower())
    length = timedelta(microseconds=round(sum(Fraction(count) * _MICROSECONDS.get(unit, 1) for count, unit in parts)))
    return -length if text.startswith("-") else length


def _write_duration(value: timedelta) -> str:
    length = abs(value)
    seconds = f"{length.seconds % 60}.{length.microseconds:06}".rstrip("0").rstrip(".")
    parts = ((str(length.seconds // 3600), "H"), (str(length.seconds // 60 % 60), "M"), (seconds, "S"))
    clock = "".join(count + unit for count, unit in parts if count != "0")
    days = f"{length.days}D" if length.days else ""
    return f"{'-' * (value.days < 0)}P{days}" + (f"T{clock or '0S'}" if clock or not days else "")


FORMATS: dict[type, Format] = {
    datetime: Format(
        re.compile(rf"{_DAY}[Tt]{_CLOCK}:[0-5][0-9](?:\.[0-9]+)?(?:[Zz]|[+-]{_CLOCK})"),
        "must be an RFC 3339 time with its zone, such as 2030-01-31T09:00:00Z",
        lambda text: datetime.fromisoformat(text.upper()),
        lambda value: value.isoformat().replace("+00:00", "Z"),
        "date-time",
    ),
    date: Format(re.compile(_DAY), "must be a date such as 2030-01-31", date.fromisoformat, name="date"),
    timedelta: Format(
        re.compile(f"-?(?:{_ISO_DURATION}|(?:{_NUMBER}(?:ms|us|[dhms])){{1,6}})"),
        "must be a duration such as PT1H30M or 1h30m",
        _read_duration,
        _write_duration,
    ),
    UUID: Format(
        re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"), "must be a UUID", UUID, name="uuid"
    ),
    Decimal: Format(
        re.compile(r"[+-]?(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64})(?:[eE][+-]?[0-9]{1,2})?"),
        'must be a decimal number such as "9.99"',
        Decimal,
        is_amount=True,
    ),
    quantity.Quantity: Format(quantity.SYNTAX, quantity.EXPECTED, quantity.Quantity, is_amount=True),
}
