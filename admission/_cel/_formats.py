"""The formats of text that Kubernetes has names for, with its own words for a miss."""

import base64
import re
from collections.abc import Callable
from datetime import date
from fractions import Fraction

from admission._cel._urls import read_url

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_ENDS = "start and end with an alphanumeric character"
_DATE = "([0-9]{4})-([0-9]{2})-([0-9]{2})"
_CLOCK = "([01][0-9]|2[0-3]):([0-5][0-9]):([0-5][0-9])"
_TIME = f"T{_CLOCK}(?:[.,]([0-9]+))?(?:Z|([+-])([01][0-9]|2[0-4]):([0-5][0-9]|60))"
_UUID = re.compile("[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_BASE64 = re.compile("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})")
_SECOND = 10**9
_GO_UNITS = {
    "ns": 1,
    "us": 1000,
    "µs": 1000,
    "μs": 1000,
    "ms": 10**6,
    "s": _SECOND,
    "m": 60 * _SECOND,
    "h": 3600 * _SECOND,
}
_GO_TERM = re.compile(rf"([0-9]{{1,30}}(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})({'|'.join(_GO_UNITS)})")
_WORDY_UNITS = {
    "ns|nano.*": 1,
    "us|µs|micro.*": 1000,
    "ms|milli.*": 10**6,
    "s|sec.*": _SECOND,
    "m|min.*": 60 * _SECOND,
    "h|hr|hour.*": 3600 * _SECOND,
    "d|day.*": 86_400 * _SECOND,
    "w|wk|week.*": 604_800 * _SECOND,
}


def complaints(name: str, text: str) -> list[str]:
    """What is wrong with `text` in the format `name`, which is one of `NAMED_FORMATS` or `duration`."""
    return _reading(read_duration, "invalid duration")(text) if name == "duration" else NAMED_FORMATS[name](text)


def read_timestamp(text: str) -> int:
    """Nanoseconds since 1970, for a date or an RFC 3339 time. Raises ValueError."""
    if not (found := re.fullmatch(f"{_DATE}(?:{_TIME})?", text)):
        raise ValueError("not a time")
    year, month, day, hour, minute, second, fraction, sign, zone_hours, zone_minutes = found.groups("0")
    days = (
        date(int(year) or 400, int(month), int(day)).toordinal() - date(1970 if int(year) else 2370, 1, 1).toordinal()
    )
    zone = (int(zone_hours) * 60 + int(zone_minutes)) * (-1 if sign == "-" else 1)
    seconds = ((days * 24 + int(hour)) * 60 + int(minute) - zone) * 60 + int(second)
    return seconds * _SECOND + int(fraction[:9].ljust(9, "0"))


def read_go_duration(text: str) -> int:
    """Nanoseconds, for text such as `1h30m`. Raises ValueError."""
    terms = text[1:] if text.startswith(("+", "-")) else text
    if terms != "0" and not re.fullmatch(f"(?:{_GO_TERM.pattern})+", terms):
        raise ValueError("not a duration")
    total = sum(int(Fraction(count) * _GO_UNITS[unit]) for count, unit in _GO_TERM.findall(terms))
    if total >> 63:
        raise ValueError("too long a duration")
    return -total if text.startswith("-") else total


def read_duration(text: str) -> int:
    """Nanoseconds, for a duration in a schema, where `2 days` will do too. Raises ValueError."""
    try:
        return read_go_duration(text)
    except ValueError:
        terms = re.findall(r"(?<![0-9])([0-9]++)[\t\n\f\r ]*+([A-Za-zµ]++)", text)
    known = [
        int(count) * length
        for count, unit in terms
        for names, length in _WORDY_UNITS.items()
        if re.fullmatch(names, unit.lower())
    ]
    if not known or any(int(count) >> 63 for count, _ in terms):
        raise ValueError("not a duration")
    return (sum(known) + (1 << 63)) % (1 << 64) - (1 << 63)


