"""A JSON Schema as the structural schema of a CRD. What cannot be said there is left out, so it is never stricter."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from admission.kubernetes._export_checks import any_of, checks_of
from admission.kubernetes._export_patterns import any_of_texts
from api_types._internal import UNIQUE_BY, Schema, json_type_of

_OPEN = "x-kubernetes-preserve-unknown-fields"
_SCALARS = ("string", "integer", "number", "boolean")
_FORMATS = ("date", "date-time", "uuid")
_FOR_ANY_TYPE = ("type", "format", "enum", "allOf", "anyOf", "oneOf", "not")

# The server refuses a CRD if its estimate of the cost of one rule, or of all, passes these.
_RULE_BUDGET, _CRD_BUDGET = 10_000_000, 100_000_000
_MOST_ENTRIES = (3 << 20) // 7
"""How many entries it expects of a map with no `maxProperties`: as many as fit in a request."""


def structural(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """`schema` and the `definitions` of its recursive types come from an `InputSchemaWriter`."""
    return _Builder().node([_unfolded(schema, definitions, is_inside=False)], 1)


def _unfolded(part: Any, definitions: Mapping[str, Schema], is_inside: bool) -> Any:
    """A CRD has no `$ref`. A recursive type is written out once, and any such type inside it is left open."""
    if isinstance(part, list):
        return [_unfolded(each, definitions, is_inside) for each in part]
    if not isinstance(part, dict):
        return part
    rest = {key: _unfolded(each, definitions, is_inside) for key, each in part.items()}
    if not isinstance(part.get("$ref"), str):
        return rest
    target = definitions.get(rest.pop("$ref"), {})
    return _both(_only(target, "type") if is_inside else _unfolded(target, definitions, True), rest)


def _only(schema: Schema, *keywords: str) -> Schema:
    return {keyword: schema[keyword] for keyword in keywords if keyword in schema}


def _without(schema: Schema, *keywords: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def _both(one: Schema, other: Schema) -> Schema:
    """`one` keeps its structure, and `other` has the last word on the description and the default."""
    merged = one | _without(other, *one) | _only(other, "description", "default")
    for keyword in ("required", "allOf"):
        if keyword in one and keyword in other:
            merged[keyword] = [*one[keyword], *(each for each in other[keyword] if each not in one[keyword])]
    clashes = _without(_only(other, *one), "required", "allOf", "description", "default")
    return merged | ({"allOf": [*merged.get("allOf", ()), clashes]} if clashes else {})


def _options(schema: Schema | bool) -> Iterator[Schema]:
    """The members of a union, each with one type. A member with no type is any JSON but null."""
    schema = schema if isinstance(schema, dict) else {}
    values = schema.get("enum", [schema["const"]] if "const" in schema else [])
    if types := schema.get("type") or [*dict.fromkeys(map(json_type_of, values))]:
        yield from (schema | {"type": each} for each in ([types] if isinstance(types, str) else types))
    elif union := next((keyword for keyword in ("anyOf", "oneOf") if keyword in schema), None):
        for member in schema[union]:
            yield from _options(_both(member, _without(schema, union)))
    else:
        yield from (_only(schema, "description"), {"type": "null"})


def _shared(schemas: Sequence[Any], keyword: str) -> Schema:
    """The keyword, if they all agree on it."""
    values = [each.get(keyword) if isinstance(each, dict) else None for each in schemas]
    return {keyword: values[0]} if len(set(map(repr, values))) == 1 and values[0] is not None else {}


def _default(schemas: Sequence[Any]) -> Schema:
    """Only a plain one: the server would check an object in it before it has filled in that object's defaults."""
    value = (shared := _shared(schemas, "default")).get("default")
    items: list[Any] = value if isinstance(value, list) else [value]
    fits = (json_type_of(each) in _SCALARS and (isinstance(each, str) or abs(each) < 1 << 63) for each in items)
    return shared if items and all(fits) else {}


