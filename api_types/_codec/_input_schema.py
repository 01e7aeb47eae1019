"""JSON Schema for a program that sees documents before their kind does, and must refuse none that the kind accepts."""

from collections.abc import Iterable

from api_types._codec._decode import decodes
from api_types._codec._encode import encode
from api_types._codec._schema import Schema, SchemaWriter, constrain_schema, is_valid
from api_types._shape import (
    Computed,
    Constrained,
    Constraint,
    Distinct,
    Field,
    Model,
    Record,
    Scalar,
    Shape,
    Variants,
)

UNIQUE_BY = "x-unique-by"
"""The keyword for the field in which the items of a list must differ."""


class InputSchemaWriter(SchemaWriter):
    """Leaves out what holds only once a value is converted or filled in.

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

    def _record(self, record: Record) -> Schema:
        schema = {
            "type": "object",
            "properties": {key: self._field(field) for key, field in record.fields.items()},
            "required": [key for key, field in record.fields.items() if field.required or self._lacks_default(field)],
            "additionalProperties": False,
        }
        is_converted = self._is_converted or any(field.converts for field in record.fields.values())
        return constrain_schema(schema, _on_input(record.constraints, is_converted), "object")

    def _field(self, field: Field) -> Schema:
        outer, self._is_converted = self._is_converted, self._is_converted or field.converts
        schema, self._is_converted = self.write(field.shape), outer
        if field.required or isinstance(field.default, Computed):
            return schema
        default = encode(field.default)
        is_shown = default is None or (not field.secret and is_valid(field.shape, default))
        return schema | ({"default": default} if is_shown else {})

    def _lacks_default(self, field: Field) -> bool:
        """Whether its constraints refuse its default, such as no items where one is needed."""
        if self._is_converted or field.converts or (default := encode(field.make_default())) is None:
            return False
        return decodes(field.shape, default) and not is_valid(field.shape, default)


def _on_input(constraints: Iterable[Constraint], is_converted: bool) -> list[Constraint]:
    """A constraint with a `schema` of its own is taken at its word."""
    return [
        each for each in constraints if not (is_converted and each.schema.__module__.startswith("api_types._shape"))
    ]
