"""Reading a decoded document by attribute, as in `route.spec.parent_refs[0].name`."""

from collections.abc import Iterator, Sequence
from typing import Any

from admission.kubernetes._schema import Node
from api_types._internal import FrozenDict, Sealed, encode, refuse_change, same_json
from fault._wording import hint, quote, some

_OF_A_MAPPING = ("get", "items", "keys", "values")


class Fields(Sealed):
    """A mapping that is not a map. `nodes` has its schema in each version of its kind, its own version first."""

    __slots__ = ("__document__", "_nodes")
    __setattr__ = __delattr__ = __setitem__ = __delitem__ = refuse_change
    _nodes: Sequence[Node]

    def __init__(self, document: Any, nodes: Sequence[Node]) -> None:
        object.__setattr__(self, "__document__", document)
        object.__setattr__(self, "_nodes", nodes)

    def __getattr__(self, name: str) -> Any:
        """A field, in camel case or in snake case. It is None if it is absent, and an error if the schema lacks it."""
        if name.startswith("_"):
            raise AttributeError(name)
        declared = [key for node in self._nodes for key in node.properties]
        keys, folded = (*self.__document__, *declared), _folded(name)
        if (key := name if name in keys else next((key for key in keys if _folded(key) == folded), None)) is not None:
            return self[key] if key in self.__document__ else None
        if name in _OF_A_MAPPING:
            return getattr({key: self[key] for key in self}, name)
        if not self._nodes or any(node.preserves for node in self._nodes):
            return None
        raise AttributeError(f"the schema has no field {quote(name)}{hint(name, declared)}")

    def __getitem__(self, key: str) -> Any:
        return viewed(self.__document__[key], members(self._nodes, key))

    def __iter__(self) -> Iterator[str]:
        yield from self.__document__

    def __contains__(self, key: object) -> bool:
        return key in self.__document__

    def __len__(self) -> int:
        return len(self.__document__)

    def __eq__(self, other: object) -> bool:
        return same_json(self.__document__, unviewed(other))

    def __hash__(self) -> int:
        return hash(self.__document__)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fields, (self.__document__, ())

    def __repr__(self) -> str:
        return f"<fields {some([*self], 20) or '(none)'}>"  # the values may be secret


def _folded(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def members(nodes: Sequence[Node], key: str) -> Sequence[Node]:
    return [member for node in nodes if (member := node.member(key))]


def viewed(value: Any, nodes: Sequence[Node]) -> Any:
    if isinstance(value, list):
        items = [node.items for node in nodes if node.items]
        return tuple(viewed(each, items) for each in value)
    if isinstance(value, dict) and nodes and nodes[0].is_map and not nodes[0].properties:
        return FrozenDict({key: viewed(each, members(nodes, key)) for key, each in value.items()})
    return Fields(value, nodes) if isinstance(value, dict) else value


def unviewed(value: Any) -> Any:
    return value.__document__ if isinstance(value, Fields) else encode(value)
