"""One file to its documents."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from admission._yaml._builder import Builder, Flaw
from admission._yaml._chunks import Chunk, chunks
from admission._yaml._positions import Locator, Position, position_in
from admission._yaml._text import Unreadable, read_text

BLANK = "empty-file"
"""The code of a file with nothing but white space. Its content may have been lost, as in the middle of a rewrite."""


class Document(NamedTuple):
    locator: Locator
    number: int
    """Which of its chunk's documents it is."""
    value: Any
    flaws: list[Flaw]
    ambiguities: list[Flaw]
    """The bare scalars that kubectl reads otherwise."""


class Lost(NamedTuple):
    """Text that could not be read."""

    code: str
    message: str
    position: Position
    text: str


def documents(file: str) -> Iterator[Document | Lost]:
    """Empty ones are skipped. Raises OSError."""
    try:
        text = read_text(file)
    except Unreadable as error:
        yield _lost(Chunk(file, error.legible, 0, False), error)
        return
    yield from documents_in(text, file)


def documents_in(text: str, file: str = "") -> Iterator[Document | Lost]:
    if not text.strip():
        yield Lost(BLANK, "is empty", Position(file, 1, 1), "")
        return
    builder = Builder()
    for chunk in chunks(file, text):
        locator = Locator(chunk)
        try:
            for number, (value, flaws, ambiguities) in enumerate(builder.documents(chunk)):
                if value is not None:
                    yield Document(locator, number, value, flaws, ambiguities)
        except Unreadable as error:
            if builder.exhausted:
                yield _lost(chunk, error)._replace(text=text)
                return
            yield _lost(chunk, error)


def _lost(chunk: Chunk, error: Unreadable) -> Lost:
    return Lost(error.code, error.message, position_in(chunk, error.line, error.column), chunk.text)
