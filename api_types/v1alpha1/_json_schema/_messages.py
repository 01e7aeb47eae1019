"""Mismatches in words that do not quote the value."""

import itertools
from collections.abc import Iterable, Iterator

from api_types._internal import Path, render
from api_types.v1alpha1._json_schema._evaluation import MAX_MISMATCHES, Mismatch
from fault import Fault, Invalid
from fault._wording import quote, some

_LONGEST_QUOTE = 500
_OPTIONS_SHOWN = 10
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


def as_faults(mismatches: Iterable[Mismatch], root: Path) -> list[Fault]:
    explained = (((*root, *each.path, *below), message) for each in mismatches for below, message in _explain(each))
    found = list(itertools.islice(explained, MAX_MISMATCHES + 1))
    if len(found) > MAX_MISMATCHES:
        found[-1] = root, f"has more mismatches than the {MAX_MISMATCHES} that are listed"
    return [Invalid(message, code="contract-mismatch", field=render(path)) for path, message in dict.fromkeys(found)]


def _brief(demand: object) -> str:
    text = quote(demand)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _explain(mismatch: Mismatch) -> Iterator[tuple[Path, str]]:
    keyword, schema, instance = mismatch.keyword, mismatch.schema, mismatch.instance
    demand = schema.get(keyword or "", ())
    if keyword in ("minimum", "maximum") and schema.get(f"exclusive{keyword.title()}") is True:  # as in draft 4
        keyword = f"exclusive{keyword.title()}"
    if mismatch.is_about_a_name:
        yield (), f"has a property whose name fails the contract's {keyword or 'propertyNames'} rule"
    elif keyword == "required":
        yield from (((name,), f"the contract requires {quote(name)}") for name in demand if name not in instance)
    elif keyword == "properties":  # in draft 3, a property says itself that it is required
        yield (), f"the contract requires {quote(mismatch.path[-1])}"
    elif keyword == "dependentRequired":
        for given in (name for name in demand if name in instance):
            missing = (name for name in demand[given] if name not in instance)
            yield from (((name,), f"the contract requires {quote(name)} beside {quote(given)}") for name in missing)
    elif keyword == "enum":
        options = [*map(_brief, demand[:_OPTIONS_SHOWN]), *demand[_OPTIONS_SHOWN:]]
        yield (), f"must be one of {some(options, _OPTIONS_SHOWN)}"
    elif keyword in _NEEDS:
        yield (), _NEEDS[keyword].format(_brief(demand))
    elif keyword:
        yield (), f"fails the contract's {keyword} rule"
    elif mismatch.path and isinstance(mismatch.path[-1], str):
        yield (), "is not a property that the contract allows"
    else:
        yield (), "holds something that the contract forbids"
