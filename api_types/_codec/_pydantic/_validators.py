"""The ways to validate a model: as it is declared, and ever more leniently for a value that breaks its rules."""

import enum
import functools
import inspect
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, core_schema

from api_types._codec._check import check_for
from api_types._codec._decode import decoder_for
from api_types._codec._encode import encode
from api_types._codec._pydantic._rewrite import rewritten
from api_types._codec._pydantic._user_code import guarded
from api_types._codec._scalars import Mismatch
from api_types._shape import CoreSchema, Refusal, once, plain_class, record_of

OPTION, TAGGED = "\0option", "\0tagged"
"""In an error's location, these mark the member of a union and follow its tag, so that both can be removed."""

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


@once
def validator_for(cls: type, strict: bool, leniency: Leniency) -> SchemaValidator:
    """Unless `strict`, the value is a stored one, and no validator changes it."""
    return SchemaValidator(rewritten(cls, functools.partial(_edit, strict, leniency)), _use_prebuilt=False)


@once
def has_own_serializer(cls: type) -> bool:
    found = []

    def look(schema: CoreSchema, config: object) -> CoreSchema:
        if (function := schema.get("serialization", {}).get("function")) and not _is_pydantics(function):
            found.append(function)
        return schema

    rewritten(cls, look)
    return bool(found)


def _edit(strict: bool, leniency: Leniency, schema: CoreSchema, config: dict[str, Any]) -> Any:
    if cls := plain_class(schema):
        return core_schema.no_info_plain_validator_function(functools.partial(_decode_ours, cls, strict, leniency))
    if leniency:
        schema = {key: value for key, value in schema.items() if key not in _CONSTRAINTS}
    match schema["type"]:
        case "model":
            return _model(schema, strict, leniency)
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
            function = guarded(schema, stored=not strict, lenient=leniency is Leniency.TYPES_ONLY)
            return schema | {"function": schema["function"] | {"function": function}}
    return schema


def _model(schema: CoreSchema, strict: bool, leniency: Leniency) -> Any:
    if leniency:
        schema["config"] = {key: each for key, each in schema.get("config", {}).items() if key not in _CONSTRAINTS}
    cls = schema["cls"]
    if schema.get("custom_init") and strict and not leniency:
        known = functools.partial(_refuse_unknown, cls)
        schema = {**core_schema.no_info_before_validator_function(known, schema)}
    else:
        schema["custom_init"] = False  # it would validate as the model is declared
        if schema.pop("post_init", None):
            schema = _edit(strict, leniency, {**core_schema.no_info_after_validator_function(_post_init, schema)}, {})
    if leniency is Leniency.TYPES_ONLY or not inspect.isgeneratorfunction(getattr(cls, "check", None)):
        return schema
    is_validator = "check" in cls.__pydantic_decorators__.model_validators
    return schema if is_validator else core_schema.no_info_after_validator_function(_own_check, schema)


def _refuse_unknown(cls: type, value: Any) -> Any:
    """A model with an `__init__` of its own would ignore them."""
    try:
        validator_for(cls, True, Leniency.TYPES_ONLY).validate_python(value)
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


def _decode_ours(cls: type, strict: bool, leniency: Leniency, value: Any) -> Any:
    try:
        decoded = decoder_for(record_of(cls), strict)(encode(value))
    except Mismatch as found:
        raise Refusal(*found.as_fault().leaves()) from None
    if not leniency and (check := check_for(record_of(cls))) and (faults := check(decoded)):
        raise Refusal(*faults)
    return decoded


def _is_pydantics(function: Any) -> bool:
    return isinstance(function, type) or getattr(function, "__module__", "").startswith(("pydantic.", "pydantic_"))


def converts(function: Any) -> bool:
    """Whether it is how Pydantic makes a value of the field's type, and so is no rule."""
    return _is_pydantics(function) and not function.__module__.endswith(("_annotated_metadata", "_decorators_v1"))
