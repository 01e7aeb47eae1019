"""YAML events to plain data. PyYAML's own composer has no limit on size, and in 6.0.1 none on recursion."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from admission._yaml import _core_schema as scalars
from admission._yaml._chunks import Chunk
from admission._yaml._kubectl import KUBECTL_WORDS, kubectl_difference, kubectl_scalar, whole
from admission._yaml._plain_blocks import plain_mapping
from admission._yaml._text import MAX_FILE_BYTES, Unreadable, file_too_large
from api_types._internal import MAX_BYTES, MAX_DEPTH, Path, too_deep, too_large
from fault import Fault, PayloadTooLarge

_WRAPPER_DEPTH = 2  # a resource may be an item of a list under a top-level key
_MAX_EXPANSION = 100  # what a document's aliases may add, as a multiple of its text
_VALUE_COST = 10  # in characters: checking a value takes far longer than its length suggests
_RUN_TOGETHER = re.compile(r"[:=\s]")


class Flaw(NamedTuple):
    """A mistake that reading can go on from. Line and column count from 0, within the chunk."""

    path: Path
    code: str
    message: str
    line: int
    column: int


class Built(NamedTuple):
    value: Any
    flaws: list[Flaw]
    ambiguities: list[Flaw]
    """The bare scalars that kubectl reads otherwise."""
    has_whole_float: bool
    """kubectl sends one as an integer, which a schema's rules can tell."""


class _Anchored(NamedTuple):
    value: Any
    size: int
    values: int = 1
    height: int = 0


