"""A validator's own words, less whatever they quote of its input."""

import re
from collections.abc import Iterator
from typing import Any

_IN_QUOTES = re.compile(r"""(?<!\w)(['"])(.{4,}?)\1(?!\w)""")


def without(value: Any, message: str) -> str:
    """A part of a value goes too if it stands in quotes, as in the errors of `int()`."""
    texts, folded = {text for text in _texts(value) if text}, message.casefold()
    parts = {part for _, part in _IN_QUOTES.findall(message) if any(part in text for text in texts)}
    quoted = sorted(parts | {text for text in texts if text.casefold() in folded}, key=len, reverse=True)
    patterns = (re.escape(text) if len(text) > 5 else rf"(?<!\w){re.escape(text)}(?!\w)" for text in quoted)
    return re.sub("|".join(patterns), "…", message, flags=re.IGNORECASE) if quoted else message


def secrets_in(value: Any) -> list[Any]:
    return [each for each in _leaves(value) if hasattr(each, "get_secret_value")]


def _texts(value: Any) -> Iterator[str]:
    for leaf in _leaves(value):
        if hasattr(leaf, "get_secret_value"):
            yield from _texts(leaf.get_secret_value())
        elif leaf is not None and not isinstance(leaf, bool):
            yield from (str(leaf), str(leaf).strip(), repr(str(leaf))[1:-1])


def _leaves(value: Any) -> Iterator[Any]:
    if hasattr(value, "__pydantic_fields_set__"):
        value = vars(value)
    if isinstance(value, dict | list | tuple | set | frozenset):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    else:
        yield value