class _Builder:
    def __init__(self) -> None:
        self._budget: float = _CRD_BUDGET

    def node(self, schemas: Sequence[Any], repeats: float) -> Schema:
        """For a value that fits any of `schemas`. A document has at most `repeats` such values."""
        by_type: dict[str | None, list[Schema]] = {}
        for schema in schemas:
            null_is_absent = isinstance(schema, dict) and schema.get("default", ...) is None  # the server drops it
            for option in _options(schema):
                if option.get("type") != "null" or not null_is_absent:
                    by_type.setdefault(option.get("type"), []).append(option)
        nullable = {"nullable": True} if by_type.pop("null", None) else {}
        if "number" in by_type:
            by_type["number"] += by_type.pop("integer", [])
        described = _shared([option for options in by_type.values() for option in options], "description")
        if None in by_type or not by_type:
            return described | {_OPEN: True} | nullable
        if len(by_type) > 1:
            return described | self._mixed(by_type) | nullable
        [(name, options)] = by_type.items()
        node = self._typed(str(name), options, repeats)
        if nullable and "enum" in node:  # null fails an enum, unless that is one step down
            node = _without(node, "enum") | {"allOf": [*node.get("allOf", ()), _only(node, "enum")]}
        return described | node | nullable

    def _mixed(self, by_type: Mapping[Any, list[Schema]]) -> Schema:
        """It has no type. Most keywords apply to values of one type only, so those of each type can stand together."""
        node: Schema = {"x-kubernetes-int-or-string" if by_type.keys() == {"integer", "string"} else _OPEN: True}
        for name, options in by_type.items():
            typed = self._typed(name, options, math.inf)
            node |= {key: each for key, each in _without(typed, *_FOR_ANY_TYPE).items() if not key.startswith("x-")}
            if name == "string" and "enum" in typed:
                node["pattern"] = any_of_texts([each for each in typed["enum"] if isinstance(each, str)])
        return node

    def _typed(self, name: str, options: list[Schema], repeats: float) -> Schema:
        options = [*{repr(each): each for each in (_without(o, "description", "default") for o in options)}.values()]
        node: Schema = {"type": name}
        if name == "object":
            node |= self._object(options, repeats)
            tags = _tags(options, node)
            options = [_beyond_members(each, options, node) for each in options]
            if tags:  # of one `anyOf` for all, the server would report the errors of the wrong member
                cases = zip((checks_of(each, node).keywords for each in options), tags, strict=True)
                said = [{"anyOf": [demands, {"not": {"properties": tag}}]} for demands, tag in cases if demands]
                return node | {"allOf": said}
        elif name == "array":
            node |= self._array(options, repeats)
            options = options if len(options) > 1 else [_without(options[0], "items")]
        elif name == "string" and _shared(options, "format").get("format") in _FORMATS:
            node |= _shared(options, "format")
        return _both(node, any_of(checks_of(each, node) for each in options).keywords)

    def _array(self, options: list[Schema], repeats: float) -> Schema:
        """The items of a tuple cannot differ by position, so each may be what any of them is."""
        schemas = [each for option in options for each in option.get("prefixItems", ())]
        is_full = (option.get("maxItems") == len(option.get("prefixItems", ())) for option in options)
        schemas += [option.get("items", {}) for option, full in zip(options, is_full, strict=True) if not full]
        items = self.node(schemas, repeats * max(option.get("maxItems", math.inf) or 1 for option in options))
        if items.get("nullable"):
            return {"items": items}
        key = _shared(options, UNIQUE_BY).get(UNIQUE_BY)
        if items.get("type") == "object" and _can_be_key(items, key):
            return {"items": items, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}
        if not all(option.get("uniqueItems") for option in options):
            return {"items": items}
        atomic = {"object": {"x-kubernetes-map-type": "atomic"}, "array": {"x-kubernetes-list-type": "atomic"}}
        return {"items": items | atomic.get(items.get("type", ""), {}), "x-kubernetes-list-type": "set"}

    def _object(self, options: list[Schema], repeats: float) -> Schema:
        """The fields of a union's members stand together. Which of them go together is checked by `anyOf`."""
        others = [_other_members(each) for each in options]
        keys = dict.fromkeys(key for each in options for key in each.get("properties", ()))
        if not keys and all(isinstance(each, dict) and each for each in others):
            size = max(each.get("maxProperties", _MOST_ENTRIES) or 1 for each in options)
            values = self.node(others, repeats * size)
            return {"additionalProperties": values} | self._key_rule(options, values, repeats * size)
        properties = {}
        for key in keys:
            schemas = [each.get("properties", {}).get(key, other) for each, other in zip(options, others, strict=True)]
            properties[key] = self.node([each for each in schemas if each is not False], repeats) | _default(schemas)
        required = [key for key in options[0].get("required", ()) if all(key in o.get("required", ()) for o in options)]
        said = {"properties": properties, "required": required, _OPEN: any(each is not False for each in others)}
        return {keyword: value for keyword, value in said.items() if value}

    def _key_rule(self, options: list[Schema], values: Schema, entries: float) -> Schema:
        """Only CEL can check the keys of a map."""
        names = [*_options(_shared(options, "propertyNames").get("propertyNames", {}))]
        if any(each.get("type") != "string" for each in names) or not _is_typed(values):
            return {}
        keys = self._typed("string", names, 1)
        pattern = any_of_texts(keys["enum"]) if "enum" in keys else keys.get("pattern")
        sizes = {"minLength": ("size(key) >=", "at least"), "maxLength": ("size(key) <=", "at most")}
        tests = {
            f"{test} {keys[k]}": f"have {words} {keys[k]} characters" for k, (test, words) in sizes.items() if k in keys
        }
        if pattern:
            tests[f"key.matches({json.dumps(pattern)})"] = f"match {pattern}"
        cost = entries * (4 + 3 * len(tests) + math.ceil(len(pattern or "") / 4))
        if not tests or cost > min(_RULE_BUDGET, self._budget):
            return {}
        self._budget -= cost
        rule = {
            "rule": f"self.all(key, {' && '.join(tests)})",
            "message": f"each key must {' and '.join(tests.values())}",
        }
        return {"x-kubernetes-validations": [rule]}


