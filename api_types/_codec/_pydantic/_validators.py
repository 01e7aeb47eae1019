"""The ways to validate a model: as it is declared, and ever more leniently for a value that breaks its rules."""

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from pydantic import BaseModel
from pydantic_core import PydanticKnownError, SchemaValidator, ValidationError, core_schema

from api_types._codec._problems import crashed
from api_types._codec._pydantic._copying import thaw
from api_types._codec._pydantic._errors import OPTION, TAGGED, redacted, secrets_in
from api_types._codec._pydantic._rewrite import rewritten
from api_types._shape import CoreSchema, Refusal, once, plain_class
from fault import Fault

_CONSTRAINTS = {
    *("gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern", "max_digits", "decimal_places"),
    *("tz_constraint", "now_op", "version", "allowed_schemes", "host_required", "str_min_length", "str_max_length"),
    "ascii_only",
}


class Leniency(enum.IntEnum):
    NONE = 0
    NO_CONSTRAINTS = 1
    """A model's own validator runs only once its fields pass, so this finds what it has to say as well."""
    TYPES_ONLY = 2


DecodePlain: TypeAlias = Callable[[type, bool, bool, Any], Any]
"""Takes an attrs class or a dataclass, whether to be strict, whether to check constraints, and a value."""


class Reading(NamedTuple):
    strict: bool
    """If not, the value is a stored one, and no validator changes it."""
    leniency: Leniency
    decode_plain: DecodePlain


@once
def validator_for(cls: type, reading: Reading) -> SchemaValidator:
    return SchemaValidator(rewritten(cls, functools.partial(_edit, reading)), _use_prebuilt=False)


def _edit(reading: Reading, schema: CoreSchema, config: dict[str, Any]) -> Any:
    strict, leniency, decode_plain = reading
    if cls := plain_class(schema):
        return core_schema.no_info_plain_validator_function(functools.partial(decode_plain, cls, strict, not leniency))
    if leniency:
        schema = {key: value for key, value in schema.items() if key not in _CONSTRAINTS}
    match schema["type"]:
        case "model":
            return _model(schema, reading)
        case "model-fields" | "typed-dict" if "allow" not in (
            config.get("extra_fields_behavior"),
            schema.get("extra_behavior"),
        ):
            return schema | {"extra_behavior": "forbid"}
        case "float":
            return schema | {"allow_inf_nan": False}
        case "union":
            options = (each[0] if isinstance(each, tuple) else each for each in schema["choices"])
            return schema | {"choices": [(each, f"{OPTION}{index}") for index, each in enumerate(options)]}
        case "tagged-union":
            mark = functools.partial(core_schema.union_schema, auto_collapse=False)
            return schema | {"choices": {tag: mark([(each, TAGGED)]) for tag, each in schema["choices"].items()}}
        case str(kind) if kind.startswith("function-") and not converts(schema["function"]["function"]):
            function = _guarded(schema, stored=not strict, lenient=leniency is Leniency.TYPES_ONLY)
            return schema | {"function": schema["function"] | {"function": function}}
    return schema


def _model(schema: CoreSchema, reading: Reading) -> Any:
    if leniency := reading.leniency:
        schema["config"] = {key: each for key, each in schema.get("config", {}).items() if key not in _CONSTRAINTS}
    cls = schema["cls"]
    if schema.get("custom_init") and reading.strict and not leniency:
        known = functools.partial(_refuse_unknown, cls, reading)
        schema = {**core_schema.no_info_before_validator_function(known, schema)}
    else:
        schema["custom_init"] = False  # it would validate as the model is declared
        if schema.pop("post_init", None):
            schema = _edit(reading, {**core_schema.no_info_after_validator_function(_post_init, schema)}, {})
    if leniency is Leniency.TYPES_ONLY or not inspect.isgeneratorfunction(getattr(cls, "check", None)):
        return schema
    is_validator = "check" in cls.__pydantic_decorators__.model_validators
    return schema if is_validator else core_schema.no_info_after_validator_function(_own_check, schema)


def _refuse_unknown(cls: type, reading: Reading, value: Any) -> Any:
    """A model with an `__init__` of its own would ignore them."""
    try:
        validator_for(cls, reading._replace(leniency=Leniency.TYPES_ONLY)).validate_python(value)
    except ValidationError as error:
        if unknown := [each for each in error.errors() if each["type"] == "extra_forbidden"]:
            raise ValidationError.from_exception_data("", unknown) from None  # type: ignore[arg-type]
    return value


def _post_init(model: Any) -> Any:
    model.model_post_init(None)
    return model


def _own_check(model: Any) -> Any:
    if faults := [*model.check()]:
        raise Refusal(*faults)
    return model


def converts(function: Any) -> bool:
    """Whether it is how Pydantic makes a value of the field's type, and so is no rule."""
    is_pydantics = isinstance(function, type) or getattr(function, "__module__", "").startswith(
        ("pydantic.", "pydantic_")
    )
    return is_pydantics and not function.__module__.endswith(("_annotated_metadata", "_decorators_v1"))


def _guarded(schema: CoreSchema, stored: bool, lenient: bool) -> Callable[..., Any]:
    """The model's own validator in `schema`. If `lenient`, it is skipped where it raises.

    On a `stored` value it may object, but what it changes is undone.
    """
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
    return ValueError(redacted(secrets_in(other_fields), str(error)))
