"""JSON Schema from the declarations that drive decoding and validation."""

import inspect
import sys
from collections.abc import Iterable
from typing import Any

from api_types._codec._convert import decodes, encode, is_valid
from api_types._codec._hooks import INTEGERS
from api_types._shape import (
    Choice,
    Computed,
    Constrained,
    Constraint,
    Described,
    Distinct,
    Either,
    Field,
    Format,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Scalar,
    Shape,
    Variants,
)

Schema = dict[str, Any]

UNIQUE_BY = "x-unique-by"
"""The keyword for the field in which the items of a list must differ."""

_BOUNDS: dict[type, Schema] = {
    int: {"minimum": INTEGERS[0], "maximum": INTEGERS[-1]},
    float: {"minimum": -sys.float_info.max, "maximum": sys.float_info.max},
}


class SchemaWriter:
    """Writes schemas in line. Only a class that contains itself goes to `definitions`, under `prefix`.

    Without `optional_nulls`, it does not say that an optional field may also be null.
    """

    def __init__(self, prefix: str, optional_nulls: bool = True) -> None:
        self.definitions: dict[str, Schema] = {}
        self.prefix, self.optional_nulls = prefix, optional_nulls
        self._open: set[Record] = set()
        self._recursive: dict[Record, str] = {}

    def write(self, shape: Shape) -> Schema:
        typed = {"type": shape.json_type}
        match shape:
            case Scalar(format=Format() as text):
                schema: Schema = typed | ({"format": text.name} if text.name else {})
                schema["pattern"] = f"^{text.syntax.pattern}$(?!\\n)"
                return {"anyOf": [schema, {"type": "number"}]} if text.is_amount else schema
            case Scalar():
                return typed | _BOUNDS.get(shape.cls, {})
            case Choice():
                return typed | {"enum": list(shape.members)}
            case Nullable():
                return or_null(self.write(shape.inner))
            case Constrained():
                return constrain_schema(self.write(shape.inner), shape.constraints, shape.json_type)
            case Items():
                return typed | {"items": self.write(shape.item)}
            case Row():
                size = len(shape.items)
                return typed | {"prefixItems": list(map(self.write, shape.items)), "minItems": size, "maxItems": size}
            case Map():
                keys = {} if (key := self.write(shape.key)) == {"type": "string"} else {"propertyNames": key}
                return typed | keys | {"additionalProperties": self.write(shape.value)}
            case Described():
                return shape.write_schema(self)
            case Model():
                from api_types._codec._pydantic import model_schema

                return model_schema(shape.cls, self)
            case Record():
                return self._nested(shape)
            case Variants():
                cases = [
                    when_equal({shape.tag: {"const": tag}}, self.write(each)) for tag, each in shape.by_tag.items()
                ]
                tags = {shape.tag: {"type": "string", "enum": list(shape.by_tag)}}
                return typed | {"required": [shape.tag], "properties": tags, "allOf": cases}
            case Either():
                return {"anyOf": list(map(self.write, shape.options.values()))}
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
        return {"$ref": self.prefix + self._recursive[record]}

    def _record(self, record: Record) -> Schema:
        schema = {
            "type": "object",
            "properties": {key: self._field(field) for key, field in record.fields.items()},
            "required": [key for key, field in record.fields.items() if self._is_required(field)],
            "additionalProperties": False,
        }
        return constrain_schema(schema, self._constraints(record), "object")

    def _constraints(self, record: Record) -> Iterable[Constraint]:
        return record.constraints

    def _is_required(self, field: Field) -> bool:
        """Whether it has no default, or one that its constraints refuse, such as no items where one is needed."""
        default = field.make_default()
        return field.required or (default is not None and not is_valid(field.shape, encode(default)))

    def _field(self, field: Field) -> Schema:
        if self._is_required(field):
            return self.write(field.shape)
        hides_null = not self.optional_nulls and isinstance(field.shape, Nullable)
        schema = self.write(field.shape.inner if hides_null else field.shape)  # type: ignore[attr-defined]
        if field.drops_null and self.optional_nulls:
            schema = or_null(schema)
        is_constant = field.default is not None and not isinstance(field.default, Computed)
        return schema | ({"default": encode(field.default)} if is_constant else {})


def when_equal(properties: Schema, then: Schema) -> Schema:
    return {"if": {"type": "object", "properties": properties, "required": list(properties)}, "then": then}


def _description(cls: type) -> Schema:
    """A dataclass with no docstring gets its signature for one, which shows the defaults of secret fields."""
    text = inspect.cleandoc(cls.__doc__ or "")
    return {"description": text} if text and not text.startswith(f"{cls.__name__}(") else {}


def constrain_schema(schema: Schema, constraints: Iterable[Constraint], json_type: str) -> Schema:
    for constraint in constraints:
        for keyword, value in constraint.schema(json_type).items():
            if keyword in schema and keyword in ("minimum", "maximum"):
                schema = schema | {keyword: (max if keyword == "minimum" else min)(value, schema[keyword])}
            elif keyword in schema:
                schema = schema | {"allOf": [*schema.get("allOf", ()), {keyword: value}]}
            else:
                schema = schema | {keyword: value}
    return schema


def or_null(schema: Schema) -> Schema:
    if not isinstance(schema.get("type"), str) or schema.keys() & {"oneOf", "anyOf", "allOf", "not"}:
        return {"anyOf": [schema, {"type": "null"}]}
    return schema | {"type": [schema["type"], "null"]} | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})


class InputSchemaWriter(SchemaWriter):
    """For a program that sees documents before their kind does, and must refuse none that the kind accepts.

    It leaves out what holds only once a value is converted or filled in.

    A default is one that a document could hold with the same effect, and is no secret. A default of null says that
    null is the same as no value. A field that cannot be None is not said to take null, though it may.
    """

    def __init__(self) -> None:
        super().__init__("")
        self._is_converted = False

    def write(self, shape: Shape) -> Schema:
        match shape:
            case Scalar(format=None):
                return {"type": shape.json_type}
            case Constrained():
                kept = _on_input(shape.constraints, self._is_converted)
                key = next((each.by for each in kept if isinstance(each, Distinct) and each.by), None)
                schema = constrain_schema(self.write(shape.inner), kept, shape.json_type)
                return schema | ({UNIQUE_BY: key} if key else {})
            case Model():
                from api_types._codec._pydantic import InputGenerator, model_schema

                return model_schema(shape.cls, self, InputGenerator)
            case Variants():
                return {"anyOf": [*map(self.write, shape.records)], "required": [shape.tag]}
        return super().write(shape)

    def _constraints(self, record: Record) -> Iterable[Constraint]:
        is_converted = self._is_converted or any(field.converts for field in record.fields.values())
        return _on_input(record.constraints, is_converted)

    def _field(self, field: Field) -> Schema:
        outer, self._is_converted = self._is_converted, self._is_converted or field.converts
        schema, self._is_converted = self.write(field.shape), outer
        if field.required or isinstance(field.default, Computed):
            return schema
        default = encode(field.default)
        is_shown = default is None or (not field.secret and is_valid(field.shape, default))
        return schema | ({"default": default} if is_shown else {})

    def _is_required(self, field: Field) -> bool:
        if self._is_converted or field.converts or (default := encode(field.make_default())) is None:
            return field.required
        return decodes(field.shape, default) and not is_valid(field.shape, default)


def _on_input(constraints: Iterable[Constraint], is_converted: bool) -> list[Constraint]:
    """A constraint with a `schema` of its own is taken at its word."""
    return [
        each for each in constraints if not (is_converted and each.schema.__module__.startswith("api_types._shape"))
    ]
