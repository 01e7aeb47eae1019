"""From the documents of CRDs to definitions."""

import functools
from collections.abc import Mapping
from typing import Any

from admission.kubernetes._definition import Definition, check_definition, check_header
from admission.kubernetes._own import own_definitions
from admission.kubernetes._sources import CRD, Source, Sources
from api_types._internal import Problem, same_json
from fault import Fault, Internal, Invalid

_API_VERSION = "apiextensions.k8s.io/v1"


class _Crd:
    """Raises Invalid. If it is `lazy`, its schemas are checked only when the first object needs one."""

    def __init__(self, source: Source, lazy: bool) -> None:
        self.source = source
        if source.value["apiVersion"] != _API_VERSION:
            raise source.refusal([Problem(("apiVersion",), "unknown-kind", f"must be {_API_VERSION}")])
        header = self._checked(check_header) if lazy else self._whole
        if isinstance(header, Fault):
            raise header
        self.definition = Definition(header["spec"], self._schema)
        self.definition.is_incidental = source.is_incidental

    def _checked(self, check: Any) -> Any:
        """A frozen copy, or the fault that refuses it."""
        try:
            checked, problems = check(self.source.value)
        except Fault as fault:
            return Invalid(fault.message, code=fault.code, resource=self.source.place())
        return self.source.refusal(problems) if problems else checked

    @functools.cached_property
    def _whole(self) -> Any:
        return self._checked(check_definition)

    def _schema(self, index: int) -> Mapping[str, Any]:
        if isinstance(self._whole, Fault):
            message = f"could not be checked, as a cluster would refuse its definition: {self._whole.leaves()[0]}"
            raise Internal(message, code="invalid-definition")
        schema: Mapping[str, Any] = self._whole["spec"]["versions"][index]["schema"]["openAPIV3Schema"]
        return schema


def definitions_in(sources: Sources) -> list[Definition]:
    """Those with a version that is served. Raises one Invalid for all that a cluster would refuse.

    An incidental one is left out instead, since it is refused where it is checked.
    """
    taken: dict[tuple[str, str], Source | None] = {(each.group, each.kind): None for each in own_definitions()}
    definitions, faults = [], []
    for source in (each for each in sources if each.is_a(CRD)):
        try:
            definition = sources.compiled.get(id(source.value)) or _Crd(source, sources.lazy).definition
            sources.compiled[id(source.value)] = definition
        except Fault as fault:
            faults += [] if source.is_incidental else [fault]
            continue
        rivals = [taken.setdefault((definition.group, name), source) for name in (definition.kind, definition.plural)]
        rival = next((each for each in rivals if each is not source), source)
        if rival is source:
            definitions += [definition] if definition.versions else []
        elif not (same_json(rival.value["spec"], source.value["spec"]) if rival else source.is_incidental):
            message = f"is defined otherwise by {rival.place() if rival else 'Kubernetes itself'}; keep one"
            faults.append(source.refusal([Problem(("spec",), "defined-twice", message)]))
    if faults:
        raise Fault.combine(faults)
    return definitions
