"""Calling a model's own validators. On a stored value they may object, but what they change of it is undone."""

import contextlib
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticKnownError, ValidationError

from api_types._codec._check import crashed
from api_types._codec._pydantic._quoting import secrets_in, without
from api_types._codec._pydantic._sealing import thaw
from api_types._shape import CoreSchema, Refusal
from fault import Fault


def guarded(schema: CoreSchema, stored: bool, lenient: bool) -> Callable[..., Any]:
    """The function of `schema`. If `lenient`, it is passed over where it raises."""
    function, mode = schema["function"]["function"], schema["type"].removeprefix("function-")
    is_of_model = _is_of_model(schema)
    if mode == "plain" and not stored:
        lenient = False  # nothing else would check the type

    def call(value: Any, *rest: Any) -> Any:
        original = thaw(value) if stored else value
        try:
            result = function(value, *rest)
        except Exception as error:
            if lenient:
                return rest[0](original) if mode == "wrap" else original
            raise _reported(error, function, getattr(rest[-1], "data", None) if rest else None) from None
        if not stored:
            return result
        if mode == "wrap":
            with contextlib.suppress(ValidationError):  # the validator is what makes it fit
                value = original = rest[0](original)
        if mode == "before" and is_of_model and isinstance(original, dict) and isinstance(result, dict):
            return {key: original.get(key, each) for key, each in result.items()}  # it may move an old key
        is_conversion = type(result) is not type(value)
        return result if is_conversion else _as_stored(original, result)

    return call


def _is_of_model(schema: CoreSchema) -> bool:
    while schema["type"].startswith("function-") and "schema" in schema:
        schema = schema["schema"]
    return schema["type"] in ("model", "model-fields")


def _as_stored(original: Any, result: Any) -> Any:
    """A model keeps the private attributes that its validator set, and the fields that were not stored."""
    if not isinstance(result, BaseModel):
        return original
    vars(result).update({name: each for name, each in vars(original).items() if name in original.model_fields_set})
    return result


def _reported(error: Exception, function: object, other_fields: object) -> Exception:
    if not isinstance(error, ValueError | AssertionError):
        return Refusal(error if isinstance(error, Fault) else crashed(function, error))
    if isinstance(error, ValidationError | PydanticKnownError | Refusal):
        return error
    return ValueError(without(secrets_in(other_fields), str(error)))
