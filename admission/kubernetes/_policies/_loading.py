"""From documents to admissions."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from admission._core import Admission
from admission.kubernetes._policies._definitions import BindingDocument, BindingSpec, PolicyDocument
from admission.kubernetes._policies._policy import GROUP, Policy
from admission.kubernetes._policies._program import Program
from admission.kubernetes._policies._resources import ApiResource
from admission.kubernetes._policies._surroundings import Document, Surroundings
from admission.kubernetes._sources import Sources
from api_types._internal import capped, decode_as
from fault import Fault, Invalid
from fault._wording import printable

_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"


def policy_admissions(
    sources: Sources,
    resources: Iterable[ApiResource],
    as_stored: Callable[[Any], Document] = lambda document: document,
) -> list[Admission]:
    """One for each policy that has a binding. The other documents may be params and Namespaces.

    `as_stored` gives a param its defaults. Raises Invalid for the definitions that a cluster would refuse, with each
    one's kind and name as the `resource` of its faults.
    """
    objects = [
        each
        for each in (source.value for source in sources)
        if isinstance(each, Mapping) and all(isinstance(each.get(key), str) for key in ("apiVersion", "kind"))
    ]
    specs: dict[tuple[str, str], Any] = {}
    programs, faults = dict[str, Program](), list[Fault]()
    for document in objects:
        if (kind := document["kind"]) not in (_POLICY, _BINDING) or document["apiVersion"].partition("/")[0] != GROUP:
            continue
        name = document["metadata"].get("name") if isinstance(document.get("metadata"), Mapping) else None
        try:
            spec = _spec(document, name)
            if specs.setdefault((kind, str(name)), spec) != spec:
                raise Invalid(f"another {kind} has this name", code="duplicate", field="metadata.name")
            if kind == _POLICY:
                programs[str(name)] = Program(spec)
        except Fault as fault:
            faults += (each.replace(resource=printable(f"{kind} {name or ''}".strip())) for each in fault.leaves())
    if faults:
        raise Fault.combine(capped(faults))

    bindings: dict[str, dict[str, BindingSpec]] = {}
    for (kind, name), spec in specs.items():
        if kind == _BINDING:
            bindings.setdefault(spec.policy_name, {})[name] = spec
    around = Surroundings(sources, resources, as_stored)
    return [
        Policy(name, specs[_POLICY, name], each, bindings[name], around)
        for name, each in programs.items()
        if name in bindings
    ]


def _spec(document: Document, name: Any) -> Any:
    """The rest of the metadata, and the status, mean nothing to a policy."""
    read = {key: value for key, value in document.items() if key not in ("kind", "status")} | {
        "metadata": {"name": name}
    }
    return decode_as(PolicyDocument if document["kind"] == _POLICY else BindingDocument, read).spec
