"""One node of a structural schema. Whatever lies below it is worked out when a value first reaches it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from admission.kubernetes._schema._keywords import Keyword, keywords_for
from admission.kubernetes._schema._rules import Rule, compiled
from api_types._internal import EMPTY, FrozenDict, check_limits

RESOURCE_KEYS = ("apiVersion", "kind", "metadata")

# The keywords that only the schemas of Kubernetes' own kinds have. The grammar of a CRD has no place for them.
READ = "x-read"
"""A function from a scalar as it is written to its canonical form. It raises ValueError."""
OMITS_EMPTY = "x-omits-empty"
"""Whether an empty value is the same as none."""
COMPLETIONS = "x-completions"
"""Functions from the fields of a mapping to the defaults that depend on them."""
CHECKS = "x-checks"
"""Functions from a value to its problems."""


class Node:
    def __init__(self, schema: Mapping[str, Any], known: "dict[int, Node] | None" = None) -> None:
        """`known` has the nodes of the schema that this one is part of, which may contain itself."""
        self.schema, self._known = schema, {} if known is None else known
        self.type: str = schema.get("type", "")
        self.nullable: bool = schema.get("nullable", False)
        self.default = schema.get("default")
        self.preserves: bool = schema.get("x-kubernetes-preserve-unknown-fields", False)
        self.is_resource: bool = schema.get("x-kubernetes-embedded-resource", False)
        self.is_root = False
        self.is_map = "additionalProperties" in schema
        self.list_type: str = schema.get("x-kubernetes-list-type", "atomic")
        self.has_rules = bool(schema.get("x-kubernetes-validations"))
        self.has_branches = not schema.keys().isdisjoint(("allOf", "anyOf", "oneOf", "not"))
        self.read, self.omits_empty = schema.get(READ), schema.get(OMITS_EMPTY, False)
        self.completions, self.checks = schema.get(COMPLETIONS, ()), schema.get(CHECKS, ())
        self.keywords = _Keywords(schema)

    @classmethod
    def root(cls, schema: Mapping[str, Any]) -> "Node":
        """For a whole document. It has an apiVersion, a kind and metadata, whether or not its schema says so."""
        node = cls({**schema, "x-kubernetes-embedded-resource": True})
        node.is_root = True
        return node

    def _node(self, schema: Mapping[str, Any]) -> "Node":
        if (node := self._known.get(id(schema))) is None:
            node = self._known[id(schema)] = Node(schema, self._known)
        return node

    @functools.cached_property
    def properties(self) -> "Mapping[str, Node]":
        return {key: self._node(each or EMPTY) for key, each in self.schema.get("properties", EMPTY).items()}

    @functools.cached_property
    def values(self) -> "Node | None":
        """The schema of a map's values."""
        return self._node(each) if isinstance(each := self.schema.get("additionalProperties"), dict) else None

    @functools.cached_property
    def items(self) -> "Node | None":
        return self._node(self.schema["items"]) if "items" in self.schema else None

    def member(self, key: str) -> "Node | None":
        return self.properties.get(key) or self.values

    def branches(self, keyword: str) -> "Sequence[Node]":
        found = self.schema.get(keyword, ())
        return [self._node(each or EMPTY) for each in ([found] if isinstance(found, dict) else found)]

    @functools.cached_property
    def required(self) -> Sequence[str]:
        return tuple(dict.fromkeys(self.schema.get("required", ())))

    @functools.cached_property
    def defaulted(self) -> "Sequence[tuple[str, Node]]":
        """The properties that have a default."""
        return [(key, node) for key, node in self.properties.items() if node.default is not None]

    @functools.cached_property
    def default_size(self) -> int:
        return check_limits([self.default])

    @functools.cached_property
    def list_keys(self) -> Sequence[str]:
        return tuple(self.schema.get("x-kubernetes-list-map-keys", ()))

    @functools.cached_property
    def rules(self) -> Sequence[Rule]:
        return [self.rule(each) for each in self.schema.get("x-kubernetes-validations", ())]

    def rule(self, entry: Mapping[str, Any]) -> Rule:
        """Raises BadRule."""
        return compiled(FrozenDict(entry), FrozenDict(self.schema))


class _Keywords(dict[type, Sequence[Keyword]]):
    """By the class of the value that they apply to."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._schema = schema

    def __missing__(self, cls: type) -> Sequence[Keyword]:
        found = self[cls] = tuple(keywords_for(self._schema, cls))
        return found
