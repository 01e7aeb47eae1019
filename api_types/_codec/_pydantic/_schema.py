"""A model's JSON Schema, as Pydantic writes it, in line with the schema around it."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from api_types._codec._schema import Schema, SchemaWriter
from api_types._shape import core_schema, plain_class, record_of

_OURS = "x-admission-class"
_DEFINED = "#/$defs/"


class Generator(GenerateJsonSchema):
    def __init__(self) -> None:
        super().__init__()
        self.classes: list[type] = []

    def _stand_in(self, schema: Any) -> Schema:
        self.classes.append(schema["cls"])
        return {_OURS: len(self.classes) - 1}

    def is_instance_schema(self, schema: Any) -> Schema:
        return self._stand_in(schema) if plain_class(schema) else super().is_instance_schema(schema)

    def dataclass_schema(self, schema: Any) -> Schema:
        return self._stand_in(schema)

    def model_schema(self, schema: Any) -> Schema:
        written = super().model_schema(schema)
        return written if schema.get("root_model") else {"additionalProperties": False} | written

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def emit_warning(self, kind: Any, detail: str) -> None:
        """A default that is not JSON is left out quietly."""


def model_schema(cls: type, writer: SchemaWriter, generator_class: type[Generator] = Generator) -> Schema:
    root = (generator := generator_class()).generate(core_schema(cls))
    definitions = root.pop("$defs", {})

    def inline(part: Any, within: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [inline(each, within) for each in part]
        if not isinstance(part, dict):
            return part
        rest = {
            key: inline(each, within) for key, each in part.items() if key != "discriminator" or "oneOf" not in part
        }
        if _OURS in part:
            return writer.write(record_of(generator.classes[rest.pop(_OURS)])) | rest
        if not isinstance(part.get("$ref"), str) or (name := part["$ref"].removeprefix(_DEFINED)) not in definitions:
            return rest
        if name not in within:
            del rest["$ref"]
            return inline(definitions[name], (*within, name)) | rest
        if (own := f"{cls.__module__}.{cls.__name__}.{name}") not in writer.definitions:
            writer.definitions[own] = {}
            writer.definitions[own] = inline(definitions[name], (name,))
        return rest | {"$ref": writer.prefix + own}

    schema: Schema = inline(root, ())
    return schema
