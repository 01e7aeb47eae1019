"""The shape of a schema, from which paths, references, indexes and the generic rules work as for any kind."""

import functools
from typing import Any

from admission.kubernetes._fields import Fields, viewed
from admission.kubernetes._schema import Node, Pruning, json_schema_of
from api_types._internal import Described, Either, Field, FreeJson, Items, Map, Mismatch, Scalar, Shape

_SCALARS: dict[str, type] = {"string": str, "integer": int, "number": float, "boolean": bool}


def shape_of(node: Node | None) -> Shape:
    if node and node.schema.get("x-kubernetes-int-or-string"):
        return Either([Scalar(int), Scalar(str)])
    if not node or not node.type:
        return FreeJson()
    if node.type in _SCALARS:
        return Scalar(_SCALARS[node.type])
    if node.type == "array":
        return Items(shape_of(node.items), tuple)
    if node.is_map and not node.properties:
        return Map(Scalar(str), shape_of(node.values))
    is_open = node.preserves or node.is_map or node.is_resource
    return Described(Fields, fields_of(node), is_open, functools.partial(_decode, node), lambda _: json_schema_of(node))


def fields_of(node: Node) -> dict[str, Field]:
    return {
        key: Field(name=key, argument=key, read_shape=functools.partial(shape_of, member), default=member.default)
        for key, member in node.properties.items()
    }


def _decode(node: Node, written: Any) -> Any:
    pruning = Pruning()
    value = pruning.value(node, written)
    if pruning.problems:
        raise Mismatch(*pruning.problems)
    return viewed(value, [node])
