"""Pydantic's errors as faults, each with its path in the document and none with its input."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import ValidationError

from api_types._codec._problems import faults_under
from api_types._json import Path, render
from api_types._shape import Model, Record, Refusal, passwords_in, shapes_at
from fault import Fault, Invalid
from fault._wording import MOST_FAULTS, MOST_HINTS, hint, printable

OPTION, TAGGED = "\0option", "\0tagged"
"""In an error's location, these mark the member of a union and follow its tag, so that both can be removed."""

_IN_QUOTES = re.compile(r"""(?<!\w)(['"])(.{4,}?)\1(?!\w)""")
_LONGEST_MESSAGE = 1000
_CODES = {
    "missing": "required",
    "extra_forbidden": "unknown-field",
    "literal_error|enum|union_tag_.*": "not-an-option",
    "(greater|less)_than.*|multiple_of|finite_number": "out-of-range",
    ".*too_(short|long)": "wrong-length",
    ".*_type|(int|float|bool)_parsing|int_from_float|none_required": "wrong-type",
    ".*_(parsing|mismatch)|url_.*|decimal_.*": "wrong-format",
}
_MESSAGES = {
    "missing": "is required",
    "union_tag_invalid": "must have one of {expected_tags} as its {discriminator}",
    "uuid_parsing": "must be a UUID",
    "too_short": "must have a length of at least {min_length}",  # Pydantic's own text gives that of a secret
    "too_long": "must have a length of at most {max_length}",
    "model_type": "must be a mapping",
    "bytes_invalid_encoding": "must be valid {encoding}",
    "zoneinfo_str": "must be the name of a time zone",
}


def faults_of(error: ValidationError, model: Model) -> Iterator[Fault]:
    for count, each in enumerate(_closest(error.errors(include_url=False)[: MOST_FAULTS + 1], 0)):
        location, context = each["loc"], each.get("ctx", {})
        noise = {i for i, part in enumerate(location) if str(part).startswith((OPTION, TAGGED)) or part == "[key]"}
        noise |= {index - 1 for index, part in enumerate(location) if part == TAGGED}
        path = tuple(part for index, part in enumerate(location) if index not in noise)
        if isinstance(context.get("error"), Refusal):
            yield from faults_under(path, context["error"].args)
            continue
        code = next((code for types, code in _CODES.items() if re.fullmatch(types, each["type"])), "invalid")
        if code == "unknown-field":
            message = f"unknown field{_hint(model, path) if count < MOST_HINTS else ''}"
        elif each["type"] in _MESSAGES:
            message = _MESSAGES[each["type"]].format_map(context)
        elif code == "invalid":
            message = redacted(each["input"], re.sub("^(Value error|Assertion failed), ", "", each["msg"]))
        else:
            message = re.sub(r"^\w+( input)? should", "must", each["msg"])
        yield Invalid(printable(message[:_LONGEST_MESSAGE]), code=code, field=render(path) or None)


def _closest(errors: Sequence[Any], depth: int) -> list[Any]:
    """Of the members of a union, only the one that came closest has its errors told."""
    groups: dict[object, list[Any]] = {}
    for error in errors:
        groups.setdefault(error["loc"][depth] if depth < len(error["loc"]) else None, []).append(error)
    kept = {part: _closest(group, depth + 1) if part is not None else group for part, group in groups.items()}
    options = [kept.pop(part) for part in groups if str(part).startswith(OPTION)]

    def distance(group: list[Any]) -> tuple[bool, int]:
        return any(len(each["loc"]) == depth + 1 and each["type"].endswith("_type") for each in group), len(group)

    return [error for group in (*kept.values(), min(options, key=distance, default=[])) for error in group]


def _hint(model: Model, path: Path) -> str:
    try:
        holders = shapes_at(model, path[:-1], "")
    except ValueError:
        return ""
    return hint(
        str(path[-1]), dict.fromkeys(key for each in holders if isinstance(each, Record) for key in each.fields)
    )


def redacted(value: Any, message: str) -> str:
    """A validator's words, less what they quote of `value`. A part in quotes goes too, as in `int()`'s errors."""
    texts, folded = {text for text in _texts(value) if text}, message.casefold()
    parts = {part for _, part in _IN_QUOTES.findall(message) if any(part in text for text in texts)}
    quoted = sorted(parts | {text for text in texts if text.casefold() in folded}, key=len, reverse=True)
    patterns = (re.escape(text) if len(text) > 5 else rf"(?<!\w){re.escape(text)}(?!\w)" for text in quoted)
    return re.sub("|".join(patterns), "…", message, flags=re.IGNORECASE) if quoted else message


def secrets_in(value: Any) -> list[Any]:
    return [each for each in _leaves(value) if hasattr(each, "get_secret_value") or passwords_in(str(each))]


def _texts(value: Any) -> Iterator[str]:
    for leaf in _leaves(value):
        if hasattr(leaf, "get_secret_value"):
            yield from _texts(leaf.get_secret_value())
        elif leaf is not None and not isinstance(leaf, bool):
            yield from (str(leaf), str(leaf).strip(), repr(str(leaf))[1:-1], *passwords_in(str(leaf)))


def _leaves(value: Any) -> Iterator[Any]:
    if hasattr(value, "__pydantic_fields_set__"):
        value = vars(value)
    if isinstance(value, dict | list | tuple | set | frozenset):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    else:
        yield value
