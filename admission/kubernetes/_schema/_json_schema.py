"""A structural schema as JSON Schema, for editors and for `kubectl explain`."""

from typing import Any

from admission.kubernetes._schema._node import RESOURCE_KEYS, Node
from api_types._internal import encode, or_null

_SAME = (
    *("type", "title", "description", "default", "enum", "format", "pattern", "multipleOf"),
    *(bound + unit for bound in ("min", "max") for unit in ("Length", "Items", "Properties")),
)


def json_schema_of(node: Node, is_branch: bool = False) -> dict[str, Any]:
    """Extensions such as `x-kubernetes-validations` are kept, though no editor enforces them."""
    given = node.schema
    schema = {key: encode(each) for key, each in given.items() if key in _SAME or key.startswith("x-kubernetes-")}
    for bound in (each for each in ("minimum", "maximum") if each in given):
        exclusive = f"exclusive{bound.title()}"
        schema[exclusive if given.get(exclusive) else bound] = given[bound]
    if given.get("x-kubernetes-int-or-string") and "anyOf" not in given:
        schema["anyOf"] = [{"type": "integer"}, {"type": "string"}]
    if node.properties or node.is_resource:
        implied: dict[str, Any] = {key: {} for key in RESOURCE_KEYS if node.is_resource}
        declared = {key: json_schema_of(each, is_branch) for key, each in node.properties.items()}
        schema["properties"] = implied | declared | ({"metadata": {"type": "object"}} if node.is_resource else {})
    if required := [key for key in node.required if key not in dict(node.defaulted)]:
        schema["required"] = required
    if node.values:
        schema["additionalProperties"] = json_schema_of(node.values)
    elif node.type == "object" and not (node.preserves or given.get("additionalProperties")):
        schema["additionalProperties"] = False
    if node.items:
        schema["items"] = json_schema_of(node.items, is_branch)
    for keyword in (each for each in ("allOf", "anyOf", "oneOf", "not") if node.branches(each)):
        branches = [json_schema_of(each, is_branch=True) for each in node.branches(keyword)]
        schema[keyword] = branches[0] if keyword == "not" else branches
    return or_null(schema) if node.nullable else schema
