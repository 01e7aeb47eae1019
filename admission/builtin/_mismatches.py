"""jsonschema's errors in words of our own, since its messages quote the value."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from api_types._internal import Path, at, render
from fault import Fault, Invalid
from fault._wording import quote, some

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_NEEDS = {
    "type": "must be of type {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} properties",
    "maxProperties": "must have at most {} properties",
    "pattern": "must match {}",
    "const": "must be {}",
    "uniqueItems": "must not repeat an item",
    "anyOf": "must fit one of the contract's alternatives (anyOf)",
    "oneOf": "must fit exactly one of the contract's alternatives (oneOf)",
}


def mismatches(validator: "Validator", instance: Any, root: Path) -> list[Fault]:
    found = dict.fromkeys(
        ((*root, *error.absolute_path, *below), message)
        for error in validator.iter_errors(instance)
        for below, message in _explain(error, _is_about_a_name(error, instance))
    )
    return [Invalid(message, code="contract-mismatch", field=render(path)) for path, message in found]


def _is_about_a_name(error: "ValidationError", root: Any) -> bool:
    """jsonschema gives such an error the path of the mapping, and the name as its instance."""
    under_names = "propertyNames" in error.schema_path
    return under_names and isinstance(error.instance, str) and isinstance(at(root, tuple(error.absolute_path)), dict)


def _explain(error: "ValidationError", is_name: bool) -> Iterator[tuple[Path, str]]:
    keyword: Any = error.validator
    demand: Any = error.validator_value
    instance: Any = error.instance
    schema: Any = error.schema
    if keyword in ("minimum", "maximum") and schema.get(f"exclusive{keyword.title()}") is True:  # as in draft 4
        keyword = f"exclusive{keyword.title()}"
    if is_name:
        yield (), f"has a property whose name fails the contract's {keyword or 'propertyNames'} rule"
    elif keyword == "required" and isinstance(demand, list):
        yield from (((name,), f"the contract requires {quote(name)}") for name in demand if name not in instance)
    elif keyword == "dependentRequired":
        for given in (name for name in demand if name in instance):
            missing = (name for name in demand[given] if name not in instance)
            yield from (((name,), f"the contract requires {quote(name)} beside {quote(given)}") for name in missing)
    elif keyword == "additionalProperties":
        patterns = schema.get("patternProperties", ())
        for name in instance:
            if name not in schema.get("properties", ()) and not any(re.search(each, name) for each in patterns):
                yield (name,), "is not a property that the contract allows"
    elif keyword == "enum":
        yield (), f"must be one of {some([quote(option) for option in demand], 10)}"
    elif keyword in _NEEDS:
        yield (), _NEEDS[keyword].format(quote(demand))
    else:
        yield (), f"fails the contract's {keyword} rule" if keyword else "holds something that the contract forbids"
