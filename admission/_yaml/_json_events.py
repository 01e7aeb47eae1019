"""JSON as YAML events. libyaml refuses surrogate pairs, and the JSON parser tells no positions."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from admission._yaml._text import Unreadable
from api_types._internal import too_deep

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]+|[\[\]{}\n]')
_SPACE = re.compile(r"[ \t\r\n]*+")
_CHECKER = json.JSONDecoder(object_pairs_hook=len, parse_int=len)


def json_events(text: str) -> Iterator[Any]:
    """Raises Unreadable."""
    check_syntax(text)
    line = line_start = depth = 0
    for match in _TOKEN.finditer(text):
        if (token := match[0]) == "\n":
            line, line_start = line + 1, match.end()
            continue
        if not depth:
            yield yaml.DocumentStartEvent()
        depth += (token in "{[") - (token in "}]")
        mark = yaml.Mark("", 0, line, match.start() - line_start, None, 0)
        if token[0] == '"':
            yield yaml.ScalarEvent(None, None, (False, True), json.loads(token), mark, style='"')
        elif token in "{[":
            yield (yaml.MappingStartEvent if token == "{" else yaml.SequenceStartEvent)(None, None, True, mark)
        elif token in "}]":
            yield yaml.MappingEndEvent() if token == "}" else yaml.SequenceEndEvent()
        else:
            yield yaml.ScalarEvent(None, None, (True, False), ".nan" if token[-1] in "Ny" else token, mark)
    yield yaml.StreamEndEvent()


def check_syntax(text: str) -> None:
    """One value, or objects that follow one another, as jq prints them. Raises Unreadable."""
    try:
        end = _past_space(text, 0)
        while True:
            end = _past_space(text, _CHECKER.raw_decode(text, start := end)[1])
            if end == len(text):
                return
            if text[start] + text[end] != "{{":
                raise json.JSONDecodeError("Extra data", text, end)
    except json.JSONDecodeError as error:
        message = f"is not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"
        message += _cause(text[: error.pos].rstrip()[-1:], text[error.pos :])
        raise Unreadable("invalid-syntax", message, error.lineno - 1, error.colno - 1) from None
    except RecursionError:
        raise Unreadable("too-deep", too_deep().message) from None


def _past_space(text: str, start: int) -> int:
    return match.end() if (match := _SPACE.match(text, start)) else start


def _cause(before: str, rest: str) -> str:
    """What people write that JSON lacks. The parser says only what it expected."""
    if before == "," and rest.startswith(("]", "}")):
        return "; remove the trailing comma"
    if before == "}" and rest.startswith(","):
        return "; objects that follow one another take no comma"
    if rest.startswith(("//", "/*", "#")):
        return "; JSON has no comments"
    if rest.startswith("```"):
        return "; remove the Markdown fence"
    if rest[:1].isspace() and not rest[0].isascii():
        return "; this is a no-break or other special space"
    return ""
