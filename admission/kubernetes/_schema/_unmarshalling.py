"""Pruning for Kubernetes' own kinds, which the server reads into Go types and then writes out again."""

from collections.abc import Mapping
from typing import Any

from admission.kubernetes._schema._node import READ, Node
from admission.kubernetes._schema._pruning import Pruning
from api_types._internal import FrozenDict, Problem, must_be

_ZEROS: Mapping[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
_CLASSES: Mapping[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list, tuple),
    "object": (dict,),
    "": (int, str),
}


def zero_of(schema: Mapping[str, Any]) -> Any:
    """What Go has in place of a null."""
    return _ZEROS[schema["type"]] if "type" in schema else schema[READ](0)


class Unmarshalling(Pruning):
    """A value of the wrong type is noted and replaced with its zero, so that all which comes after can trust types."""

    def value(self, node: Node, value: Any, preserves: bool = False) -> Any:
        if node.preserves:
            return self._anything(value)
        if node.read or type(value) not in _CLASSES[node.type]:
            value = self._typed(node, value)
        return super().value(node, value)

    def _typed(self, node: Node, value: Any) -> Any:
        if value is None:
            return zero_of(node.schema)
        try:
            value = node.read(value) if node.read else value
        except ValueError as error:
            self._note(Problem((), "out-of-range" if type(value) is int else "wrong-format", str(error)))
            return zero_of(node.schema)
        if type(value) is float and value.is_integer() and node.type in ("integer", ""):
            return int(value)  # as kubectl sends it
        if isinstance(value, _CLASSES[node.type]) and isinstance(value, bool) == (node.type == "boolean"):
            return value
        self._note(Problem((), "wrong-type", must_be(value, *([node.type] if node.type else ["integer", "string"]))))
        return zero_of(node.schema)

    def _object(self, node: Node, written: Any, preserves: bool) -> FrozenDict[Any]:
        if values := node.values:
            given = {key: zero_of(values.schema) if each is None else each for key, each in written.items()}
        else:
            given = {key: each for key, each in written.items() if each or not _is_omitted(node.member(key), each)}
        fields = super()._object(node, given, preserves)
        for complete in node.completions:
            if changes := complete(fields):
                kept = {key: each for key, each in fields.items() if key not in changes}
                members = ((key, node.member(key), each) for key, each in changes.items() if each is not None)
                fields = FrozenDict(kept | {key: self.value(member, each) for key, member, each in members if member})
        return fields


def _is_omitted(node: Node | None, empty: Any) -> bool:
    return (
        node is not None
        and node.omits_empty
        and isinstance(empty, _CLASSES[node.type])
        and (isinstance(empty, bool) == (node.type == "boolean"))
    )
