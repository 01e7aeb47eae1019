"""A pattern of Python's `re`, or of the Rust engine that Pydantic uses, in the syntax of RE2."""

import functools
import re
import sys
import unicodedata
from collections.abc import Iterator
from typing import Any

import attrs
import regex

_MOST_REPEATS = 1000
"""RE2's limit on a count, and on the product of nested counts."""
_FEW_RANGES = 20

_ONLY_PYTHON = re.compile(r"(?<!\\)\(\?(?:<?[=!]|#)")
_ESCAPE = r"\\(?:[pPNxu]\{[^}]*\}|[pP].|x..|u.{4}|U.{8}|0[0-7]{0,2}|[^1-9<>])"
_CLASS = r"\[\^?\]?(?:\\.|[^\]\\])*\]"
_NESTED_CLASS = rf"\[\^?\]?(?:\\.|{_CLASS}|[^\[\]\\])*\]"
_TOKENS = r"""
      (?P<end>\$\(\?!\\n\)|\\[Zz]) | (?P<start>\\A) | (?P<anchor>[$^]) | (?P<skipped>\\[bB](?!\{)|\(\?\#[^)]*\))
    | (?P<lookaround>\(\?<?[=!]) | (?P<flags>\(\?[aimsuU-]+\)) | (?P<group>\((?:\?(?:P?<\w+>|>|[aimsuU-]*:)|(?!\?)))
    | (?P<close>\)) | (?P<bar>\|) | (?P<repeat>(?:[*+?]|\{(?=[0-9,])(?P<low>[0-9]*)(?P<high>,[0-9]*)?\})%s)
    | (?P<character>%s|%s|[^\\\[(]) | (?P<unknown>.)
"""
_PYTHON = re.compile(_TOKENS % ("[?+]?", _CLASS, _ESCAPE), re.VERBOSE | re.DOTALL)
_RUST = re.compile(_TOKENS % ("[?]?", _NESTED_CLASS, _ESCAPE), re.VERBOSE | re.DOTALL)
_PLAIN = r"\\[nrt!-/:-@\[-`{-~]|(?![\[\]\\]|&&|--|~~)[ -~]"
_SAME_IN_RE2 = re.compile(rf"(?![{{}}])(?:{_PLAIN})|\[(?!\^\])(?:{_PLAIN})+\]")


class _Untranslatable(Exception):
    pass


@attrs.define
class _Group:
    flags: frozenset[str]
    is_dropped: bool = False
    parts: list[tuple[str, int]] = attrs.field(factory=list)
    """Each with the greatest product of the counts in it."""

    def joined(self) -> tuple[str, int]:
        return "".join(text for text, _ in self.parts), max((count for _, count in self.parts), default=1)


@functools.cache
def as_re2(pattern: str) -> str | None:
    """A pattern that is found in every text in which `pattern` is, or None if there is none worth having.

    It is exact unless `pattern` has a lookaround, a word boundary, a possessive part or a count that is too high.
    A pattern is taken for Python's if it has a lookaround or a comment, which Rust lacks.
    """
    try:
        return _translate(pattern, is_python=bool(_ONLY_PYTHON.search(pattern)))
    except (_Untranslatable, re.error, regex.error):
        return None


def _translate(pattern: str, is_python: bool) -> str:
    groups = [_Group(frozenset())]
    for token in (_PYTHON if is_python else _RUST).finditer(pattern):
        text, group = token[0], groups[-1]
        match token.lastgroup:
            case "character":
                group.parts.append((_character(text, "".join(group.flags & set("ais")), is_python), 1))
            case "start" | "end" | "bar":
                group.parts.append(({"start": "^", "end": "$", "bar": "|"}[token.lastgroup], 1))
            case "anchor":  # Python's $ also matches before a final newline
                group.parts.append((f"(?m:{text})" if "m" in group.flags or (is_python and text == "$") else text, 1))
            case "flags":
                group.flags = _switched(group.flags, text)
            case "group" | "lookaround":
                groups.append(_Group(_switched(group.flags, text), token.lastgroup == "lookaround"))
            case "close" if len(groups) > 1:
                inside, count = groups.pop().joined()
                groups[-1].parts.append(("(?:)", 1) if group.is_dropped else (f"(?:{inside})", count))
            case "repeat" if group.parts:
                group.parts[-1] = _repeated(*group.parts[-1], token)
            case "skipped":
                pass
            case _:
                raise _Untranslatable
    if len(groups) > 1:
        raise _Untranslatable
    return groups[0].joined()[0]


