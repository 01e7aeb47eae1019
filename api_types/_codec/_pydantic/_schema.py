"""A model's JSON Schema, as Pydantic writes it, in line with the schema around it."""

import json
import re
from typing import Any, Protocol

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue as Schema
from pydantic_core import SchemaValidator
from pydantic_core.core_schema import definitions_schema

from api_types._codec._pydantic._validators import converts
from api_types._shape import Constraint, Shape, core_schema, input_paths, plain_class, record_of

_OURS = "x-admission-class"
_DEFINED = "#/$defs/"
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


class Writer(Protocol):
    """What writes the schema around a model."""

    prefix: str
    definitions: dict[str, Schema]

    def write(self, shape: Shape) -> Schema: ...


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


def model_schema(cls: type, writer: Writer, generator_class: type[Generator] = Generator) -> Schema:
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


class InputGenerator(Generator):
    """Leaves out the keywords with which Pydantic's schema refuses documents that the model accepts.

    A value must still have its field's JSON type, though Pydantic would read `"3"` as an integer.
    """

    def __init__(self) -> None:
        super().__init__()
        self._model_config: Any = {}
        self._shared: list[Any] = []

    def generate_inner(self, schema: Any) -> Schema:
        if schema["type"] == "function-after" and "ref" not in schema and _runs_users_code(schema["schema"]):
            return self.generate_inner(schema["schema"])  # what it demands, it demands of a converted value
        return super().generate_inner(schema)

    def definitions_schema(self, schema: Any) -> Schema:
        self._shared += schema["definitions"]
        return super().definitions_schema(schema)

    def model_schema(self, schema: Any) -> Schema:
        outer, self._model_config = self._model_config, schema.get("config", {})
        written, self._model_config = super().model_schema(schema), outer
        return {} if schema.get("custom_init") else written

    def model_fields_schema(self, schema: Any) -> Schema:
        written = super().model_fields_schema(schema)
        properties, required = written["properties"], written.get("required", [])
        for name, field in schema["fields"].items():
            paths = input_paths(name, field, self._model_config)
            own: Schema = next((properties[path[0]] for path in paths if len(path) == 1 and path[0] in properties), {})
            if len(paths) > 1 or field.get("serialization_exclude"):  # it would win over an alias, or show a secret
                own = _without(own, "default")
            properties |= {path[0]: own if len(path) == 1 else {} for path in paths}
            required = [key for key in required if len(paths) == 1 or [key] not in paths]
        return written | {"required": required}

    def default_schema(self, schema: Any) -> Schema:
        if schema.get("on_error", "raise") != "raise":
            return {}
        written = super().default_schema(schema)
        is_true = written.get("default") is None or self._reads_as_default(written["default"], schema)
        return written if is_true else _without(written, "default")

    def _reads_as_default(self, document: Any, schema: Any) -> bool:
        """Pydantic does not validate a default, and writes stars for a secret one."""
        try:
            field = SchemaValidator(definitions_schema(schema["schema"], self._shared), self._model_config)
            return bool(field.validate_json(json.dumps(document)) == schema["default"])
        except Exception:  # a validator may also need the other fields
            return False

    def function_before_schema(self, schema: Any) -> Schema:
        return {} if _takes_anything(schema) else super().function_before_schema(schema)

    def function_wrap_schema(self, schema: Any) -> Schema:
        return {} if _takes_anything(schema) else super().function_wrap_schema(schema)

    def str_schema(self, schema: Any) -> Schema:
        written, pattern = super().str_schema(schema), schema.get("pattern")
        if schema.get("strip_whitespace", self._model_config.get("str_strip_whitespace")):
            return _without(written, "pattern", "maxLength")
        if pattern and schema.get("regex_engine", self._model_config.get("regex_engine")) == "python-re":
            pattern = re.compile(pattern)
        if isinstance(pattern, re.Pattern):  # the comment marks it as Python's, since Rust has none
            flags = "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag)
            written["pattern"] = f"(?#)(?{flags}:{pattern.pattern})"
        return written

    def _any_text(self, schema: Any) -> Schema:
        return {"type": "string"}

    bytes_schema = date_schema = datetime_schema = uuid_schema = _any_text

    def timedelta_schema(self, schema: Any) -> Schema:
        return {"type": ["string", "number"]}

    def decimal_schema(self, schema: Any) -> Schema:
        written = super().decimal_schema(schema)
        return written | {"anyOf": [_without(each, "pattern") for each in written["anyOf"]]}

    def enum_schema(self, schema: Any) -> Schema:
        written = super().enum_schema(schema)
        return _without(written, "enum") if schema.get("missing") else written

    def set_schema(self, schema: Any) -> Schema:
        return _without(super().set_schema(schema), "uniqueItems", "maxItems")  # it drops what is repeated

    frozenset_schema = set_schema

    def dict_schema(self, schema: Any) -> Schema:
        keys, values = (
            self.generate_inner(schema.get(f"{part}_schema", {"type": "any"})) for part in ("keys", "values")
        )
        written = {"type": "object", "propertyNames": keys, "additionalProperties": values}
        self.update_with_validations(written, schema, self.ValidationsMapping.object)
        return written

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def _without(schema: Schema, *keywords: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def _is_users(schema: Any) -> bool:
    function = schema["function"]["function"]
    return not converts(function) and getattr(function, "__module__", "") != Constraint.__module__


def _takes_anything(schema: Any) -> bool:
    return _is_users(schema) and "json_schema_input_schema" not in schema


def _runs_users_code(schema: Any) -> bool:
    is_function = schema["type"].startswith("function-")
    return is_function and (_is_users(schema) or ("schema" in schema and _runs_users_code(schema["schema"])))
