"""Where in a file a field stands. Only a document with a finding is parsed a second time, to learn that."""

from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

from admission._yaml._builder import is_merge
from admission._yaml._chunks import Chunk
from api_types._internal import Path


class Position(NamedTuple):
    """As an editor counts, from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def position_in(chunk: Chunk, line: int, column: int) -> Position:
    return Position(chunk.file, chunk.first_line + line + 1, column + 1)


class _Node(NamedTuple):
    mark: Any
    children: dict[str | int, tuple[Any, "_Node"]]
    """Each with the mark of its key."""
    text: str = ""


class Locator:
    """Finds fields in the documents of a chunk that the builder has read."""

    __slots__ = ("_next_event", "_roots", "chunk", "may_hold_a_dollar")

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self.may_hold_a_dollar = "$" in chunk.text or "\\" in chunk.text  # the second for an escape
        self._roots: list[_Node] = []
        self._next_event: Callable[[], Any] | None = None

    def find(self, document: int, path: Path, at_key: bool = False) -> Position:
        """The value at `path` or its key, or else the nearest enclosing thing that exists."""
        node = self._root(document)
        mark = node.mark
        for step in path:
            if step not in node.children:
                mark = node.mark
                break
            key_mark, node = node.children[step]
            mark = key_mark if at_key else node.mark
        return position_in(self.chunk, mark.line, mark.column)

    def _root(self, document: int) -> _Node:
        while len(self._roots) <= document:  # no further: what follows may not parse
            if (next_event := self._next_event) is None:
                _reach_document(next_event := self.chunk.events())
            self._roots.append(_node(next_event(), next_event, {}))
            self._next_event = next_event if _reach_document(next_event) else None  # a parser's buffers are large
        return self._roots[document]


def _reach_document(next_event: Callable[[], Any]) -> bool:
    """Skip to the start of the next document, if there is one."""
    while not isinstance(event := next_event(), yaml.DocumentStartEvent | yaml.StreamEndEvent):
        pass
    return isinstance(event, yaml.DocumentStartEvent)


def _node(event: Any, next_event: Callable[[], Any], anchors: dict[str, _Node]) -> _Node:
    if isinstance(event, yaml.AliasEvent):
        return anchors[str(event.anchor)]._replace(mark=event.start_mark)
    node = _Node(event.start_mark, {}, getattr(event, "value", ""))
    if isinstance(event, yaml.SequenceStartEvent):
        while not isinstance(item := next_event(), yaml.SequenceEndEvent):
            node.children[len(node.children)] = item.start_mark, _node(item, next_event, anchors)
    elif isinstance(event, yaml.MappingStartEvent):
        merged: list[_Node] = []
        while not isinstance(key := next_event(), yaml.MappingEndEvent):
            text = _node(key, next_event, anchors).text
            value = _node(next_event(), next_event, anchors)
            if is_merge(key):
                merged += [each for _, each in value.children.values()] if 0 in value.children else [value]
            else:
                node.children.setdefault(text, (key.start_mark, value))
        for source in merged:
            for name, child in source.children.items():
                node.children.setdefault(name, child)
    if event.anchor:
        anchors[event.anchor] = node
    return node
