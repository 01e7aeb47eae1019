"""From a value as it was written to a frozen one: without unknown fields and stray nulls, and with its defaults."""

from typing import Any

from admission.kubernetes._schema._metadata import read_metadata
from admission.kubernetes._schema._node import RESOURCE_KEYS, Node
from api_types._internal import (
    MAX_BYTES,
    FreeJson,
    FrozenDict,
    FrozenList,
    Mismatch,
    Problem,
    decoder_for,
    encode,
    must_be,
    string,
    too_large,
)
from fault._wording import MOST_FAULTS, MOST_HINTS, closest, hint

_NOTHING_DECLARED = Node({})
_HUGE = 1 << 64
_free_json = decoder_for(FreeJson(), True)


class Pruning:
    """One walk, which notes in `problems` all that it drops, other than nulls.

    Unless `strict`, the value is a stored one, and nobody reads the messages.
    """

    def __init__(self, *, strict: bool = True, defaults: bool = True) -> None:
        self.problems: list[Problem] = []
        self._strict, self._defaults = strict, defaults
        self._path: list[str | int] = []
        self._room = MAX_BYTES

    def value(self, node: Node, value: Any, preserves: bool = False) -> Any:
        """Raises PayloadTooLarge if the defaults alone pass the limit of a resource."""
        if (cls := type(value)) is bool or (cls is str and value.isascii()) or (cls is int and abs(value) < _HUGE):
            return value
        if not isinstance(value, dict | list | tuple):
            return self._free(value)
        before, preserves = len(self.problems), preserves or node.preserves
        is_object = isinstance(value, dict)
        pruned = self._object(node, value, preserves) if is_object else self._list(node, value, preserves)
        if len(self.problems) > before and self._strict and node.type not in ("", "object" if is_object else "array"):
            self.problems[before:] = [Problem(tuple(self._path), "wrong-type", must_be(value, node.type))]
        return pruned

    def _anything(self, value: Any) -> Any:
        try:
            return _ordinary(value)
        except ValueError:
            return self._free(value)

    def _free(self, value: Any) -> Any:
        try:
            return _free_json(value)
        except Mismatch as found:
            self._note(*found.problems)
            return None

    def _list(self, node: Node, written: Any, preserves: bool) -> FrozenList[Any]:
        item, items, path = node.items or _NOTHING_DECLARED, [], self._path
        path.append(0)
        for path[-1], each in enumerate(written):
            takes_default = each is None and item.default is not None and not item.nullable and self._defaults
            items.append(self._default(item) if takes_default else self.value(item, each, preserves))
        path.pop()
        return FrozenList(items)

    def _object(self, node: Node, written: Any, preserves: bool) -> FrozenDict[Any]:
        fields, path, properties = {}, self._path, node.properties
        path.append("")
        for key, each in written.items():
            path[-1] = key
            if (member := properties.get(key)) is None and not self._is_text(key):
                continue
            if node.is_resource and key in RESOURCE_KEYS:
                if each is not None or member is None:
                    fields[key] = self._resource_field(key, each)
            elif member := member or node.values:
                if each is not None or member.nullable:
                    fields[key] = self.value(member, each)
                elif member.default is not None:
                    fields[key] = self._default(member) if self._defaults else None
            elif node.is_map:
                fields[key] = self.value(_NOTHING_DECLARED, each)
            elif preserves:
                fields[key] = self._anything(each)
            else:
                self._unknown(node, key, written)
        for key, member in node.defaulted if self._defaults else ():
            if key not in fields:
                path[-1], fields[key] = key, self._default(member)
        path.pop()
        return FrozenDict(fields)

    def _default(self, node: Node) -> Any:
        self._room -= node.default_size
        if self._room < 0:
            raise too_large()
        before, default = len(self.problems), self.value(node, node.default)
        del self.problems[before:]  # only the metadata of an embedded resource can have any
        return default

    def _is_text(self, key: Any) -> bool:
        if type(key) is str and key.isascii():
            return True
        try:
            string(key)
        except Mismatch as found:
            self._path[-1] = ascii(key).strip("'")
            self._note(Problem((), "invalid-key", f"this key {found.problems[0].message}"))
            return False
        return True

    def _resource_field(self, key: str, written: Any) -> Any:
        if key != "metadata":
            self._note(*([] if isinstance(written, str) else [Problem((), "wrong-type", must_be(written, "string"))]))
            return self._free(written) if isinstance(written, str) else ""
        metadata, problems = read_metadata(written)
        self._note(*problems)
        return _free_json(encode(metadata))

    def _unknown(self, node: Node, key: str, written: Any) -> None:
        if self._strict and len(self.problems) < MOST_HINTS:
            meant = closest(key, (each for each in node.properties if each not in written))
            self._note(Problem((), "unknown-field", f"unknown field{hint(key, node.properties)}", meant))
        else:
            self._note(Problem((), "unknown-field", "unknown field"))

    def _note(self, *problems: Problem) -> None:
        if len(self.problems) <= MOST_FAULTS:
            self.problems += (each.under(*self._path) for each in problems)


def _ordinary(value: Any) -> Any:
    """A frozen copy, made quickly. Raises ValueError for whatever needs a closer look, such as a float."""
    if (cls := type(value)) is dict or cls is FrozenDict:
        fields = {}
        for key, each in value.items():
            if type(key) is not str or not key.isascii():
                raise ValueError
            fields[key] = each if type(each) is str and each.isascii() else _ordinary(each)
        return FrozenDict(fields)
    if cls is list or cls is FrozenList:
        return FrozenList(map(_ordinary, value))
    if value is None or cls is bool or (cls is str and value.isascii()) or (cls is int and abs(value) < _HUGE):
        return value
    raise ValueError


class _Reading(Pruning):
    def _free(self, value: Any) -> Any:
        if isinstance(value, dict):
            return FrozenDict({key: self._free(each) for key, each in value.items()})
        if isinstance(value, list):
            return FrozenList(map(self._free, value))
        return int(value) if type(value) is float and value.is_integer() and abs(value) < 1 << 63 else value


def as_read(node: Node, value: Any, *, defaults: bool) -> Any:
    """A decoded value as the server reads it back under `node`. On the way, a whole float becomes an integer."""
    return _Reading(strict=False, defaults=defaults).value(node, value)
