"""The keywords that jsonschema gets wrong, takes too long over, or gives to Python's `re`.

Each has the signature of jsonschema's own, and yields a `ValidationError` where the value fails that keyword itself.
"""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, TypeAlias

import attrs
from jsonschema import ValidationError

from api_types.v1alpha1._json_schema._evaluation import Mismatch, Step, canonical

Found: TypeAlias = Iterable[Mismatch | ValidationError]


def _unless(holds: bool) -> Found:
    return () if holds else (ValidationError(""),)


def _reference(keyword: str, step: Step, reference: Any, instance: Any, schema: Any) -> Found:
    return step.follow(keyword)


def _any_of(step: Step, options: Any, instance: Any, schema: Any) -> Found:
    fits = (step.fits(option, instance) for option in options)
    return _unless(any(list(fits) if step.evaluation.tries_every_option else fits))


def _one_of(step: Step, options: Any, instance: Any, schema: Any) -> Found:
    return _unless([step.fits(option, instance) for option in options].count(True) == 1)


def _enum(step: Step, options: Any, instance: Any, schema: Any) -> Found:
    return _unless(canonical(instance) in step.evaluation.options(options))


def _unique_items(step: Step, wanted: Any, instance: Any, schema: Any) -> Found:
    return _unless(not wanted or not isinstance(instance, list) or len(set(map(canonical, instance))) == len(instance))


def _multiple_of(step: Step, factor: Any, instance: Any, schema: Any) -> Found:
    """By the decimals that were written: in binary, 19.99 is no multiple of 0.01."""
    is_number = step.is_type(instance, "number")
    return _unless(not is_number or Fraction(json.dumps(instance)) % Fraction(json.dumps(factor)) == 0)


def _pattern(step: Step, pattern: Any, instance: Any, schema: Any) -> Found:
    return _unless(not isinstance(instance, str) or step.matches(pattern, instance))


def _format(step: Step, name: Any, instance: Any, schema: Any) -> Found:
    if step.evaluation.checks_patterns and name == "regex" and isinstance(instance, str):
        return _unless(step.evaluation.patterns.is_valid(instance))
    return ()


def _property_names(step: Step, names: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    for name in instance if isinstance(instance, dict) else ():
        yield from (attrs.evolve(each, is_about_a_name=True) for each in step.descend(name, names))


def _pattern_properties(step: Step, patterns: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    for pattern, member in patterns.items() if isinstance(instance, dict) else ():
        for name in instance:
            if step.matches(pattern, name):
                yield from step.descend(instance[name], member, name)


def _additional_properties(step: Step, member: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for name in instance if isinstance(instance, dict) else ():
        if name not in named and not any(step.matches(pattern, name) for pattern in patterns):
            yield from step.descend(instance[name], member, name)


def _additional_items(step: Step, member: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    if isinstance(instance, list) and isinstance(schema.get("items"), list):
        for index in range(len(schema["items"]), len(instance)):
            yield from step.descend(instance[index], member, index)


def _contains(step: Step, member: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    if isinstance(instance, list):
        fitting = [index for index, item in enumerate(instance) if step.fits(member, item)]
        step.evaluated.update(fitting)
        bounds = schema if step.knows("unevaluatedItems") else {}  # they came with the same draft
        if len(fitting) < bounds.get("minContains", 1):
            yield Mismatch((), "minContains" if fitting else "contains", schema, instance)
        elif len(fitting) > bounds.get("maxContains", len(fitting)):
            yield Mismatch((), "maxContains", schema, instance)


def _unevaluated(container: type, step: Step, member: Any, instance: Any, schema: Any) -> Iterator[Mismatch]:
    if isinstance(instance, container):
        for key, value in instance.items() if isinstance(instance, dict) else enumerate(instance):  # type: ignore[arg-type]
            if key not in step.evaluated:
                yield from step.descend(value, member, key)


REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
KEYWORDS: dict[str, Callable[[Step, Any, Any, Any], Found]] = {
    **{keyword: functools.partial(_reference, keyword) for keyword in REFERENCES},
    "additionalItems": _additional_items,
    "additionalProperties": _additional_properties,
    "anyOf": _any_of,
    "contains": _contains,
    "divisibleBy": _multiple_of,
    "enum": _enum,
    "format": _format,
    "multipleOf": _multiple_of,
    "oneOf": _one_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "propertyNames": _property_names,
    "unevaluatedItems": functools.partial(_unevaluated, list),
    "unevaluatedProperties": functools.partial(_unevaluated, dict),
    "uniqueItems": _unique_items,
}
