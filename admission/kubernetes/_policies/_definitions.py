"""The specs of a policy and of a binding, with what the server asks of them apart from their expressions."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias

import attrs

from admission._cel import KEYWORD
from admission.kubernetes._policies._matching import Match, Selector
from admission.kubernetes._policies._names import Named, ObjectName, QualifiedName, Subdomain, at
from api_types import GVK, Distinct, Length, Pattern
from fault import Fault, Invalid

_Text: TypeAlias = Annotated[str, Pattern(r"\s*+\S[\s\S]*", "more than white space")]


@attrs.frozen(kw_only=True)
class ParamKind:
    api_version: str
    kind: str

    @property
    def gvk(self) -> GVK:
        group, _, version = self.api_version.rpartition("/")
        return GVK(group, version, self.kind)

    def check(self) -> Iterator[Fault]:
        yield from at("apiVersion", Named("dns1123Subdomain").check(self.gvk.group or "core"))
        yield from at("apiVersion", Named("dns1035Label").check(self.gvk.version))
        yield from at("kind", Named("dns1035Label").check(self.kind.lower()))


@attrs.frozen(kw_only=True)
class Condition:
    name: QualifiedName
    expression: _Text


@attrs.frozen(kw_only=True)
class Variable:
    name: Annotated[str, Pattern(rf"(?!(?:{KEYWORD.pattern})\Z)[A-Za-z_][A-Za-z0-9_]*", "a CEL identifier")]
    expression: _Text


@attrs.frozen(kw_only=True)
class Validation:
    expression: _Text
    message: Annotated[str, Pattern(r"(?:\s*+[^\r\n]++\s*+)?", "one line of text")] = ""
    message_expression: str = ""
    reason: Literal["Invalid", "Forbidden", "RequestEntityTooLarge"] = "Invalid"


@attrs.frozen(kw_only=True)
class AuditAnnotation:
    key: Annotated[QualifiedName, Pattern("[^/]*", "a name with no /")]
    value_expression: Annotated[_Text, Length(max=5 << 10)]


@attrs.frozen(kw_only=True)
class PolicySpec:
    match_constraints: Match
    param_kind: ParamKind | None = None
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    match_conditions: Annotated[tuple[Condition, ...], Length(max=64), Distinct("name")] = ()
    variables: Annotated[tuple[Variable, ...], Distinct("name")] = ()
    validations: tuple[Validation, ...] = ()
    audit_annotations: Annotated[tuple[AuditAnnotation, ...], Length(max=20), Distinct("key")] = ()

    def check(self) -> Iterator[Fault]:
        if not self.match_constraints.resource_rules:
            yield Invalid("is required", code="required", field="matchConstraints.resourceRules")
        if not self.validations and not self.audit_annotations:
            yield Invalid(
                "must not be empty, unless there are auditAnnotations", code="at-least-one", field="validations"
            )


@attrs.frozen(kw_only=True)
class ParamRef:
    parameter_not_found_action: Literal["Allow", "Deny"]
    name: ObjectName = ""
    selector: Selector | None = None
    namespace: str = ""

    def check(self) -> Iterator[Fault]:
        if bool(self.name) == bool(self.selector):
            yield Invalid("needs either a name or a selector", code="exactly-one", field="name" if self.name else None)


@attrs.frozen(kw_only=True)
class BindingSpec:
    policy_name: Subdomain
    validation_actions: Annotated[tuple[Literal["Deny", "Warn", "Audit"], ...], Length(min=1), Distinct()]
    param_ref: ParamRef | None = None
    match_resources: Match | None = None

    def check(self) -> Iterator[Fault]:
        if {"Deny", "Warn"} <= {*self.validation_actions}:
            yield Invalid("must not hold both Deny and Warn", code="at-most-one", field="validationActions")


@attrs.frozen(kw_only=True)
class Name:
    name: Subdomain


@attrs.frozen(kw_only=True)
class PolicyDocument:
    api_version: Literal["admissionregistration.k8s.io/v1"]
    metadata: Name
    spec: PolicySpec


@attrs.frozen(kw_only=True)
class BindingDocument:
    api_version: Literal["admissionregistration.k8s.io/v1"]
    metadata: Name
    spec: BindingSpec
