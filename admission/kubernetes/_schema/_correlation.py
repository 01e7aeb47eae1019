"""Which old value a new one replaces, and whether the two are the same to a ratchet."""

from collections.abc import Sequence
from typing import Any

from admission.kubernetes._schema._node import Node

ABSENT: Any = object()
"""In place of an old value, where there is none or nobody can tell which it is."""


def old_items(node: Node, items: Sequence[Any], old: Any) -> Sequence[Any]:
    """The old value of each item. Only those of a map list have one."""
    if node.list_type != "map" or not isinstance(old, list):
        return [ABSENT] * len(items)
    by_key = {key: each for each in reversed(old) if (key := _whole_key(node, each))}
    return [by_key.get(_whole_key(node, each), ABSENT) for each in items]


def _whole_key(node: Node, item: Any) -> Any:
    parts = [item.get(key) for key in node.list_keys] if isinstance(item, dict) else [None]
    return all(isinstance(each, str | int | float) for each in parts) and tuple(map(typed, parts))


def typed(value: Any) -> object:
    """Hashable, and equal only where Go finds it so: 1 is neither 1.0 nor true."""
    if isinstance(value, dict):
        return frozenset((key, typed(each)) for key, each in value.items())
    return tuple(map(typed, value)) if isinstance(value, list) else (type(value), value)


def is_unchanged(node: Node | None, new: Any, old: Any) -> bool:
    """A mapping with a field that its schema does not declare never is."""
    if node is None:
        return False
    if isinstance(new, dict) and isinstance(old, dict):
        return new.keys() == old.keys() and all(is_unchanged(node.member(key), new[key], old[key]) for key in new)
    if node.list_type == "map" and isinstance(new, list) and isinstance(old, list):
        pairs = zip(new, old_items(node, new, old), strict=True)
        return len(new) == len(old) and all(is_unchanged(node.items, *pair) for pair in pairs)
    return typed(new) == typed(old)
