"""From documents to rules."""

from collections.abc import Callable, Iterable
from typing import Any

from admission._core import Admission
from admission.kubernetes._definition import Definition
from admission.kubernetes._policies._definitions import BindingDocument, BindingSpec, PolicyDocument
from admission.kubernetes._policies._policy import Policy
from admission.kubernetes._policies._program import Program
from admission.kubernetes._policies._resources import Resources
from admission.kubernetes._policies._surroundings import Document, Surroundings
from admission.kubernetes._sources import BINDING, POLICY, Source, Sources
from api_types._internal import at, blamed, capped, decode_as
from fault import Fault, Invalid


def policy_rules(
    sources: Sources, definitions: Iterable[Definition], as_stored: Callable[[Any], Document]
) -> list[Admission]:
    """One for each policy that has a binding. The other documents may be params and Namespaces.

    `as_stored` gives a param its defaults. Raises Invalid for the definitions that a cluster would refuse.
    """
    specs: dict[tuple[str, str], Any] = {}
    programs, faults = dict[str, Program](), list[Fault]()
    for source in (each for each in sources if each.is_a(POLICY, BINDING)):
        try:
            spec = _spec(source)
            if specs.setdefault((source.kind, source.name), spec) != spec:
                raise Invalid(f"another {source.kind} has this name", code="duplicate", field="metadata.name")
            if source.kind == POLICY:
                programs[source.name] = Program(spec)
        except Fault as fault:
            faults += (_placed(each, source) for each in fault.leaves())
    if faults:
        raise Fault.combine(capped(faults))

    bindings: dict[str, dict[str, BindingSpec]] = {}
    for (kind, name), spec in specs.items():
        if kind == BINDING:
            bindings.setdefault(spec.policy_name, {})[name] = spec
    around = Surroundings(sources, Resources(definitions), as_stored)
    return [
        Policy(name, specs[POLICY, name], each, bindings[name], around)
        for name, each in programs.items()
        if name in bindings
    ]


def _spec(source: Source) -> Any:
    """The rest of the metadata, and the status, mean nothing to a policy."""
    read = {key: value for key, value in source.value.items() if key not in ("kind", "status")}
    read["metadata"] = {"name": at(source.value, ("metadata", "name"))}
    return decode_as(PolicyDocument if source.kind == POLICY else BindingDocument, read).spec


def _placed(fault: Fault, source: Source) -> Fault:
    path = blamed(fault.field) if fault.field else ()
    return fault.replace(resource=source.place(path, fault.code == "unknown-field"))
