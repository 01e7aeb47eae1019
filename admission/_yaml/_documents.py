"""One file to its documents."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from admission._yaml._builder import Builder, Built, Flaw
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
    has_whole_float: bool

    def as_kubectl(self) -> "Document":
        """The same text as kubectl reads it. Few documents need parsing again for that."""
        may_differ = self.ambiguities or self.flaws or self.has_whole_float
        again = _as_kubectl(self.locator.chunk)[self.number :] if may_differ else ()
        return Document(self.locator, self.number, *again[0]) if again else self


@functools.lru_cache(1)
def _as_kubectl(chunk: Chunk) -> list[Built]:
    built: list[Built] = []
    with contextlib.suppress(Unreadable):  # the first reading has reported it
        built += Builder(as_kubectl=True).documents(chunk)
    return built


class Lost(NamedTuple):
    """Text that could not be read."""

    code: str
    message: str
    position: Position
    text: str


def documents(
    file: str, wanted: Callable[[str], object] | None = None, read: Callable[[str], str] = read_text
) -> Iterator[Document | Lost]:
    """Empty ones are skipped, and so are those whose text is not `wanted`, without being parsed. Raises OSError."""
    try:
        text = read(file)
    except Unreadable as error:
        yield _lost(Chunk(file, error.legible, 0, False), error)
        return
    yield from documents_in(text, file, wanted)


def documents_in(text: str, file: str = "", wanted: Callable[[str], object] | None = None) -> Iterator[Document | Lost]:
    if not text.strip():
        yield Lost(BLANK, "is empty", Position(file, 1, 1), "")
        return
    builder = Builder()
    for chunk in (each for each in chunks(file, text) if wanted is None or wanted(each.text)):
        locator = Locator(chunk)
        try:
            for number, built in enumerate(builder.documents(chunk)):
                if built.value is not None:
                    yield Document(locator, number, *built)
        except Unreadable as error:
            if builder.exhausted:
                yield _lost(chunk, error)._replace(text=text)
                return
            yield _lost(chunk, error)


def _lost(chunk: Chunk, error: Unreadable) -> Lost:
    return Lost(error.code, error.message, position_in(chunk, error.line, error.column), chunk.text)
