"""The functions on text: CEL's strings extension at version 2, and regular expressions."""

import functools
import itertools
import re
import string
from typing import Any

import re2

from admission._cel._errors import EvaluationError
from admission._cel._library import function
from admission._cel._meter import PER_VALUE, charge

SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_QUOTED = str.maketrans({char: f"\\{letter}" for char, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})

function("string lowerAscii() -> string")(lambda text: text.translate(_LOWER))
function("string upperAscii() -> string")(lambda text: text.translate(_UPPER))
function("string trim() -> string")(lambda text: text.strip(SPACE))
function("strings.quote(string) -> string")(lambda text: f'"{text.translate(_QUOTED)}"')


def _within(index: int, length: float) -> int:
    if not 0 <= index <= length:
        raise EvaluationError(f"index out of range: {index}")
    return index


@function("string charAt(int) -> string")
def _char_at(text: str, index: int) -> str:
    return text[_within(index, len(text)) : index + 1]


@function("string indexOf(string) -> int", "string indexOf(string, int) -> int")
def _index_of(text: str, part: str, start: int = 0) -> int:
    return text.find(part, _within(start, float("inf"))) if part else start


@function("string lastIndexOf(string) -> int", "string lastIndexOf(string, int) -> int")
def _last_index_of(text: str, part: str, start: int | None = None) -> int:
    charge(len(text) * (1 + len(part) // 100))  # searching backwards is not linear
    if start is None:
        return text.rfind(part)
    if not part:
        return start
    return text.rfind(part, 0, start + len(part)) if _within(start, float("inf")) < len(text) else -1


@function("string substring(int) -> string", "string substring(int, int) -> string")
def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise EvaluationError(f"invalid substring range. start: {start}, end: {end}")
    return text[_within(start, len(text)) : None if end is None else _within(end, len(text))]


@function("string replace(string, string) -> string", "string replace(string, string, int) -> string")
def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    charge(len(new) * (text.count(old) if count < 0 else min(count, text.count(old))))
    return text.replace(old, new, count)


@function("string split(string) -> list<string>", "string split(string, int) -> list<string>")
def _split(text: str, separator: str, count: int = -1) -> list[str]:
    charge(text.count(separator))
    if count == 0:
        return []
    if separator:
        return text.split(separator, max(count - 1, -1))
    return [*text[: count - 1], text[count - 1 :]] if 0 < count < len(text) else [*text]


@function("list<string> join() -> string", "list<string> join(string) -> string")
def _join(parts: list[Any], separator: str = "") -> str:
    if not all(isinstance(part, str) for part in parts):
        raise EvaluationError("join: invalid input, as an item is not a string")
    charge(len(separator) * len(parts))
    return separator.join(parts)


@functools.lru_cache(maxsize=512)
def regex(pattern: str) -> Any:
    """The compiled RE2 pattern, whose searches take linear time. Raises ValueError."""
    if r"\C" in re.findall(r"(?s)\\Q.*?(?:\\E|\Z)|\\.", pattern):  # any one byte, which Go's RE2 lacks
        raise ValueError(r"error parsing regexp: invalid escape sequence: \C")
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"error parsing regexp: {error.args[0].decode(errors='replace')}") from None


def _regex_for(text: str, pattern: str) -> Any:
    charge((len(text) + 1) * (len(pattern) // 4 + 1))
    try:
        return regex(pattern)
    except ValueError as error:
        raise EvaluationError(error) from None


@function("string matches(string) -> bool", "matches(string, string) -> bool")
def _matches(text: str, pattern: str) -> bool:
    return _regex_for(text, pattern).search(text.encode()) is not None


@function("string find(string) -> string")
def _find(text: str, pattern: str) -> str:
    return "".join(_find_all(text, pattern, 1))


@function("string findAll(string) -> list<string>", "string findAll(string, int) -> list<string>")
def _find_all(text: str, pattern: str, count: int = -1) -> list[str]:
    found, last_end = list[str](), -1
    for match in itertools.takewhile(lambda _: len(found) != count, _regex_for(text, pattern).finditer(text)):
        charge(PER_VALUE)
        if match.end() != last_end:  # Go skips an empty match that touches the one before
            found.append(match[0])
        last_end = match.end()
    return found
