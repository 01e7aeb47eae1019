"""A workflow's contract: JSON Schemas for its input and output."""

import contextlib
import functools
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import attrs

from api_types import Constraint, Json
from api_types._internal import render
from fault import Fault, Invalid

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def validator_for(schema: Json) -> "Validator":
    """Raises Invalid if `schema` is not a JSON Schema. A `$ref` will resolve inside it only, never over the network."""
    return _compile(json.dumps(schema))


@functools.lru_cache(maxsize=64)
def _compile(text: str) -> "Validator":
    import jsonschema
    import referencing

    schema = json.loads(text)
    dialect: Any = jsonschema.Draft202012Validator
    if isinstance(schema, dict) and "$schema" in schema:
        dialect = None
        if isinstance(schema["$schema"], str):
            with contextlib.suppress(ValueError):  # it is no URL
                dialect = jsonschema.validators.validator_for(schema, default=None)  # type: ignore[arg-type]
    if not dialect:
        raise Invalid("names no known dialect of JSON Schema", code="invalid-schema", field="$schema")
    try:
        dialect.check_schema(schema)
    except jsonschema.SchemaError as error:
        field, reason = render(tuple(error.absolute_path)) or None, f"it fails the dialect's {error.validator} rule"
    except (RecursionError, OverflowError):
        field, reason = None, "it is too complex to check"
    else:
        validator: Validator = dialect(schema, registry=referencing.Registry())
        return validator
    raise Invalid(f"is not valid JSON Schema: {reason}", code="invalid-schema", field=field)


class _IsSchema(Constraint):
    def check(self, value: Json) -> Sequence[Fault]:
        try:
            validator_for(value)
        except Invalid as fault:
            return [fault]
        return ()


JsonSchema: TypeAlias = Annotated[Mapping[str, Json] | bool, _IsSchema()]


@attrs.frozen(kw_only=True)
class Contract:
    dialect: str | None = None
    input: JsonSchema | None = None
    output: JsonSchema | None = None
