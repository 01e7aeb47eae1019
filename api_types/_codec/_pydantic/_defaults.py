"""Pydantic does not validate a default, so `url: HttpUrl = ""` is common. Stored as it is, it would not read back."""

import math
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema

from api_types._shape import CoreSchema

_UNSET = "admission_means_unset"


def with_storable_default(definitions: list[Any], schema: CoreSchema, config: Any) -> CoreSchema:
    """Give a default its field's type. One that the field refuses is kept, and marked as standing for no value."""
    if schema["type"] != "default":
        return schema
    factory = schema.get("default_factory")
    default = factory() if factory in (list, dict, set, tuple) else schema.get("default", ...)
    unset = schema | {"metadata": {_UNSET: lambda value: isinstance(value, type(default)) and value == default}}
    if default is None or (type(default) is float and math.isinf(default)):
        return unset
    is_validated = schema.get("validate_default", config.get("validate_default"))
    if is_validated or type(default) not in (str, int, float, list, dict, set, tuple):
        return schema
    field = core_schema.definitions_schema(schema["schema"], definitions)
    try:
        converted = SchemaValidator(field, config).validate_python(default, strict=False)
    except ValidationError:
        return unset
    except Exception:
        return schema  # a validator that needs the other fields
    return schema if factory or type(converted) is type(default) else schema | {"default": converted}


def unset_test(schema: CoreSchema) -> Any:
    """What tells whether a value of this field is left out of documents, or None if none is."""
    return schema.get("metadata", {}).get(_UNSET)
