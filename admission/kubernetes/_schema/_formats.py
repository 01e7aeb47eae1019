"""The string formats that kube-apiserver enforces. They follow Go's parsers, and not JSON Schema."""

import functools
import ipaddress
import re
from collections.abc import Callable

from admission._cel import complaints, regex

_HEX = "[0-9a-fA-F]"
_BYTE = "(?:0|[1-9][0-9]?|1[0-9]{2}|2[0-4][0-9]|25[0-5])"
_ATOM = r'[^\x00-\x20\x7f()<>\[\]:;@\\,."]+'
_QUOTED = r'"(?:[^\x00-\x08\x0a-\x1f\x7f"\\]|\\[^\x00-\x08\x0a-\x1f\x7f])+"'
_ADDRESS = rf"(?:{_ATOM}(?:\.{_ATOM})*|{_QUOTED})@[ \t]*(?:{_ATOM}(?:\.{_ATOM})*|\[[0-9a-fA-F.:]*[.:][0-9a-fA-F]*\])"
_PHRASE = rf'(?:{_ATOM}|{_QUOTED}|""|[. \t])'
_COMMENTS = r"(?:[ \t]|\([^()]*\))*"
_MAILBOX = rf"[ \t]*(?:{_ADDRESS}|(?:{_PHRASE}+{_COMMENTS})?<[ \t]*{_ADDRESS}>){_COMMENTS}"
_LETTER = r"[a-zA-Z0-9\p{S}\p{L}]"
_LETTER_OR_DASH = r"[a-zA-Z0-9\p{S}\p{L}-]"
_HOSTNAME = rf"{_LETTER}-?{_LETTER}*|(?:{_LETTER}(?:{_LETTER_OR_DASH}*{_LETTER})?\.)+[a-zA-Z\p{{L}}]{{2,}}"
_CARDS = (
    "4[0-9]{12}(?:[0-9]{3})?|5[1-5][0-9]{14}|6(?:011|5[0-9]{2})[0-9]{12}|3[47][0-9]{13}"
    "|3(?:0[0-5]|[68][0-9])[0-9]{11}|(?:2131|1800|35[0-9]{3})[0-9]{11}"
)


def format_named(name: str) -> Callable[[str], object] | None:
    """What tells whether a string has the format, or None if the server ignores it."""
    return _FORMATS.get(name.replace("-", ""))


def _matches(pattern: str, text: str) -> bool:
    return bool(regex(pattern).fullmatch(text))


def _matching(pattern: str) -> Callable[[str], bool]:
    return functools.partial(_matches, pattern)


def has_format(name: str) -> Callable[[str], bool]:
    """For one that CEL knows by name too, such as dns1123Label."""
    return lambda text: not complaints(name, text)


def _uuid(version: int, variant: str) -> Callable[[str], bool]:
    return _matching(f"{_HEX}{{8}}-?{_HEX}{{4}}-?{version}{_HEX}{{3}}-?{variant}{_HEX}{{3}}-?{_HEX}{{12}}")


def address_bits(text: str) -> int:
    """32 or 128 for an IP address, and otherwise 0. Its numbers may have leading zeros."""
    try:
        return (
            0
            if "%" in text
            else ipaddress.ip_address(re.sub("(?<![0-9a-fA-F])0+(?=[0-9a-fA-F])", "", text)).max_prefixlen
        )
    except ValueError:
        return 0


def _is_ipv6(text: str) -> bool:
    try:
        return "%" not in text and ipaddress.ip_address(text).version == 6
    except ValueError:
        return False


def is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    found = re.fullmatch("0*([0-9]{1,3})", length)
    return found is not None and 0 < address_bits(address) >= int(found[1])


def _is_mac(text: str) -> bool:
    for separator, digits in ((":", 2), ("-", 2), (".", 4)):
        groups = text.split(separator)
        if len(groups) * digits in (12, 16, 40) and all(re.fullmatch(_HEX * digits, each) for each in groups):
            return True
    return False


def _is_hostname(text: str) -> bool:
    octets = text.encode()
    return len(octets) <= 255 and max(map(len, octets.split(b"."))) <= 63 and _matches(_HOSTNAME, text)


def _is_isbn10(text: str) -> bool:
    if not re.fullmatch("[0-9]{9}[0-9X]", digits := re.sub(r"[\t\n\f\r -]", "", text)):
        return False
    return sum(place * "0123456789X".index(each) for place, each in enumerate(digits, 1)) % 11 == 0


def _is_isbn13(text: str) -> bool:
    if not re.fullmatch("[0-9]{13}", digits := re.sub(r"[\t\n\f\r -]", "", text)):
        return False
    return sum(int(each) * (3 if place % 2 else 1) for place, each in enumerate(digits)) % 10 == 0


def _is_credit_card(text: str) -> bool:
    if not re.fullmatch(_CARDS, digits := re.sub("[^0-9]", "", text)):
        return False
    return sum(sum(divmod(int(each) * (1 + place % 2), 10)) for place, each in enumerate(digits[::-1])) % 10 == 0


_FORMATS: dict[str, Callable[[str], object]] = {
    **{name: has_format(name) for name in ("byte", "date", "datetime", "duration", "uri", "uuid")},
    "bsonobjectid": _matching(f"{_HEX}{{24}}"),
    "cidr": is_cidr,
    "creditcard": _is_credit_card,
    "email": _matching(rf"{_MAILBOX}|{_PHRASE}+:{_MAILBOX};{_COMMENTS}"),
    "hexcolor": _matching(f"#?(?:{_HEX}{{3}}){{1,2}}"),
    "hostname": _is_hostname,
    "ipv4": lambda text: "." in text and address_bits(text),
    "ipv6": _is_ipv6,
    "isbn": lambda text: _is_isbn10(text) or _is_isbn13(text),
    "isbn10": _is_isbn10,
    "isbn13": _is_isbn13,
    "mac": _is_mac,
    "password": lambda text: True,
    "rgbcolor": _matching(rf"rgb\(\s*{_BYTE}\s*,\s*{_BYTE}\s*,\s*{_BYTE}\s*\)"),
    "ssn": _matching("[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}"),
    "uuid3": _uuid(3, _HEX),
    "uuid4": _uuid(4, "[89abAB]"),
    "uuid5": _uuid(5, "[89abAB]"),
}
