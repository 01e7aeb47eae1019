"""JSON Schema from the declarations that drive decoding and validation."""

import inspect
import sys
from datetime import datetime
from typing import Any

import attrs

from api_types._codec import INTEGERS, TIMESTAMP, Mismatch, check_for, hook_for
from api_types._model._envelope import envelope_of, is_implied
from api_types._model._resource import Resource
from api_types._shape import (
    DNS_LABEL,
    Choice,
    Constrained,
    Constraint,
    Either,
    Field,
    Items,
    Map,
    Nullable,
    Pattern,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
    encode,
)

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_DNS_LABEL_START = Pattern(r"[a-z0-9][a-z0-9-]{0,61}")
_BOUNDS: dict[type, Schema] = {
    int: {"minimum": INTEGERS[0], "maximum": INTEGERS[-1]},
    float: {"minimum": -sys.float_info.max, "maximum": sys.float_info.max},
    datetime: {"format": "date-time", "pattern": f"^{TIMESTAMP.pattern}$(?!\\n)"},
}


def json_schema(*kinds: type[Resource]) -> Schema:
    """A JSON Schema (2020-12) for the documents of one kind, or of any of several.

    It holds every type and declared constraint, but not `Distinct(by=...)` or what `check()` methods do.
    """
    writer = SchemaWriter("#/$defs/")
    schemas = [writer.kind(kind) for kind in kinds]
    if len(kinds) == 1:
        schema = schemas[0]
    else:
        identities = [{"apiVersion": {"const": kind.api_version}, "kind": {"const": kind.kind}} for kind in kinds]
        schema = {
            "type": "object",
            "required": ["apiVersion", "kind"],
            "anyOf": [{"properties": identity} for identity in identities],
            "allOf": [_when(identity, then) for identity, then in zip(identities, schemas, strict=True)],
        }
    return {"$schema": DIALECT} | schema | ({"$defs": writer.definitions} if writer.definitions else {})


class SchemaWriter:
    """Writes schemas in line. Only a class that contains itself goes to `definitions`, under `prefix`.

    Without `optional_nulls`, it does not say that an optional field may also be null.
    """

    def __init__(self, prefix: str, optional_nulls: bool = True) -> None:
        self.definitions: dict[str, Schema] = {}
        self._prefix, self._optional_nulls = prefix, optional_nulls
        self._open: set[Record] = set()
        self._recursive: dict[Record, str] = {}

    def kind(self, kind: type[Resource]) -> Schema:
        envelope = envelope_of(kind)
        schema: Schema = {"title": kind.kind} | self._record(envelope) | _description(kind)
        metadata = schema["properties"]["metadata"]
        name = {"type": "string", "minLength": 1}
        named = {"required": ["name"], "properties": {"name": _constrain(name, [kind.name_rule], "string")}}
        start = _constrain(name, [_DNS_LABEL_START] if kind.name_rule == DNS_LABEL else [], "string")
        unnamed = {"required": ["generateName"], "properties": {"generateName": start, "name": {"enum": ["", None]}}}
        metadata["anyOf"] = [named, unnamed]
        if not kind.namespaced:
            metadata["properties"]["namespace"] = {"type": "null"}
        if is_implied(spec := envelope.fields["spec"]) and _is_valid(spec.shape, {}):
            schema["required"] = [key for key in schema["required"] if key != "spec"]
            if self._optional_nulls:
                schema["properties"]["spec"] = _or_null(schema["properties"]["spec"])
        return schema

    def _write(self, shape: Shape) -> Schema:
        typed = {"type": shape.json_type}
        match shape:
            case Scalar():
                return typed | _BOUNDS.get(shape.cls, {})
            case Choice():
                return typed | {"enum": list(shape.members)}
            case Nullable():
                return _or_null(self._write(shape.inner))
            case Constrained():
                return _constrain(self._write(shape.inner), shape.constraints, shape.json_type)
            case Items():
                return typed | {"items": self._write(shape.item)}
            case Row():
                size = len(shape.items)
                return typed | {"prefixItems": list(map(self._write, shape.items)), "minItems": size, "maxItems": size}
            case Map():
                keys = {} if (key := self._write(shape.key)) == {"type": "string"} else {"propertyNames": key}
                return typed | keys | {"additionalProperties": self._write(shape.value)}
            case Record():
                return self._nested(shape)
            case Variants():
                cases = [_when({shape.tag: {"const": tag}}, self._write(each)) for tag, each in shape.by_tag.items()]
                tags = {shape.tag: {"type": "string", "enum": list(shape.by_tag)}}
                return typed | {"required": [shape.tag], "properties": tags, "allOf": cases}
            case Either():
                return {"anyOf": list(map(self._write, shape.options.values()))}
        return {}

    def _nested(self, record: Record) -> Schema:
        if record in self._open:
            self._recursive.setdefault(record, f"{record.cls.__name__}{len(self._recursive) or ''}")
        elif record not in self._recursive:
            self._open.add(record)
            schema = self._record(record) | _description(record.cls)
            self._open.remove(record)
            if record not in self._recursive:
                return schema
            self.definitions[self._recursive[record]] = schema
        return {"$ref": self._prefix + self._recursive[record]}

    def _record(self, record: Record) -> Schema:
        schema = {
            "type": "object",
            "properties": {key: self._field(field) for key, field in record.fields.items()},
            "required": [key for key, field in record.fields.items() if _must_be_given(field)],
            "additionalProperties": False,
        }
        return _constrain(schema, record.constraints, "object")

    def _field(self, field: Field) -> Schema:
        if _must_be_given(field):
            return self._write(field.shape)
        hides_null = not self._optional_nulls and isinstance(field.shape, Nullable)
        schema = self._write(field.shape.inner if hides_null else field.shape)  # type: ignore[attr-defined]
        if field.drops_null and self._optional_nulls:
            schema = _or_null(schema)
        is_constant = field.default is not None and not isinstance(field.default, attrs.Factory)  # type: ignore[arg-type]
        return schema | ({"default": encode(field.default)} if is_constant else {})


def _when(properties: Schema, then: Schema) -> Schema:
    return {"if": {"type": "object", "properties": properties, "required": list(properties)}, "then": then}


def _description(cls: type) -> Schema:
    return {"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {}


def _constrain(schema: Schema, constraints: "list[Constraint] | tuple[Constraint, ...]", json_type: str) -> Schema:
    for constraint in constraints:
        for keyword, value in constraint.schema(json_type).items():
            if keyword in schema and keyword in ("minimum", "maximum"):
                schema = schema | {keyword: (max if keyword == "minimum" else min)(value, schema[keyword])}
            elif keyword in schema:
                schema = schema | {"allOf": [*schema.get("allOf", ()), {keyword: value}]}
            else:
                schema = schema | {keyword: value}
    return schema


def _or_null(schema: Schema) -> Schema:
    if not isinstance(schema.get("type"), str) or schema.keys() & {"oneOf", "anyOf", "allOf", "not"}:
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [schema["type"], "null"]} | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})


def _must_be_given(field: Field) -> bool:
    """Whether the field has no default, or one that its constraints refuse, such as no items where one is needed."""
    default = field.default
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        default = None if default.takes_self else default.factory()
    return field.required or (default is not None and not _is_valid(field.shape, encode(default)))


def _is_valid(shape: Shape, document: Any) -> bool:
    try:
        value = hook_for(shape, True)(document, None)
    except Mismatch:
        return False
    return not (check := check_for(shape)) or not check(value)
