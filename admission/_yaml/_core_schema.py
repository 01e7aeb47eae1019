"""The scalars of YAML 1.2's core schema: `no`, `1:10` and dates are text."""

import math
import re
from typing import Any

STANDARD_TAG = "tag:yaml.org,2002:"

WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<integer>[-+]?[0-9]{1,400})|(?P<based>0o[0-7]{1,400}|0x[0-9a-fA-F]{1,400})"
    r"|(?P<float>[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)|0o[0-7]++|0x[0-9a-fA-F]++"
)
_TAGGED: dict[str, tuple[type, ...]] = {"int": (int,), "float": (float, int), "bool": (bool,), "null": (type(None),)}


def plain(text: str) -> Any:
    """What unquoted text means. Raises ValueError."""
    if text in WORDS:
        return WORDS[text]
    if text[0] > "9" or not (match := _NUMBER.fullmatch(text)):
        return text
    if match["integer"] or match["based"]:
        return int(text, 10 if match["integer"] else 0)
    if match["float"] and math.isfinite(number := float(text)):
        return number
    raise ValueError("is not a finite number; if it is text, quote it")


def tagged(text: str, tag: str) -> Any:
    """Raises ValueError."""
    name = tag.removeprefix(STANDARD_TAG)
    if tag == "!" or name == "str":
        return text
    if name not in _TAGGED:
        raise custom_tag()
    if type(value := plain(text)) not in _TAGGED[name]:
        raise ValueError(f"is not the !!{name} that its tag says")
    return value


def custom_tag() -> ValueError:
    return ValueError("has a tag that is not supported; if it is text that starts with !, quote it")
