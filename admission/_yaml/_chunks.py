"""A file's text, cut into pieces that parse on their own, so that a syntax error hides no other document."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from admission._yaml._json_events import check_syntax, json_events
from admission._yaml._text import Unreadable, end_of
from api_types._internal import too_deep

# At the start of a line this is a document marker wherever it stands. Directives belong to the document after them.
_DOCUMENT_START = re.compile(r"^(?:%.*\n(?:[ \t]*(?:#.*)?\n){0,20}){0,20}---(?=\s|\Z)", re.MULTILINE)
_ODD_SPACE = re.compile(r"(?:^ *+-?|:)[^\S \t]")


class Chunk(NamedTuple):
    file: str
    text: str
    first_line: int
    is_json: bool

    def events(self) -> Callable[[], Any]:
        """A function that gives the next YAML event, and None at the end."""
        if self.is_json:
            events = json_events(self.text)
            return lambda: next(events, None)
        return yaml.CBaseLoader(self.text).get_event

    def explain(self, error: yaml.YAMLError) -> Unreadable:
        """libyaml's own words are fixed phrases. They never hold the text, which may be a secret."""
        if isinstance(error, yaml.reader.ReaderError):
            before = self.text.encode()[: error.position].decode(errors="ignore")
            return Unreadable("invalid-syntax", f"is not valid YAML: {error.reason}", *end_of(before))
        assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
        mark, message = error.problem_mark, " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in message:  # some builds of libyaml have a limit, and meet it while they look ahead
            return Unreadable("too-deep", too_deep().message, mark.line, mark.column)
        line = "".join(self.text.split("\n", mark.line + 1)[mark.line : mark.line + 1])
        if line.startswith("```"):
            message += "; remove the Markdown fence"
        elif odd := self._odd_space_near(mark.line):
            message += odd
        elif "\t" in line[: mark.column + 1]:
            message += "; indent with spaces, not tabs"
        elif "Unicode character escape" in message:
            message += r"; YAML has no surrogate pairs, so write the character itself, or as in \U0001F600"
        elif error.context_mark and error.context_mark.line != mark.line:
            message += f" that starts on line {self.first_line + error.context_mark.line + 1}"
        return Unreadable("invalid-syntax", f"is not valid YAML: {message}", mark.line, mark.column)

    def _odd_space_near(self, line: int) -> str:
        """One that stands for a separator is part of a word to YAML, and the error may show only on the next line."""
        start = max(line - 1, 0)
        for number, text in enumerate(self.text.split("\n", line + 1)[start : line + 1], self.first_line + start + 1):
            if _ODD_SPACE.search(text):
                return f"; line {number} has a no-break or other special space where a plain one belongs"
        return ""


def chunks(file: str, text: str) -> Iterator[Chunk]:
    text = text.replace("\n\ufeff", "\n")  # each of several files that were joined may have brought its BOM
    if file.lower().endswith(".json") or _is_json(text):
        yield Chunk(file, text, 0, True)
        return
    start = line = 0
    for end in (*(match.start() for match in _DOCUMENT_START.finditer(text)), len(text)):
        if piece := text[start:end]:
            yield Chunk(file, piece, line, False)
        start, line = end, line + piece.count("\n")


def _is_json(text: str) -> bool:
    try:
        check_syntax(text)
    except Unreadable:
        return False
    return True
