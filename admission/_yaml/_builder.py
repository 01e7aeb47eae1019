"""YAML events to plain data. PyYAML's own composer has no limit on size, and in 6.0.1 none on recursion."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from admission._yaml import _core_schema as scalars
from admission._yaml._chunks import Chunk
from admission._yaml._text import MAX_FILE_BYTES, Unreadable, file_too_large
from api_types._internal import MAX_BYTES, MAX_DEPTH, Path, too_deep, too_large
from fault import Fault

_WRAPPER_DEPTH = 2  # a resource may be an item of a list under a top-level key
_RUN_TOGETHER = re.compile(r"[:=\s]")


class Flaw(NamedTuple):
    """A mistake that reading can go on from. Line and column count from 0, within the chunk."""

    path: Path
    code: str
    message: str
    line: int
    column: int


class Builder:
    """Reads the chunks of one file. An alias shares its anchor's value, but counts against the limits in full."""

    def __init__(self) -> None:
        self._size = 0

    @property
    def exhausted(self) -> bool:
        return self._size > MAX_FILE_BYTES

    def documents(self, chunk: Chunk) -> Iterator[tuple[Any, list[Flaw]]]:
        """Raises Unreadable."""
        self._next, self._first_line = chunk.events(), chunk.first_line
        try:
            finished: list[tuple[Any, list[Flaw]]] = []
            while event := self._next():
                if isinstance(event, yaml.DocumentStartEvent | yaml.StreamEndEvent):
                    yield from finished  # only now: a syntax error can make a document seem to end early
                if isinstance(event, yaml.DocumentStartEvent):
                    self._anchors: dict[str, tuple[Any, int]] = {}
                    self._path: list[str | int] = []
                    self._flaws: list[Flaw] = []
                    self._start_resource()
                    finished = [(self._value(self._next()), self._flaws)]
        except yaml.YAMLError as error:
            raise chunk.explain(error) from None
        except UnicodeDecodeError:  # libyaml lets some through, and PyYAML then tells no position
            raise Unreadable("invalid-syntax", "is not valid YAML: a tag has a % escape that is not UTF-8") from None

    def _start_resource(self) -> None:
        if self.exhausted:
            raise file_too_large()
        self._ceiling = self._size + MAX_BYTES

    def _value(self, event: Any) -> Any:
        before, kind = self._size, event.__class__
        if kind is ScalarEvent:
            value = event.value
            self._size += len(value) + 1
            try:
                if event.tag:
                    value = scalars.tagged(value, event.tag)
                elif not event.style:
                    value = scalars.plain(value)
            except ValueError as error:
                self._flaw(event, "invalid-scalar", str(error))
        elif kind is AliasEvent:
            if event.anchor not in self._anchors:
                raise _at(event, "this alias has no anchor before it in the document; if it is text, quote it")
            value, size = self._anchors[event.anchor]
            self._size += size
        else:
            value = self._collection(event)
        if self._size > self._ceiling:
            raise _past_limit(event, too_large())
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _collection(self, event: Any) -> Any:
        if len(self._path) >= MAX_DEPTH + _WRAPPER_DEPTH:
            raise _past_limit(event, too_deep())
        is_mapping = event.__class__ is MappingStartEvent
        if event.tag and event.tag not in ("!", scalars.STANDARD_TAG + ("map" if is_mapping else "seq")):
            self._flaw(event, "invalid-scalar", str(scalars.custom_tag()))
        self._size += 1
        self._path.append(0)
        value = self._mapping(event.flow_style) if is_mapping else self._sequence()
        self._path.pop()
        return value

    def _sequence(self) -> list[Any]:
        items: list[Any] = []
        while (event := self._next()).__class__ is not SequenceEndEvent:
            self._path[-1] = len(items)
            if len(self._path) == _WRAPPER_DEPTH and isinstance(self._path[0], str):
                self._start_resource()
            items.append(self._value(event))
        return items

    def _mapping(self, in_braces: bool) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        first: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while (event := self._next()).__class__ is not MappingEndEvent:
            self._path[-1] = key = self._key(event)
            flaws_before = len(self._flaws)
            value = self._value(value_event := self._next())
            if value is None and in_braces and _lacks_separator(event, value_event):
                self._path[-1] = _RUN_TOGETHER.split(key, 1)[0]  # the rest is a value, which may be secret
                self._flaw(event, "invalid-syntax", "needs a colon and a space before its value")
            elif (earlier := first.setdefault(key, event)) is not event:
                self._repeated(earlier, event)
            elif key == "<<" and is_merge(event):
                merged = self._merged(event, value)
                self._lift_flaws(flaws_before, 2 if isinstance(value, list) else 1)
            else:
                entries[key] = value
        return merged | entries if merged else entries

    def _key(self, event: Any) -> str:
        if event.__class__ is ScalarEvent and not event.tag:
            key: str = event.value
            self._size += len(key)
            if event.anchor:
                self._anchors[event.anchor] = key, len(key)
            return key
        if event.__class__ in (ScalarEvent, AliasEvent) and isinstance(value := self._value(event), str):
            return value
        raise _at(event, "a key must be text; if this is a template, render it first")

    def _merged(self, event: Any, value: Any) -> dict[str, Any]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _at(event, "<< needs a mapping, or a list of them")
        return {key: item for source in reversed(sources) for key, item in source.items()}

    def _lift_flaws(self, start: int, steps: int) -> None:
        """What is written under `<<` belongs to the mapping that takes it in."""
        depth = len(self._path) - 1
        self._flaws[start:] = [
            flaw._replace(path=flaw.path[:depth] + flaw.path[depth + steps :]) for flaw in self._flaws[start:]
        ]

    def _repeated(self, *keys: Any) -> None:
        first, second = (self._first_line + key.start_mark.line + 1 for key in keys)
        advice = "put --- between two resources" if self._path == ["apiVersion"] else "keep one"
        self._flaw(keys[1], "repeated-key", f"this key is on line {first} and again on line {second}; {advice}")

    def _flaw(self, event: Any, code: str, message: str) -> None:
        self._flaws.append(Flaw(tuple(self._path), code, message, event.start_mark.line, event.start_mark.column))


def is_merge(key: Any) -> bool:
    return isinstance(key, ScalarEvent) and key.value == "<<" and not key.style


def _lacks_separator(key: Any, value: Any) -> bool:
    """YAML reads `{a:b}` and `{a=b}` as one key with no value."""
    is_bare = isinstance(key, ScalarEvent) and not key.style and getattr(value, "value", None) == ""
    return is_bare and _RUN_TOGETHER.search(key.value) is not None


def _at(event: Any, message: str) -> Unreadable:
    return Unreadable("invalid-syntax", message, event.start_mark.line, event.start_mark.column)


def _past_limit(event: Any, fault: Fault) -> Unreadable:
    return Unreadable(fault.code, fault.message, event.start_mark.line, event.start_mark.column)
