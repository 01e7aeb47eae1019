"""Which writes a policy or a binding is for."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import attrs

from admission.kubernetes._policies._names import LabelValue, ObjectName, QualifiedName
from admission.kubernetes._policies._resources import ApiResource
from api_types import Distinct, Length
from api_types._internal import EMPTY, LabelSelector
from fault import Fault, Invalid


class Target(NamedTuple):
    """All that the rules ask of a write, but for the object's name."""

    resource: ApiResource
    versions: Sequence[ApiResource]
    operation: str
    subresource: str


@attrs.frozen(kw_only=True)
class Requirement:
    key: QualifiedName
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[LabelValue, ...] = ()

    def check(self) -> Iterator[Fault]:
        if bool(self.values) != self.operator.endswith("In"):
            need = "be empty" if self.values else "not be empty"
            yield Invalid(f"must {need} when the operator is {self.operator}", code="wrong-length", field="values")

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values * 2)})"  # twice, as a value may be empty


@attrs.frozen(kw_only=True)
class Selector:
    match_labels: Mapping[QualifiedName, LabelValue] = EMPTY
    match_expressions: tuple[Requirement, ...] = ()

    @functools.cached_property
    def _selector(self) -> LabelSelector:
        equal = (f"{key}={value}" for key, value in self.match_labels.items())
        return LabelSelector(",".join((*equal, *map(str, self.match_expressions))))

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self._selector.matches(labels)

    def needs_more_than(self, labels: Mapping[str, str]) -> bool:
        """Whether the answer depends on labels other than these."""
        known = Selector(
            match_labels={key: value for key, value in self.match_labels.items() if key in labels},
            match_expressions=tuple(each for each in self.match_expressions if each.key in labels),
        )
        size = len(self.match_labels) + len(self.match_expressions)
        return len(known.match_labels) + len(known.match_expressions) < size and known.matches(labels)


@attrs.frozen(kw_only=True)
class Rule:
    api_groups: Annotated[tuple[str, ...], Length(min=1)]
    api_versions: Annotated[tuple[Annotated[str, Length(min=1)], ...], Length(min=1)]
    operations: Annotated[tuple[Literal["CREATE", "UPDATE", "DELETE", "CONNECT", "*"], ...], Length(min=1)]
    resources: Annotated[tuple[Annotated[str, Length(min=1)], ...], Length(min=1)]
    resource_names: Annotated[tuple[ObjectName, ...], Distinct()] = ()
    scope: Literal["Cluster", "Namespaced", "*"] = "*"

    def check(self) -> Iterator[Fault]:
        lists = {"apiGroups": self.api_groups, "apiVersions": self.api_versions, "operations": self.operations}
        crowded = [field for field, values in lists.items() if "*" in values and len(values) > 1]
        for field in (*crowded, *["resources"] * self._repeats_a_wildcard()):
            yield Invalid("must not list what a wildcard in it already covers", code="duplicate", field=field)

    def _repeats_a_wildcard(self) -> bool:
        """The server overlooks a wildcard that comes last."""
        plain, seen = [each for each in self.resources if "/" not in each], set[str]()
        for each in self.resources:
            resource, slash, subresource = each.partition("/")
            if slash and seen & {f"{resource}/*", f"*/{subresource}"}:
                return True
            seen.add(each)
        return ("*" in plain and plain[-1] != "*") or ("*/*" in seen and len(self.resources) > 1)

    def matches(self, target: Target, version: ApiResource, name: str | None) -> bool:
        parts = (each.partition("/") for each in self.resources)
        return (
            _allows(self.api_groups, version.gvk.group)
            and any(
                first in ("*", version.plural) and second in ("*", target.subresource) for first, _, second in parts
            )
            and _allows(self.api_versions, version.gvk.version)
            and _allows(self.operations, target.operation)
            and self.scope in ("*", "Namespaced" if version.namespaced else "Cluster")
            and (name is None or not self.resource_names or name in self.resource_names)
        )


def _allows(listed: Sequence[str], value: str) -> bool:
    return value in listed or "*" in listed


@attrs.frozen(kw_only=True)
class Match:
    resource_rules: tuple[Rule, ...] = ()
    exclude_resource_rules: tuple[Rule, ...] = ()
    namespace_selector: Selector | None = None
    object_selector: Selector | None = None
    match_policy: Literal["Exact", "Equivalent"] = "Equivalent"

    @functools.cached_property
    def subresources(self) -> set[str]:
        """Those that the rules name."""
        return {each.partition("/")[2] for rule in self.resource_rules for each in rule.resources}

    def may_match(self, target: Target) -> bool:
        """Whether an object of some name would."""
        return self._first(self.resource_rules, target, None) is not None

    def may_match_group(self, group: str, operation: str) -> bool:
        """Whether an object of some kind in it would."""
        return any(
            _allows(each.api_groups, group) and _allows(each.operations, operation) for each in self.resource_rules
        )

    def version_for(self, target: Target, name: str) -> ApiResource | None:
        """The version in which the rules take the write, if they do."""
        if self.exclude_resource_rules and self._first(self.exclude_resource_rules, target, name):
            return None
        return self._first(self.resource_rules, target, name) if self.resource_rules else target.resource

    def selects(self, namespace: Mapping[str, str] | None, objects: Sequence[Mapping[str, str]]) -> bool:
        """It takes the labels of the namespace, if there is one, and of the new and the old object."""
        if self.namespace_selector and namespace is not None and not self.namespace_selector.matches(namespace):
            return False
        return not self.object_selector or any(map(self.object_selector.matches, objects))

    def _first(self, rules: Sequence[Rule], target: Target, name: str | None) -> ApiResource | None:
        if any(rule.matches(target, target.resource, name) for rule in rules):
            return target.resource
        others = target.versions if self.match_policy == "Equivalent" else ()
        return next((each for rule in rules for each in others if rule.matches(target, each, name)), None)
