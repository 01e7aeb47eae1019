"""Cedar text as its statements, since cedarpy says neither where an error is nor that a statement never applies."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

# Strings and comments end where Cedar's lexer ends them, or brackets could hide in the difference.
_TOKEN = re.compile(r'//[^\n\r]*|"(?>(?:[^"\\]++|\\[\s\S])*)"?|[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[=!<>]=|&&|\|\||::|\S')


class Statement(NamedTuple):
    place: str
    text: str

    def without_conditions(self) -> str:
        pairs = itertools.pairwise(tokens_of(self.text))
        return next((f"{self.text[: word.start()]};" for word, after in pairs if after[0] == "{"), self.text)

    def by_action(self) -> Iterator[tuple[str | None, str]]:
        """Each action that the scope lists, with the statement for that action alone. Or else None, and all of it."""
        tokens = list(tokens_of(self.text))
        marks = [token[0] for token in tokens]
        scope = marks[: marks.index("{")] if "{" in marks else marks
        if "[" not in scope:
            yield None, self.text
            return
        start, end = scope.index("["), scope.index("]")
        before, after = self.text[: tokens[start].end()], self.text[tokens[end].start() :]
        action = ""
        for mark in (*scope[start + 1 : end], ","):
            if mark != ",":
                action += mark
            elif action:
                yield action, before + action + after
                action = ""


def tokens_of(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not token[0].startswith("//"))


def statements(text: str) -> Iterator[Statement]:
    """Only a statement ends in a semicolon, so this also splits text that does not parse."""
    tokens = list(tokens_of(text))
    start, counted, number, line = None, 0, 0, 1
    for token in tokens:
        start = token.start() if start is None else start
        if token[0] == ";" or token is tokens[-1]:
            number, line, counted = number + 1, line + text.count("\n", counted, start), start
            yield Statement(f"statement {number} (line {line} of the policy)", text[start : token.end()])
            start = None
