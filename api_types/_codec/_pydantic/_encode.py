"""Models to documents that decode as the same model."""

import functools
import json
from collections.abc import Callable
from typing import Any, TypeAlias

from pydantic_core import PydanticSerializationError, SchemaSerializer, core_schema

from api_types._codec._pydantic._rewrite import rewritten, unset_test
from api_types._shape import CoreSchema, document_key, is_secret, once, plain_class, record_of

EncodePlain: TypeAlias = Callable[[Any], Any]
"""Gives the stored form of an instance of an attrs class or a dataclass."""


def encode_model(encode_plain: EncodePlain, model: Any) -> Any:
    try:
        return _serializer(model.__class__, encode_plain).to_python(
            model, mode="json", by_alias=True, round_trip=True, warnings=False
        )
    except (PydanticSerializationError, ValueError):
        return model  # decoding will refuse it, as it is not JSON


@once
def _serializer(cls: type, encode_plain: EncodePlain) -> SchemaSerializer:
    record_of(cls)
    return SchemaSerializer(rewritten(cls, functools.partial(_for_storing, encode_plain)), _use_prebuilt=False)


def _for_storing(encode_plain: EncodePlain, schema: CoreSchema, config: dict[str, Any]) -> CoreSchema:
    if plain_class(schema):
        whole = core_schema.plain_serializer_function_ser_schema(encode_plain)
        return {"type": "any", "serialization": whole}
    if is_secret(schema):
        return schema | {"serialization": core_schema.plain_serializer_function_ser_schema(_reveal)}
    if schema["type"] in ("set", "frozenset") and "serialization" not in schema:
        return schema | {"serialization": core_schema.wrap_serializer_function_ser_schema(_in_order)}
    if schema["type"] == "model":  # bytes must be written as they are read
        return schema | {"config": config | {"ser_json_bytes": config.get("val_json_bytes", "utf8")}}
    if schema["type"] in ("model-fields", "typed-dict"):
        return schema | {"fields": {name: _field(name, each, config) for name, each in schema["fields"].items()}}
    return schema


def _field(name: str, field: CoreSchema, config: dict[str, Any]) -> CoreSchema:
    is_unset = unset_test(field["schema"])
    stored = {key: each for key, each in field.items() if not key.startswith("serialization_")}
    stored["serialization_alias"] = document_key(name, field, config)
    return stored | ({"serialization_exclude_if": is_unset} if is_unset else {})


def _reveal(secret: Any) -> Any:
    return secret.get_secret_value() if hasattr(secret, "get_secret_value") else secret


def _in_order(items: Any, dump: Any) -> list[Any]:
    """Otherwise the order of a set would differ between processes."""
    return sorted(dump(items), key=lambda item: (item, "") if type(item) in (int, float) else (0, json.dumps(item)))