def _other_members(option: Schema) -> Any:
    """The schema of the members that are not among its `properties`, or False if it has none."""
    return True if "patternProperties" in option else option.get("additionalProperties", True)


def _beyond_members(option: Schema, options: list[Schema], node: Schema) -> Schema:
    """What a member of a union demands that the node does not say already."""
    own = {
        key: each
        for key, each in option.get("properties", {}).items()
        if any(other.get("properties", {}).get(key, each) != each for other in options)
        or any(key not in other.get("properties", ()) and _other_members(other) is not False for other in options)
    }
    required = [key for key in option.get("required", ()) if key not in node.get("required", ())]
    return option | {"properties": dict.fromkeys(option.get("properties", ()), True) | own, "required": required}


def _tags(options: list[Schema], node: Schema) -> list[Schema]:
    """If a required field tells the members of a union apart, that field with the values of each."""
    members = node.get("properties", {})
    for key in (each for each in node.get("required", ()) if each in members and len(options) > 1):
        checks = (checks_of(each.get("properties", {}).get(key, True), members[key]) for each in options)
        enums = [each.keywords.get("enum", ()) for each in checks]
        values = [repr(value) for each in enums for value in each]
        if members[key].get("type") == "string" and all(enums) and len(values) == len(set(values)):
            return [{key: {"enum": each}} for each in enums]
    return []


def _can_be_key(items: Schema, key: str | None) -> bool:
    member = items.get("properties", {}).get(key, {})
    is_always_there = key in items.get("required", ()) or "default" in member
    return member.get("type") in _SCALARS and is_always_there and not member.get("nullable")


def _is_typed(node: Schema) -> bool:
    """CEL cannot read a map whose values have no type."""
    inner = node.get("items") or node.get("additionalProperties")
    return ("type" in node or "x-kubernetes-int-or-string" in node) and (not inner or _is_typed(inner))
