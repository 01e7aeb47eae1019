"""What is wrong with a schema itself."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from api_types._internal import Graph, Path
from api_types.v1alpha1._json_schema._budget import Budget
from api_types.v1alpha1._json_schema._dialects import Dialect
from api_types.v1alpha1._json_schema._evaluation import Evaluation, Place, Unusable
from api_types.v1alpha1._json_schema._keywords import KEYWORDS, REFERENCES
from api_types.v1alpha1._json_schema._patterns import Patterns


class Problem(NamedTuple):
    path: Path
    message: str


def malformed(schema: Any, dialect: Dialect, budget: Budget, patterns: Patterns) -> Problem | None:
    """The first way in which `schema` fails the meta-schema of its dialect."""
    meta = REGISTRY.resolver().lookup(dialect.library.META_SCHEMA["$schema"])
    evaluation = Evaluation(KEYWORDS, budget, patterns, checks_patterns=True, tries_every_option=False)
    for first in evaluation.apply(meta.contents, Place(dialect, meta.resolver), schema).mismatches:
        reason = f"it fails the dialect's {first.keyword} rule"
        reason = "it holds a broken regular expression" if first.keyword == "format" else reason
        return Problem(first.path, f"is not valid JSON Schema: {reason}")
    return None


class Inspection:
    """Visits every part of a well-formed schema, for what would otherwise show only when some value reached it."""

    def __init__(self, root: Any, place: Place, budget: Budget, patterns: Patterns) -> None:
        self.problems: list[Problem] = []
        self.formats: list[Path] = []
        self._budget, self._patterns = budget, patterns
        self._paths = dict(_mappings(root, ()))
        self._in_place: dict[int, list[int]] = {}  # from a schema to those that it applies to the same value
        self._references: list[tuple[int, int]] = []
        self._targets: list[tuple[Any, Place]] = []
        self._visit(root, place, is_checked=True)
        while self._targets:  # one that has had no visit yet is under an unknown keyword, where no meta-schema looks
            self._visit(*self._targets.pop(), is_checked=False)
        self._find_a_loop()

    def _visit(self, schema: Any, place: Place, is_checked: bool) -> None:
        if id(schema) in self._in_place or id(schema) not in self._paths:
            return
        self._budget.charge()
        path, keywords = self._paths[id(schema)], place.dialect.keywords(schema)
        self._in_place[id(schema)] = []
        if not is_checked and (problem := malformed(schema, place.dialect, self._budget, self._patterns)):
            self.problems.append(Problem((*path, *problem.path), problem.message))
            return
        self._in_place[id(schema)] += map(id, _applied_in_place(schema, keywords))
        for keyword in keywords:
            if keyword in REFERENCES:
                self._follow(keyword, schema, place)
            elif keyword == "format":
                self.formats.append((*path, keyword))
            elif keyword == "patternProperties":  # the meta-schemas of the oldest drafts let any name pass
                self._check_patterns(schema[keyword], (*path, keyword))
        for each in _subschemas(schema, place.dialect):
            inside = place.inside(each)
            self._visit(each, inside, is_checked=inside.dialect is place.dialect)

    def _check_patterns(self, patterns: dict[str, Any], path: Path) -> None:
        for pattern in patterns:
            self._budget.charge()
            if not self._patterns.is_valid(pattern):
                self.problems.append(Problem((*path, pattern), "is a broken regular expression"))

    def _follow(self, keyword: str, schema: dict[str, Any], place: Place) -> None:
        target = None
        with contextlib.suppress(Unusable):
            target, there = place.follow(keyword, schema[keyword])
            self._targets.append((target, there))
        if not isinstance(target, dict | bool):
            message = "points to no schema inside this one, and nothing is fetched; define the target under $defs"
            self.problems.append(Problem((*self._paths[id(schema)], keyword), message))
        elif keyword == "$ref":  # where a dynamic one leads depends on the way to it
            self._in_place[id(schema)].append(id(target))
            self._references.append((id(schema), id(target)))

    def _find_a_loop(self) -> None:
        graph = Graph[int](lambda schema: self._in_place.get(schema, ()))
        for source, target in self._references:
            if graph.component(source) == graph.component(target):
                message = "leads back to itself without going into a property or an item"
                self.problems.append(Problem((*self._paths[source], "$ref"), message))
                return


def _mappings(value: Any, path: Path) -> Iterator[tuple[int, Path]]:
    """The identity and path of each mapping that is not empty."""
    if isinstance(value, dict) and value:
        yield id(value), path
    members = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    for key, member in members:
        if isinstance(member, dict | list):
            yield from _mappings(member, (*path, key))


def _subschemas(schema: dict[str, Any], dialect: Dialect) -> list[Any]:
    # referencing takes all of `dependencies` to be like the first, which may be a list of names.
    dependencies = schema["dependencies"].values() if "dependencies" in dialect.keywords(schema) else ()
    return [each for each in (*dialect.specification.subresources_of(schema), *dependencies) if isinstance(each, dict)]


def _applied_in_place(schema: dict[str, Any], keywords: list[str]) -> Iterator[Any]:
    for keyword in keywords:
        if keyword in ("allOf", "anyOf", "oneOf"):
            yield from schema[keyword]
        elif keyword in ("dependentSchemas", "dependencies"):
            yield from schema[keyword].values()
        elif keyword == "if":
            yield from (schema[each] for each in ("if", "then", "else") if each in schema)
        elif keyword == "not":
            yield schema[keyword]
