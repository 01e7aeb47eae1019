"""A schema's regular expressions, with the meaning that ECMA-262 gives them.

They run on `regex`, which has lookarounds and backreferences, takes a timeout, and lets other threads run meanwhile.
Its syntax is Python's and more, so each pattern is rewritten for it. Syntax that only Python's `re` has is kept.
"""

import functools
import re
import unicodedata
from collections.abc import Iterator

import attrs
import regex

from api_types.v1alpha1._json_schema._budget import TooCostly

MAX_SIZE = 100_000
MAX_NESTING = 50
_CACHED_SIZE = 1000
_LONGEST_REWRITTEN = 3 * MAX_SIZE

# To search for a literal, `regex` builds a table in time that is cubic in its length, and heeds no timeout meanwhile.
_LONGEST_LITERAL = 64
_ENDS_A_LITERAL = r"(?!\A\Z.)"

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_SETS = {"d": "[0-9]", "w": "[0-9A-Za-z_]", "s": f"[{_SPACE}]"}
_SETS |= {letter.upper(): f"[^{members[1:]}" for letter, members in _SETS.items()}
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ANCHORS = {r"\A": r"\A", r"\Z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
_LINE_BREAKS = r"\n\r\u2028\u2029"

_ESCAPE = r"""\\(?: u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w | [upPN]\{[\w =-]+\} | x\w{2} | u\w{4} | U\w{8} | c[A-Za-z]
    | [0-7]{1,3} | . )"""
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.VERBOSE | re.DOTALL | re.ASCII)
_TOKEN = re.compile(
    rf"""
      (?P<comment> \(\?\#[^)]*+\) )
    | (?P<flags> \(\?(?P<on>[aimsux]*)(?:-(?P<off>[imsx]+))?(?P<scope>[:)]) )
    | (?P<open> \((?:\?(?:[=!>]|<[=!]|P?<\w+>|\(\w+\))|(?![?*])) )
    | (?P<reference> \\(?![0-7]{{3}})[1-9][0-9]?|\\k<\w+>|\(\?P=\w+\) )
    | (?P<repeat> (?:[*+?]|\{{(?=[0-9,])(?P<least>[0-9]*+)(?:,[0-9]*+)?\}})[?+]? )
    # In ECMA-262 these two are whole sets. Where that would leave a stray "]", they start a set, as in Python.
    | (?P<bare_set> \[\^?\](?!\[\]|(?>(?:\\.|[^\[\]\\]++)*)\]) )
    | (?P<set> \[(?P<negated>\^?+)(?P<members>\]?+(?>(?:\\.|[^\]\\]++)*))\] )
    | {_ESCAPE} | .
    """,
    re.VERBOSE | re.DOTALL,
)


class Patterns:
    """The patterns of one check. Only small ones are kept for the next."""

    def __init__(self) -> None:
        self._compiled: dict[str, regex.Pattern[str]] = {}

    def compile(self, pattern: str) -> "regex.Pattern[str]":
        """Raises ValueError if it is no regular expression, and TooCostly if it is past a limit."""
        if pattern not in self._compiled:
            text, size = _translate(pattern)
            self._compiled[pattern] = (_compile_small if size <= _CACHED_SIZE else _compile)(text)
        return self._compiled[pattern]

    def is_valid(self, pattern: str) -> bool:
        try:
            self.compile(pattern)
        except ValueError:
            return False
        return True


