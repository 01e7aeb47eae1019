"""One policy with its bindings, as a rule."""

from collections.abc import Iterator, Mapping
from typing import Any

from admission._core import Operation, Request, Validating
from admission.kubernetes._policies._context import Write, verb
from admission.kubernetes._policies._definitions import BindingSpec, PolicySpec
from admission.kubernetes._policies._matching import Match, Target
from admission.kubernetes._policies._program import Finding, Program
from admission.kubernetes._policies._resources import ApiResource
from admission.kubernetes._policies._surroundings import Misconfigured, Surroundings
from admission.kubernetes._sources import POLICY_GROUP
from api_types import GVK
from fault import Fault, Invalid, Unavailable
from fault._wording import quote


class Policy(Validating):
    operations = tuple(Operation)

    def __init__(
        self, name: str, spec: PolicySpec, program: Program, bindings: Mapping[str, BindingSpec], around: Surroundings
    ) -> None:
        self.name, self._spec, self._program, self._bindings, self._around = name, spec, program, bindings, around

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        if gvk.group == POLICY_GROUP and "AdmissionPolicy" in gvk.kind:  # or a policy could block its own removal
            return False
        match, (word, subresource) = self._spec.match_constraints, verb(operation)
        if not (versions := self._around.resources.versions(gvk)):
            return match.may_match_group(gvk.group, word)  # only its class knows its plural
        others = match.subresources - {"status"} if operation is Operation.UPDATE and versions[0].is_builtin else ()
        return any(
            match.may_match(Target(version, versions, word, each))
            for version in versions
            for each in (subresource, *others)
            if version.has_status or each != "status"
        )

    def validate(self, request: Request[Any]) -> Iterator[Fault]:
        write = self._around.write(request)
        if not (version := _version_for(self._spec.match_constraints, write)):
            return
        said = set[tuple[str, str]]()
        for name, binding in self._bindings.items():
            matches = [*filter(None, (self._spec.match_constraints, binding.match_resources))]
            is_open = any(_is_open(each, write) for each in matches)
            for fault, always_refuses in self._findings(binding, write, version):
                refuses = always_refuses or "Deny" in binding.validation_actions
                if is_open and self._around.is_complete:
                    fault = _undecided(fault, write)
                elif is_open and not all(each.selects(write.namespace_labels, write.labels) for each in matches):
                    if refuses:
                        request.warn(_undecided(fault, write).message)
                    continue
                if (key := (fault.message, "" if refuses else name)) in said:
                    continue
                said.add(key)
                if refuses:
                    yield fault
                elif "Warn" in binding.validation_actions:
                    names = f"ValidatingAdmissionPolicy '{self.name}' with binding '{name}'"
                    request.warn(f"Validation failed for {names}: {fault.message}")

    def _findings(self, binding: BindingSpec, write: Write, version: ApiResource) -> Iterator[Finding]:
        try:
            kind = self._spec.param_kind and self._around.param_resource(self._spec.param_kind)
            if binding.match_resources and not _version_for(binding.match_resources, write):
                return
            if version != write.target.resource and not version.converts:
                raise Misconfigured(
                    f"the policy is for {version.api_version}, to which only a cluster can convert this"
                )
            found = (
                self._around.params(kind, binding.param_ref, write.namespace) if kind and binding.param_ref else [None]
            )
        except Misconfigured as error:
            if self._spec.failure_policy == "Fail":
                yield Finding(Invalid(str(error), code="policy-misconfigured"), always_refuses=True)
            return
        for params in found:
            yield from self._program.findings(write, version, params)


def _version_for(match: Match, write: Write) -> ApiResource | None:
    labels = None if _is_open(match, write) else write.namespace_labels
    return match.version_for(write.target, write.name) if match.selects(labels, write.labels) else None


def _is_open(match: Match, write: Write) -> bool:
    """Whether it selects by labels that nobody has declared. That matters only if the policy has a complaint."""
    selector = match.namespace_selector
    return (
        write.is_namespace_unknown and selector is not None and selector.needs_more_than(write.namespace_labels or {})
    )


def _undecided(fault: Fault, write: Write) -> Fault:
    problem = f"the policy selects namespaces by label, and no Namespace {quote(write.namespace)} is declared"
    message = f"cannot be checked, as {problem}; add it to the policies. If it is selected: {fault.message}"
    return Unavailable(message, code="unknown-namespace")
