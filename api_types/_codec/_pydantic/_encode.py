"""Models to documents that decode as the same model."""

import contextlib
import functools
import json
from collections.abc import Callable
from typing import Any, TypeAlias

from pydantic_core import SchemaSerializer, core_schema, to_jsonable_python

from api_types._codec._problems import UNWRITABLE
from api_types._codec._pydantic._copying import thaw
from api_types._codec._pydantic._rewrite import rewritten, unset_test
from api_types._shape import CoreSchema, document_key, is_secret, once, plain_class, record_of

EncodePlain: TypeAlias = Callable[[Any], Any]
"""Gives the stored form of an instance of an attrs class or a dataclass."""


def encode_model(encode_plain: EncodePlain, model: Any) -> Any:
    """What cannot be written is left as it is. Decoding then refuses it, as it is not JSON, and names its field."""
    model = thaw(model)  # a union picks its member by the exact class
    try:
        return _dump(encode_plain, model)
    except ValueError:
        pass
    for key, field in record_of(type(model)).fields.items():
        try:
            _dump(encode_plain, model, include={field.name})
        except ValueError:
            return {key: UNWRITABLE}
    return UNWRITABLE


def encode_value(encode_plain: EncodePlain, value: Any, cls: Any, name: str | None) -> Any:
    """One value from inside a model, as its field `name` writes it, or else as Pydantic writes any of its type."""
    if name:
        with contextlib.suppress(ValueError):
            holder = cls.model_construct()
            vars(holder)[name] = thaw(value)
            (written,) = _dump(encode_plain, holder, include={name}).values()
            return written
    return to_jsonable_python(encode_plain(_reveal(value)))


def _dump(encode_plain: EncodePlain, model: Any, include: set[str] | None = None) -> Any:
    serializer = _serializer(type(model), encode_plain)
    return serializer.to_python(model, mode="json", by_alias=True, round_trip=True, warnings=False, include=include)


@once
def _serializer(cls: type, encode_plain: EncodePlain) -> SchemaSerializer:
    record_of(cls)
    return SchemaSerializer(rewritten(cls, functools.partial(_for_storing, encode_plain)), _use_prebuilt=False)


def _for_storing(encode_plain: EncodePlain, schema: CoreSchema, config: dict[str, Any]) -> CoreSchema:
    if plain_class(schema):
        whole = core_schema.plain_serializer_function_ser_schema(encode_plain)
        return {"type": "any", "serialization": whole}
    if is_secret(schema):
        inside = schema["json_schema"]["schema"]
        return schema | {"serialization": core_schema.wrap_serializer_function_ser_schema(_revealed, schema=inside)}
    if schema.get("serialization") == {"type": "any"}:  # SerializeAsAny, which would mask secrets
        return {key: each for key, each in schema.items() if key != "serialization"}
    if schema["type"] == "ordered-dict":  # a sealed model holds a plain one
        return schema | {"type": "dict"}
    if schema["type"] == "call":  # a NamedTuple, whose items Pydantic 2.13 would dump by their own serializers
        return {
            "type": "tuple",
            "items_schema": [each["schema"] for each in schema["arguments_schema"]["arguments_schema"]],
        }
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


def _revealed(secret: Any, dump: Any) -> Any:
    return dump(_reveal(secret))


def _in_order(items: Any, dump: Any) -> list[Any]:
    """Otherwise the order of a set would differ between processes."""
    return sorted(dump(items), key=lambda item: (item, "") if type(item) in (int, float) else (0, json.dumps(item)))
