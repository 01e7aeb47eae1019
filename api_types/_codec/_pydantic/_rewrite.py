"""Copies of a model's core schema, changed to read or write it in another way. The model itself is left alone."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import pydantic
from pydantic_core import SchemaValidator, ValidationError
from pydantic_core.core_schema import definitions_schema

from api_types._shape import PARTS, CoreSchema, core_schema, is_schema, once

_UNSET = "admission_means_unset"

Edit: TypeAlias = Callable[[CoreSchema, dict[str, Any]], CoreSchema]
"""Takes a schema whose parts are edited already, and the configuration of the model that it is in."""

if tuple(map(int, pydantic.VERSION.split(".")[:2])) < (2, 13):
    raise TypeError("models need Pydantic 2.13 or later, from the pydantic extra: pip install '.[pydantic]'")


def rewritten(cls: type, edit: Edit) -> Any:
    return _rewrite(_prepared(cls), {}, edit)


@once
def _prepared(cls: type) -> Any:
    root = core_schema(cls)
    return _rewrite(root, {}, functools.partial(_with_storable_default, root.get("definitions", [])))


def _rewrite(part: Any, config: dict[str, Any], edit: Edit) -> Any:
    if isinstance(part, list | tuple):
        return type(part)(_rewrite(each, config, edit) for each in part)
    if not isinstance(part, dict):
        return part
    if not is_schema(part):
        return {key: _rewrite(each, config, edit) for key, each in part.items()}
    config = part.get("config", config) if part.get("type") == "model" else config
    copy = part | {key: _rewrite(part[key], config, edit) for key in PARTS if key in part}
    if "schema" in part.get("serialization", ()):  # a container such as a Sequence dumps its items by this one
        copy["serialization"] = part["serialization"] | {
            "schema": _rewrite(part["serialization"]["schema"], config, edit)
        }
    if "type" not in copy:
        return copy
    reference = {"ref": copy.pop("ref")} if "ref" in copy else {}
    return edit(copy, config) | reference


def _with_storable_default(definitions: list[Any], schema: CoreSchema, config: Any) -> CoreSchema:
    """Give a default its field's type. One that the field refuses is kept, and marked as standing for no value.

    Pydantic does not validate a default, so `url: HttpUrl = ""` is common. Stored as it is, it would not read back.
    """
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
    field = definitions_schema(schema["schema"], definitions)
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