def _switched(flags: frozenset[str], opening: str) -> frozenset[str]:
    if not (found := re.fullmatch(r"\(\?(\w*)-?(\w*)[:)]", opening)):
        return flags
    if "u" in found[2]:
        raise _Untranslatable
    return (flags | set(found[1])) - set(found[2])


def _repeated(text: str, inner: int, token: re.Match[str]) -> tuple[str, int]:
    if re.search(r"(?<!\\)[*+?]$|[{,][0-9]*\}$", text):  # RE2 takes no repeat of a repeat
        text = f"(?:{text})"
    if token["low"] is None:
        return text + token[0][0], inner
    low, high = int(token["low"] or 0), token["high"] or ""
    count = inner * max(low, int(high[1:] or 0), 1)
    return (f"{text}{{{low}{high}}}", count) if count <= _MOST_REPEATS else (text + ("+" if low else "*"), inner)


@functools.cache
def _character(text: str, flags: str, is_python: bool) -> str:
    """The engines differ on `\\w`, `\\d`, `\\s` and letter case, so this asks which characters match."""
    if _SAME_IN_RE2.fullmatch(text) and "i" not in flags and not (text == "." and "s" in flags):
        return text
    if is_python:
        members = _matched(re.compile(f"(?{flags}:{text})+"))
    else:  # `regex` has Rust's syntax and Unicode classes, but its POSIX classes reach beyond ASCII
        text = re.sub(r"(?<=.)\[:(\^?)([a-z]+):\]", r"[\1[[:\2:]]&&\\p{ASCII}]", text)
        members = _matched(regex.compile(f"(?{flags}-f:{text})+", regex.VERSION1))
    if not (others := members ^ ((1 << sys.maxunicode + 1) - 1)):
        return "(?s:.)"
    return min((f"[{sign}{_spelled(each)}]" for sign, each in (("", members), ("^", others)) if each), key=len)


def _matched(pattern: Any) -> int:
    """The characters in the runs that it matches, as one bit for each code point."""
    return sum((1 << run.end()) - (1 << run.start()) for run in pattern.finditer(_every_character()))


@functools.cache
def _every_character() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))


@functools.cache
def _category(name: str) -> int:
    return _matched(regex.compile(rf"\p{{{name}}}+"))


@functools.cache
def _assigned() -> int:
    """Python's tables of Unicode may be older than those of `regex`."""
    return int("".join("01"[unicodedata.category(each) != "Cn"] for each in reversed(_every_character())), 2)


def _spelled(members: int) -> str:
    """The inside of a class, with the names of whole categories in place of hundreds of ranges."""
    names = ""
    for name in ("L", "Lu", "Ll", "M", "N", "Nd", "P", "S"):
        if (members ^ members << 1).bit_count() > 2 * _FEW_RANGES and not _category(name) & _assigned() & ~members:
            names, members = rf"{names}\p{{{name}}}", members & ~_category(name)
    return names + "".join(_ranges(members))


def _ranges(members: int) -> Iterator[str]:
    for run in re.finditer("1+", f"{members:b}"[::-1]):
        yield "-".join(map(_literal, dict.fromkeys((run.start(), run.end() - 1))))


def _literal(code: int) -> str:
    return chr(code) if re.fullmatch(r"\w", chr(code), re.ASCII) else rf"\x{{{code:x}}}"


def any_of_texts(texts: list[str]) -> str:
    """The pattern that matches just these."""
    return "^(?:" + "|".join("".join(_literal(ord(each)) for each in text) for text in texts) + ")$"