class Builder:
    """Reads the chunks of one file. An alias shares its anchor's value, but counts against the limits in full."""

    def __init__(self, as_kubectl: bool = False) -> None:
        self._as_kubectl = as_kubectl
        self._size = self._values = self._deepest = 0

    @property
    def exhausted(self) -> bool:
        return self._size > MAX_FILE_BYTES

    def documents(self, chunk: Chunk) -> Iterator[Built]:
        """Raises Unreadable."""
        if not (chunk.is_json or self.exhausted) and (value := plain_mapping(chunk.text)):
            self._size += len(chunk.text) // 2  # at most what it holds, like the count of any document
            yield Built(value, [], [], False)
            return
        self._alias_room, self._is_json = _MAX_EXPANSION * len(chunk.text), chunk.is_json
        self._next, self._first_line = chunk.events(), chunk.first_line
        try:
            finished: list[Built] = []
            while event := self._next():
                if isinstance(event, yaml.DocumentStartEvent | yaml.StreamEndEvent):
                    yield from finished  # only now: a syntax error can make a document seem to end early
                if isinstance(event, yaml.DocumentStartEvent):
                    self._anchors: dict[str, _Anchored] = {}
                    self._path: list[str | int] = []
                    self._flaws: list[Flaw] = []
                    self._ambiguities: list[Flaw] = []
                    self._has_whole_float = False
                    self._start_resource()
                    value = self._value(self._next())
                    finished = [Built(value, self._flaws, self._ambiguities, self._has_whole_float)]
        except yaml.YAMLError as error:
            raise chunk.explain(error) from None
        except UnicodeDecodeError:  # libyaml lets some through, and PyYAML then tells no position
            raise Unreadable("invalid-syntax", "is not valid YAML: a tag has a % escape that is not UTF-8") from None

    def _start_resource(self) -> None:
        if self.exhausted:
            raise file_too_large()
        self._ceiling = self._size + MAX_BYTES

    def _anchored(self, event: Any) -> Any:
        name, event.anchor = event.anchor, None
        size, values, deepest, depth = self._size, self._values, self._deepest, len(self._path)
        self._deepest = depth
        value = self._value(event)
        self._anchors[name] = _Anchored(value, self._size - size, self._values - values, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _value(self, event: Any) -> Any:
        if (kind := event.__class__) is not AliasEvent and event.anchor:
            return self._anchored(event)
        self._values += 1
        if kind is ScalarEvent:
            value = event.value
            self._size += len(value) + 1
            try:
                if event.tag:
                    value = scalars.tagged(value, event.tag)
                    value = self._bare_value(event) if type(value) is int else value
                elif not event.style and (value < "A" or value in KUBECTL_WORDS):  # any other is text to everyone
                    value = self._bare_value(event)
            except ValueError as error:
                self._flaw(event, "invalid-scalar", str(error))
        elif kind is AliasEvent:
            value = self._alias(event)
        else:
            value = self._collection(event)
        if self._size > self._ceiling:
            raise _past_limit(event, too_large())
        return value

    def _bare_value(self, event: Any) -> Any:
        if self._as_kubectl:
            return whole(scalars.plain(event.value) if self._is_json else kubectl_scalar(event.value))
        self._compare_with_kubectl(event, value := scalars.plain(event.value), key=False)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event, "this alias has no anchor before it in the document; if it is text, quote it")
        value, size, values, height = self._anchors[event.anchor]
        self._descend(event, height)
        self._size += size
        self._values += values - 1
        self._alias_room -= size + _VALUE_COST * values
        if self._alias_room < 0:
            message = f"aliases may expand a document to at most {_MAX_EXPANSION} times its text; use fewer"
            raise _past_limit(event, PayloadTooLarge(message))
        return value

    def _descend(self, event: Any, levels: int) -> None:
        if (depth := len(self._path) + levels) > self._deepest:
            if depth > MAX_DEPTH + _WRAPPER_DEPTH:
                raise _past_limit(event, too_deep())
            self._deepest = depth

    def _collection(self, event: Any) -> Any:
        self._descend(event, 1)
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
        path, next_event, read = self._path, self._next, self._value
        while (event := next_event()).__class__ is not MappingEndEvent:
            path[-1] = key = self._key(event)
            if key < "A" or key in KUBECTL_WORDS:
                path[-1] = key = self._bare_key(event, key) if _is_bare(event) else key
                before = len(self._flaws), len(self._ambiguities)  # for <<
            value = read(value_event := next_event())
            if value is None and in_braces and _lacks_separator(event, value_event):
                self._path[-1] = _RUN_TOGETHER.split(key, 1)[0]  # the rest is a value, which may be secret
                self._flaw(event, "invalid-syntax", "needs a colon and a space before its value")
            elif (earlier := first.setdefault(key, event)) is not event:
                self._repeated(earlier, event)
            elif key == "<<" and is_merge(event):
                merged = self._merged(event, value)
                for flaws, start in zip((self._flaws, self._ambiguities), before, strict=True):
                    self._lift(flaws, start, 2 if isinstance(value, list) else 1)
            else:
                entries[key] = value
        return merged | entries if merged else entries

    def _key(self, event: Any) -> str:
        if event.__class__ is ScalarEvent and not event.tag:
            key: str = event.value
            self._size += len(key)
            if event.anchor:
                self._anchors[event.anchor] = _Anchored(key, len(key))
            return key
        if event.__class__ in (ScalarEvent, AliasEvent) and isinstance(value := self._value(event), str):
            return value
        raise _at(event, "a key must be text; if this is a template, render it first")

    def _bare_key(self, event: Any, key: str) -> str:
        if not self._as_kubectl:
            self._compare_with_kubectl(event, key, key=True)
            return key
        try:
            return str(kubectl_scalar(key, key=True))
        except ValueError as error:
            self._flaw(event, "invalid-scalar", f"{error} to kubectl; quote it")
            return key

    def _merged(self, event: Any, value: Any) -> dict[str, Any]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _at(event, "<< needs a mapping, or a list of them")
        return {key: item for source in reversed(sources) for key, item in source.items()}

    def _lift(self, flaws: list[Flaw], start: int, steps: int) -> None:
        """What is written under `<<` belongs to the mapping that takes it in."""
        depth = len(self._path) - 1
        flaws[start:] = [flaw._replace(path=flaw.path[:depth] + flaw.path[depth + steps :]) for flaw in flaws[start:]]

    def _repeated(self, *keys: Any) -> None:
        first, second = (self._first_line + key.start_mark.line + 1 for key in keys)
        advice = "put --- between two resources" if self._path == ["apiVersion"] else "keep one"
        self._flaw(keys[1], "repeated-key", f"this key is on line {first} and again on line {second}; {advice}")

    def _flaw(self, event: Any, code: str, message: str) -> None:
        self._flaws.append(self._here(event, code, message))

    def _compare_with_kubectl(self, event: Any, ours: Any, key: bool) -> None:
        self._has_whole_float |= whole(ours) is not ours
        if (difference := kubectl_difference(event.value, ours, key=key)) and not self._is_json:
            self._ambiguities.append(self._here(event, *difference))

    def _here(self, event: Any, code: str, message: str) -> Flaw:
        return Flaw(tuple(self._path), code, message, event.start_mark.line, event.start_mark.column)


def _is_bare(event: Any) -> bool:
    return isinstance(event, ScalarEvent) and not (event.style or event.tag)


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
