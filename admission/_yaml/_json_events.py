"""JSON as YAML events. libyaml refuses surrogate pairs, and the JSON parser tells no positions."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from admission._yaml._text import Unreadable
from api_types._internal import too_deep

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]+|[\[\]{}\n]')


def json_events(text: str) -> Iterator[Any]:
    """Raises Unreadable."""
    if not text.strip():
        return
    _check_syntax(text)
    yield yaml.DocumentStartEvent()
    line = line_start = 0
    for match in _TOKEN.finditer(text):
        if (token := match[0]) == "\n":
            line, line_start = line + 1, match.end()
            continue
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


def _check_syntax(text: str) -> None:
    try:
        json.loads(text, object_pairs_hook=len, parse_int=len)
    except json.JSONDecodeError as error:
        message = f"is not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"
        message += _cause(text[: error.pos].rstrip()[-1:], text[error.pos :])
        raise Unreadable("invalid-syntax", message, error.lineno - 1, error.colno - 1) from None
    except RecursionError:
        raise Unreadable("too-deep", too_deep().message) from None


def _cause(before: str, rest: str) -> str:
    """What people write that JSON lacks. The parser says only what it expected."""
    if before == "," and rest.startswith(("]", "}")):
        return "; remove the trailing comma"
    if rest.startswith(("//", "/*", "#")):
        return "; JSON has no comments"
    if rest.startswith("```"):
        return "; remove the Markdown fence"
    if rest[:1].isspace() and not rest[0].isascii():
        return "; this is a no-break or other special space"
    return ""
