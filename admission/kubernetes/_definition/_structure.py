"""What makes a schema structural, and what its extensions, defaults and rules need."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from admission._cel import regex
from admission.kubernetes._definition._grammar import UNSUPPORTED
from admission.kubernetes._schema import ABSENT, BadRule, Node, Pruning, Validation
from api_types._internal import Path, Problem

_EMBEDDED, _INT_OR_STRING = "x-kubernetes-embedded-resource", "x-kubernetes-int-or-string"
_LIST_TYPE, _LIST_KEYS, _MAP_TYPE = "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type"
_RULES = "x-kubernetes-validations"
_RESOURCE_TYPES = {"apiVersion": "string", "kind": "string", "metadata": "object"}
_NOT_IN_A_BRANCH = ("type", "default", "title", "description", "nullable", "additionalProperties")
_EITHER_TYPE = [{"type": "integer"}, {"type": "string"}]


class _Place(NamedTuple):
    path: Path
    is_root: bool = False
    in_metadata: bool = False
    """Inside the apiVersion, kind or metadata of a resource."""
    takes_defaults: bool = True
    has_old_value: bool = True
    in_map: bool = False
    """The server does not check a default here."""

    def below(self, *steps: str, **changes: bool) -> "_Place":
        return self._replace(path=(*self.path, *steps), is_root=False, **changes)

    def problem(self, message: str, *steps: str | int, code: str = "invalid") -> Problem:
        return Problem((*self.path, *steps), code, message)


def structure_problems(schema: Mapping[str, Any], path: Path) -> Iterator[Problem]:
    """For a schema whose keywords have the right types. Rules and defaults are looked at only if the rest is sound."""
    top = _Place(path, is_root=True)
    nodes = [*_nodes(Node(schema), top)]
    problems = [*_root_problems(Node(schema), top), *(each for pair in nodes for each in _node_problems(*pair))]
    nodes[0] = Node({**schema, _EMBEDDED: True}), top
    problems = problems or [each for node, place in nodes if node.has_rules for each in _rule_problems(node, place)]
    defaults = ((node, place) for node, place in nodes if node.default is not None and not place.in_map)
    yield from problems or (each for pair in defaults for each in _default_problems(*pair))


def _nodes(node: Node, place: _Place) -> Iterator[tuple[Node, _Place]]:
    yield node, place
    for key, member in node.properties.items():
        below = place.below("properties", key)
        if key in _RESOURCE_TYPES and (place.is_root or node.is_resource):
            below = below._replace(in_metadata=True, takes_defaults=place.takes_defaults and not place.is_root)
        yield from _nodes(member, below)
    if node.values:
        takes_defaults = place.takes_defaults and not place.in_metadata
        yield from _nodes(node.values, place.below("additionalProperties", takes_defaults=takes_defaults, in_map=True))
    if node.items:
        has_old_value = place.has_old_value and node.list_type == "map"
        yield from _nodes(node.items, place.below("items", has_old_value=has_old_value))


def _is_set(schema: Mapping[str, Any], key: str) -> bool:
    """To Go, most keywords are the same when empty as when absent."""
    is_pointer = key in ("default", "items", "not", "$ref") or key.startswith(("min", "max"))
    return key in schema if is_pointer else bool(schema.get(key))


def _root_problems(root: Node, place: _Place) -> Iterator[Problem]:
    if root.type not in ("", "object"):
        yield place.problem("must be object at the root", "type")
    if root.nullable or root.is_map:
        yield place.problem("cannot be at the root", "nullable" if root.nullable else "additionalProperties")
    if metadata := root.properties.get("metadata"):
        others = [key for key in metadata.schema if key not in ("type", "default", "properties", "example")]
        other_fields = metadata.properties.keys() - {"name", "generateName"}
        if other_fields or any(_is_set(metadata.schema, key) for key in others):
            yield place.problem("may restrict only name and generateName", "properties", "metadata")
    for steps, branch in _branches(root):
        yield from _undeclared(branch, root, place.path + steps)


def _branches(node: Node) -> Iterator[tuple[Path, Node]]:
    """Each with the steps that lead to it."""
    for keyword in ("allOf", "anyOf", "oneOf", "not"):
        for index, branch in enumerate(node.branches(keyword)):
            yield (keyword,) if keyword == "not" else (keyword, index), branch


def _undeclared(branch: Node, outside: Node | None, path: Path) -> Iterator[Problem]:
    if outside is None:
        yield Problem(path, "invalid", "must also be declared outside allOf, anyOf, oneOf and not")
        return
    for steps, each in _branches(branch):
        yield from _undeclared(each, outside, path + steps)
    for key, each in branch.properties.items():
        yield from _undeclared(each, outside.properties.get(key), (*path, "properties", key))
    if branch.items:
        yield from _undeclared(branch.items, outside.items, (*path, "items"))


def _node_problems(node: Node, place: _Place) -> Iterator[Problem]:
    schema, is_int_or_string = node.schema, node.schema.get(_INT_OR_STRING)
    yield from _keyword_problems(node, place)
    if not (node.type or node.preserves or is_int_or_string):
        yield place.problem("is required", "type", code="required")
    if node.type == "array" and not node.items:
        yield place.problem("is required for an array", "items", code="required")
    if is_int_or_string and (node.preserves or node.is_resource):
        yield place.problem("cannot preserve unknown fields or be an embedded resource", _INT_OR_STRING)
    if not isinstance(extra := schema.get("additionalProperties", True), bool | dict):
        yield place.problem("must be a schema, true or false", "additionalProperties", code="wrong-type")
    elif node.properties and extra is not True:
        yield place.problem("cannot be beside properties", "additionalProperties")
    if node.default is not None and not place.takes_defaults:
        yield place.problem("cannot be in this part of a resource's apiVersion, kind or metadata", "default")
    if _MAP_TYPE in schema and node.type != "object":
        yield place.problem("needs type: object", _MAP_TYPE)
    if node.is_resource or place.is_root:
        yield from _resource_problems(node, place)
    if _LIST_TYPE in schema or node.list_keys:
        yield from _list_problems(node, place)
    if node.has_branches:
        yield from _branch_problems(node, place, may_be_int_or_string=2)


def _keyword_problems(node: Node, place: _Place) -> Iterator[Problem]:
    for key in node.schema.keys() & (*UNSUPPORTED, "uniqueItems"):
        if _is_set(node.schema, key):
            advice = f"; write {_LIST_TYPE}: set" if key == "uniqueItems" else ""
            yield place.problem(f"is not supported in a CRD{advice}", key)
    if "pattern" in node.schema:
        try:
            regex(node.schema["pattern"])
        except ValueError as error:
            yield place.problem(f"must be a regular expression of RE2: {error}", "pattern", code="wrong-format")


def _resource_problems(node: Node, place: _Place) -> Iterator[Problem]:
    for key, its_type in _RESOURCE_TYPES.items():
        if key in node.properties and node.properties[key].type != its_type:
            yield place.problem(f"must be {its_type} in a resource", "properties", key, "type")
    if node.is_resource and (node.type != "object" or node.is_map or not (node.properties or node.preserves)):
        yield place.problem("needs type: object, and either properties or preserved unknown fields", _EMBEDDED)
    if node.is_resource and place.in_metadata:
        yield place.problem("cannot be in a resource's apiVersion, kind or metadata", _EMBEDDED)


def _list_problems(node: Node, place: _Place) -> Iterator[Problem]:
    if node.type != "array":
        yield place.problem("needs type: array", _LIST_TYPE if _LIST_TYPE in node.schema else _LIST_KEYS)
    if bool(node.list_keys) != (node.list_type == "map"):
        yield place.problem(f"is required with {_LIST_TYPE}: map, and only then", _LIST_KEYS, code="required")
    if not (item := node.items) or node.list_type == "atomic":
        return
    if item.nullable:
        yield place.problem(f"cannot be set on the items of a {node.list_type} list", "items", "nullable")
    is_atomic = item.schema.get(_MAP_TYPE) == "atomic" if item.type == "object" else item.list_type == "atomic"
    if node.list_type == "set" and not is_atomic:
        yield place.problem("must be atomic in a set", "items", _MAP_TYPE if item.type == "object" else _LIST_TYPE)
    if node.list_type == "map" and item.type != "object":
        yield place.problem("must be object in a map list", "items", "type")
    for index, key in enumerate(node.list_keys):
        member = item.properties.get(key)
        if not member or member.type in ("array", "object") or member.nullable or key in node.list_keys[:index]:
            yield place.problem(
                "must be a scalar property of the items, not nullable and listed once", _LIST_KEYS, index
            )
        elif key not in item.required and member.default is None:
            message = "is a key of its list, so it must be required or have a default"
            yield place.problem(message, "items", "properties", key, code="required")


def _branch_problems(node: Node, place: _Place, may_be_int_or_string: int) -> Iterator[Problem]:
    """An `anyOf` of the two types is allowed in a node, or in its first `allOf`."""
    for steps, branch in _branches(node):
        if steps[0] == "anyOf" and may_be_int_or_string and node.schema["anyOf"] == _EITHER_TYPE:
            continue
        below = place._replace(path=place.path + steps)
        yield from _inside_branch(branch, below, may_be_int_or_string // 2 * (steps == ("allOf", 0)))


def _inside_branch(node: Node, place: _Place, may_be_int_or_string: int = 0) -> Iterator[Problem]:
    yield from _keyword_problems(node, place)
    for key in (key for key in node.schema if key in _NOT_IN_A_BRANCH or key.startswith("x-kubernetes-")):
        if _is_set(node.schema, key) or (key == "additionalProperties" and (node.values or node.properties)):
            yield place.problem("cannot be inside allOf, anyOf, oneOf or not", key)
    if "metadata" in node.properties:
        yield place.problem("cannot be inside allOf, anyOf, oneOf or not", "properties", "metadata")
    for key, member in node.properties.items():
        yield from _inside_branch(member, place.below("properties", key))
    if node.items:
        yield from _inside_branch(node.items, place.below("items"))
    yield from _branch_problems(node, place, may_be_int_or_string)


def _rule_problems(node: Node, place: _Place) -> Iterator[Problem]:
    for index, entry in enumerate(node.schema[_RULES]):
        try:
            _check_rule(entry, node, place.has_old_value)
        except BadRule as error:
            yield place.problem(str(error), _RULES, index, error.key, code="invalid-rule")


def _check_rule(entry: Mapping[str, Any], node: Node, has_old_value: bool) -> None:
    for key in ("rule", "message", "messageExpression", "fieldPath"):
        if (entry.get(key) or key == "rule") and not entry[key].strip():
            raise BadRule(key, "must not be blank")
    for key in ("message", "fieldPath"):
        if re.search("[\n\r]", entry.get(key, "").strip()):
            raise BadRule(key, "must be one line")
    if re.search("[\n\r]", entry["rule"].strip()) and not entry.get("message"):
        raise BadRule("message", "is required for a rule of several lines")
    if not _has_a_type(node):
        raise BadRule("rule", "cannot be on a value that has no type")
    is_transition = node.rule(entry).is_transition
    if is_transition and not has_old_value:
        raise BadRule("rule", f"cannot use oldSelf inside a list, unless that has {_LIST_TYPE}: map")
    if "optionalOldSelf" in entry and not is_transition:
        raise BadRule("optionalOldSelf", "needs a rule that uses oldSelf")


def _has_a_type(node: Node) -> bool:
    inside = node.items if node.type == "array" else node.values
    return bool(node.schema.get(_INT_OR_STRING) or (node.type and (not inside or _has_a_type(inside))))


def _default_problems(node: Node, place: _Place) -> Iterator[Problem]:
    """A default is checked as it is written, without the defaults inside it, as a create and as no change."""
    path, pruning = (*place.path, "default"), Pruning(defaults=False)
    pruning.value(node, node.default)
    if pruning.problems and not place.in_metadata:
        yield from (each.under(*path) for each in pruning.problems)
        return
    for old in (node.default, ABSENT):
        validation = Validation(node, node.default, old, ratchets=False)
        validation.run_rules()
        if validation.errors:
            yield from (each.under(*path) for each in validation.errors)
            return
