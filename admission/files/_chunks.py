"""A file's text, cut into pieces that parse on their own, so that a syntax error hides no other document."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from admission.files._json_events import json_events
from admission.files._sources import STDIN, Unreadable, end_of

# At the start of a line this is a document marker wherever it stands. Directives belong to the document after them.
_DOCUMENT_START = re.compile(r"^(?:%.*\n(?:[ \t]*(?:#.*)?\n){0,20}){0,20}---(?=\s|\Z)", re.MULTILINE)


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
        line = "".join(self.text.split("\n", mark.line + 1)[mark.line : mark.line + 1])
        if "\t" in line[: mark.column + 1]:
            message += "; indent with spaces, not tabs"
        elif "Unicode character escape" in message:
            message += r"; YAML has no surrogate pairs, so write \U0001F600, or name the file .json"
        elif error.context_mark and error.context_mark.line != mark.line:
            message += f" that starts on line {self.first_line + error.context_mark.line + 1}"
        return Unreadable("invalid-syntax", f"is not valid YAML: {message}", mark.line, mark.column)


def chunks(file: str, text: str) -> Iterator[Chunk]:
    if file.lower().endswith(".json") or (file == STDIN and _is_json(text)):
        yield Chunk(file, text, 0, True)
        return
    start = line = 0
    for end in (*(match.start() for match in _DOCUMENT_START.finditer(text)), len(text)):
        if piece := text[start:end]:
            yield Chunk(file, piece, line, False)
        start, line = end, line + piece.count("\n")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