def _compile(text: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(f"(?-f){text}", regex.VERSION1)  # for nested sets, but without its full case folding
    except (regex.error, OverflowError) as error:
        raise ValueError(error) from None
    finally:
        regex.purge()  # it keeps hundreds of patterns whatever their size, even with cache_pattern=False


_compile_small = functools.lru_cache(maxsize=128)(_compile)


@attrs.define
class _Group:
    flags: set[str]
    size: int = 0
    """With its repeats written out, which `regex` does when it compiles."""


def _translate(pattern: str) -> tuple[str, int]:
    too_large = TooCostly(f"a pattern has over {MAX_SIZE} characters, with its repeats and classes written out")
    if len(pattern) > MAX_SIZE:
        raise too_large
    groups, parts = [_Group(set())], []
    position = last_size = atoms = 0
    while token := _TOKEN.match(pattern, position):
        position, group, text, size = token.end(), groups[-1], token[0], len(token[0])
        if token["comment"] or ("x" in group.flags and text in " \t\n\r\f\v"):
            continue
        if "x" in group.flags and text == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
            continue
        if token["flags"]:
            flags = (group.flags | set(token["on"])) - set(token["off"] or "")
            text = f"(?{'' if 'i' in flags else '-'}i{token['scope']}"
            if token["scope"] == ":":
                groups.append(_Group(flags))
            else:
                group.flags = flags
        elif token["open"]:
            groups.append(_Group(group.flags))
        elif text == ")" and len(groups) > 1:
            size += groups.pop().size
        elif token["repeat"]:
            if not last_size:
                raise ValueError("nothing to repeat")
            size += last_size * int(token["least"] or text[0] == "+")
        else:
            atoms += 1
            text = ("" if atoms % _LONGEST_LITERAL else _ENDS_A_LITERAL) + _atom(token, group.flags)
        parts.append(text)
        groups[-1].size += size
        last_size = 0 if token["open"] or token["flags"] else size
        if groups[-1].size > MAX_SIZE:
            raise too_large
        if len(groups) > MAX_NESTING + 1:
            raise TooCostly(f"a pattern nests over {MAX_NESTING} groups")
    if sum(map(len, parts)) > _LONGEST_REWRITTEN:
        raise too_large
    return "".join(parts), groups[0].size


def _atom(token: re.Match[str], flags: set[str]) -> str:
    text = token[0]
    if token["reference"]:
        name = re.split(r"[\\<=]", text.rstrip(">)"))[-1]
        return rf"(?({name})\g<{name}>|)"  # a group that took no part matches nothing, and does not fail
    if token["bare_set"]:
        return "(?s:.)" if "^" in text else "(?:(?!))"
    if token["set"]:
        return f"[{token['negated']}{''.join(_members(token['members']))}]"
    match text:
        case ".":
            return "(?s:.)" if "s" in flags else f"[^{_LINE_BREAKS}]"
        case "^":
            return f"(?<![^{_LINE_BREAKS}])" if "m" in flags else r"\A"
        case "$":
            return f"(?![^{_LINE_BREAKS}])" if "m" in flags else r"\Z"
        case "|":
            return text
        case "(" | ")" | "[" | "\\":
            raise ValueError(f"a stray {text}")
    return _ANCHORS.get(text) or _named_set(text) or _literal(text)


def _members(text: str) -> Iterator[str]:
    for first, last in _MEMBER.findall(text):
        ends = [_named_set(end) or _literal(end) for end in (first, last) if end]
        yield (r"\-" if _named_set(first) or _named_set(last) else "-").join(ends)


def _named_set(text: str) -> str | None:
    return text if text.startswith((r"\p{", r"\P{")) else _SETS.get(text[1:])


def _literal(text: str) -> str:
    char = _character(text[1], text[2:]) if len(text) > 1 else text
    return char if char.isalnum() else rf"\U{ord(char):08x}"


def _character(letter: str, rest: str) -> str:
    """What a backslash, `letter` and `rest` stand for."""
    if letter == "u" and "\\" in rest:
        return bytes.fromhex(rest.replace(r"\u", "")).decode("utf-16-be")
    if letter in "xuU" and (code := int(rest.strip("{}"), 16)) <= 0x10FFFF:
        return chr(code)
    if letter in "01234567":
        return chr(int(letter + rest, 8))
    if letter == "c" and rest:
        return chr(ord(rest) % 32)
    if letter == "N":
        try:
            return unicodedata.lookup(rest[1:-1])[0]
        except KeyError:
            raise ValueError("an unknown name of a character") from None
    if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
        raise ValueError("an unknown escape")
    return _CONTROLS.get(letter, letter)
