"""Applying a schema to a value.

jsonschema's own loop cannot be stopped, recurses as deep as the value, and applies a schema to the same value again for
each way that leads there, which takes exponential time. This loop calls its keywords, and has none of those faults.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import attrs
from jsonschema import ValidationError
from referencing.exceptions import Unresolvable
from referencing.jsonschema import lookup_recursive_ref

from api_types._internal import Path
from api_types.v1alpha1._json_schema._budget import Budget
from api_types.v1alpha1._json_schema._dialects import Dialect
from api_types.v1alpha1._json_schema._patterns import Patterns

MAX_MISMATCHES = 100


@attrs.define
class Mismatch:
    path: Path
    keyword: str | None
    """None if the schema is `false`."""
    schema: dict[str, Any]
    instance: Any
    is_about_a_name: bool = False
    parent: object = None
    """Unused, but set by jsonschema's `type` of draft 3."""


def canonical(value: Any) -> str:
    """A text that is the same for equal values. Unlike a number's, its hash cannot be made to collide."""
    if isinstance(value, dict):
        return "{" + ",".join([f"{name!r}:{canonical(value[name])}" for name in sorted(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


class Unusable(Exception):
    """The schema cannot be applied. The text says why, and quotes no value."""


class Place(NamedTuple):
    """Where a schema stands, which decides what its keywords and references mean."""

    dialect: Dialect
    resolver: Any
    scope: tuple[str, ...] = ()
    """The resources that references led through, outermost first. A dynamic reference depends on them."""

    def inside(self, schema: Any) -> "Place":
        if not isinstance(schema, dict) or schema.keys().isdisjoint(("$id", "id", "$schema")):
            return self
        try:
            resolver = self.resolver.in_subresource(self.dialect.specification.create_resource(schema))
        except ValueError:  # its $id is no URL, so nothing can refer to it
            resolver = self.resolver
        return Place(self.dialect.of(schema), resolver, self.scope)

    def follow(self, keyword: str, reference: Any) -> tuple[Any, "Place"]:
        """The schema that a reference points to, and its place."""
        try:
            recursive = keyword == "$recursiveRef"
            found = lookup_recursive_ref(self.resolver) if recursive else self.resolver.lookup(reference)
        except (Unresolvable, ValueError, TypeError, AttributeError):  # the others come of a pointer into plain data
            raise Unusable("a $ref points to nothing inside the schema") from None
        scope = dict.fromkeys(reversed([uri for uri, _ in found.resolver.dynamic_scope()]))
        return found.contents, Place(self.dialect.of(found.contents), found.resolver, tuple(scope))


class Result(NamedTuple):
    mismatches: tuple[Mismatch, ...]
    evaluated: tuple[str | int, ...] = ()
    """The properties or items that some keyword has applied a schema to."""


_FITS = Result(())


@attrs.define
class Evaluation:
    """What the steps of one check share. Its tables go by identity, so schema and value must outlive it."""

    keywords: Mapping[str, Callable[..., Any]]
    """Those that take the place of jsonschema's own."""
    budget: Budget
    patterns: Patterns
    checks_patterns: bool = False
    """Whether `format: regex` is enforced, as it is in a meta-schema."""
    tries_every_option: bool = True
    """Whether `anyOf` goes on past an option that fits, to learn what the others evaluate."""
    _targets: dict[tuple[object, ...], tuple[Any, Place]] = attrs.Factory(dict)
    _results: dict[tuple[object, ...], Result | None] = attrs.Factory(dict)
    _options: dict[int, set[str]] = attrs.Factory(dict)

    def apply(self, schema: Any, place: Place, instance: Any) -> Result:
        self.budget.charge()
        if isinstance(schema, bool):
            return _FITS if schema else Result((Mismatch((), None, {}, instance),))
        return self.budget.nested(Step(self, place, schema, instance).run)

    def follow(self, keyword: str, schema: dict[str, Any], place: Place, instance: Any) -> Result:
        """Apply the target of a reference, once for each value. Nothing else can reach a schema twice."""
        source = (id(schema), keyword, place.scope)
        if source not in self._targets:
            self._targets[source] = place.follow(keyword, schema[keyword])
        target, place = self._targets[source]
        key = (id(target), id(instance), place.scope)
        if key not in self._results:
            self._results[key] = None
            self._results[key] = self.apply(target, place, instance)
        if (result := self._results[key]) is None:
            raise Unusable("it refers to itself without end")
        return result

    def options(self, enum: list[Any]) -> set[str]:
        if id(enum) not in self._options:
            self._options[id(enum)] = set(map(canonical, enum))
        return self._options[id(enum)]


class _Trial(NamedTuple):
    is_valid: Any


class Step:
    """One schema applied to one value. To a keyword of jsonschema's, it is the validator."""

    def __init__(self, evaluation: Evaluation, place: Place, schema: dict[str, Any], instance: Any) -> None:
        self.evaluation, self._place, self._schema, self._instance = evaluation, place, schema, instance
        self.evaluated: set[str | int] = set()

    def run(self) -> Result:
        dialect, schema, instance = self._place.dialect, self._schema, self._instance
        found: dict[tuple[Path, str | None, int], Mismatch] = {}
        for keyword in dialect.keywords(schema):
            self.evaluation.budget.charge()
            check = self.evaluation.keywords.get(keyword) or dialect.library.VALIDATORS[keyword]
            for each in check(self, schema[keyword], instance, schema) or ():
                if isinstance(each, ValidationError):  # its text quotes the value
                    each = Mismatch(tuple(each.path), keyword, schema, instance)
                found[each.path, each.keyword, id(each.schema)] = each
                if len(found) > MAX_MISMATCHES:
                    return Result(tuple(found.values()))
        return Result(tuple(found.values()), tuple(self.evaluated)) if found or self.evaluated else _FITS

    def knows(self, keyword: str) -> bool:
        return keyword in self._place.dialect.library.VALIDATORS

    def is_type(self, instance: Any, name: str) -> bool:
        return bool(self._place.dialect.library.TYPE_CHECKER.is_type(instance, name))

    def descend(
        self, instance: Any, schema: Any, path: str | int | None = None, schema_path: object = None
    ) -> Iterable[Mismatch]:
        """The mismatches of the member at `path`, or of the value itself, against a schema that it must fit."""
        result = self.evaluation.apply(schema, self._place.inside(schema), instance)
        if path is None:
            self.evaluated.update(result.evaluated)
            return result.mismatches
        self.evaluated.add(path)
        return [attrs.evolve(each, path=(path, *each.path)) for each in result.mismatches]

    def follow(self, keyword: str) -> Iterable[Mismatch]:
        result = self.evaluation.follow(keyword, self._schema, self._place, self._instance)
        self.evaluated.update(result.evaluated)
        return result.mismatches

    def fits(self, schema: Any, instance: Any) -> bool:
        """Try a schema that the value, or a member of it, need not fit."""
        result = self.evaluation.apply(schema, self._place.inside(schema), instance)
        if instance is self._instance and not result.mismatches:
            self.evaluated.update(result.evaluated)
        return not result.mismatches

    def evolve(self, schema: Any) -> _Trial:
        return _Trial(functools.partial(self.fits, schema))

    def matches(self, pattern: str, text: str) -> bool:
        return self.evaluation.budget.search(self.evaluation.patterns.compile(pattern), text)