def read_bytes(text: str) -> bytes:
    """Raises ValueError. The server checks the usual alphabet of base64, but then decodes the one for URLs."""
    if "+" in text or "/" in text:
        raise ValueError("not base64")
    return base64.b64decode(text, b"-_", validate=True)


def _date_time(text: str) -> int | None:
    """The format takes more than can be read as a time."""
    day, time, *_ = *text.lower().split("t"), ""
    return read_timestamp(day) if re.fullmatch(f"{_CLOCK}(.[0-9]+)?(z|[+-][0-9]{{2}}:[0-9]{{2}})", time) else None


def _reading(read: Callable[[str], object], complaint: str | None = None) -> Callable[[str], list[str]]:
    def check(text: str) -> list[str]:
        try:
            return [] if read(text) is not None else [str(complaint)]
        except ValueError as error:
            return [complaint or str(error)]

    return check


def _name(text: str, longest: int, pattern: str, rule: str, *examples: str) -> list[str]:
    found = [f"must be no more than {longest} characters"] if len(text) > longest else []
    if not re.fullmatch(pattern, text):
        shown = " or ".join(f"'{example}', " for example in examples)
        found.append(f"{rule} (e.g. {shown}regex used for validation is '{pattern}')")
    return found


def _dns1123_label(text: str) -> list[str]:
    rule = f"a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must {_ENDS}"
    found = _name(text, 63, _LABEL, rule, "my-name", "123-abc")
    return [*found[:-1], "must not contain dots"] if "." in text and not _dns1123_subdomain(text) else found


def _dns1123_subdomain(text: str) -> list[str]:
    rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must"
    return _name(text, 253, rf"{_LABEL}(\.{_LABEL})*", f"{rule} {_ENDS}", "example.com")


def _dns1035_label(text: str) -> list[str]:
    rule = (
        "a DNS-1035 label must consist of lower case alphanumeric characters or '-', "
        "start with an alphabetic character, and end with an alphanumeric character"
    )
    return _name(text, 63, "[a-z]([-a-z0-9]*[a-z0-9])?", rule, "my-name", "abc-123")


def _qualified_name(text: str) -> list[str]:
    rule = f"must consist of alphanumeric characters, '-', '_' or '.', and must {_ENDS}"
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        [miss] = _name("", 63, _NAME, rule, "MyName", "my.name", "123-abc")
        return [f"a qualified name {miss} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"]
    of_prefix = _dns1123_subdomain(prefix) if prefix else ["must be non-empty"] * len(slash)
    of_name = ["must be non-empty"] * (not name) + _name(name, 63, _NAME, rule, "MyName", "my.name", "123-abc")
    return [*(f"prefix part {each}" for each in of_prefix), *(f"name part {each}" for each in of_name)]


def _label_value(text: str) -> list[str]:
    rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must"
    return _name(text, 63, f"({_NAME})?", f"{rule} {_ENDS}", "MyValue", "my_value", "12345")


def _as_prefix(check: Callable[[str], list[str]]) -> Callable[[str], list[str]]:
    return lambda text: check(f"{text[:-2]}a" if len(text) > 1 and text.endswith("-") else text)


NAMED_FORMATS: dict[str, Callable[[str], list[str]]] = {
    "dns1123Label": _dns1123_label,
    "dns1123Subdomain": _dns1123_subdomain,
    "dns1035Label": _dns1035_label,
    "dns1123LabelPrefix": _as_prefix(_dns1123_label),
    "dns1123SubdomainPrefix": _as_prefix(_dns1123_subdomain),
    "dns1035LabelPrefix": _as_prefix(_dns1035_label),
    "qualifiedName": _qualified_name,
    "labelValue": _label_value,
    "uri": _reading(read_url),
    "uuid": _reading(_UUID.fullmatch, "does not match the UUID format"),
    "byte": _reading(_BASE64.fullmatch, "invalid base64"),
    "date": _reading(lambda text: read_timestamp(text) if len(text) == 10 else None, "invalid date"),
    "datetime": _reading(_date_time, "invalid datetime"),
}
