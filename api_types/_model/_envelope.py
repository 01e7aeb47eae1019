"""The top of a document: `apiVersion`, `kind`, `metadata`, `spec` and `status`."""

import inspect
from typing import TYPE_CHECKING, Any

import attrs

from api_types._codec import Mismatch, Problem, hook_for
from api_types._json import parse, render
from api_types._model._collection import Collection
from api_types._model._metadata import DEFAULT_NAMESPACE
from api_types._model._reference import Reference, verify_reference
from api_types._shape import Choice, Field, FreeJson, Nullable, Record, declared, once, record_of, shapes_at, verify
from fault import Fault, Invalid
from fault._wording import closest

if TYPE_CHECKING:
    from api_types._model._resource import Resource


@attrs.frozen(kw_only=True, slots=False)
class Envelope:
    api_version: str
    kind: str
    metadata: Any
    spec: Any = None
    status: Any = None


@once
def envelope_of(kind: "type[Resource]") -> Record:
    """The shape of a kind's documents. Raises TypeError or ValueError for any mistake in its declaration."""
    if not hasattr(kind, "gvk"):
        raise TypeError(f'{kind!r} is not a kind: subclass Resource and set api_version = "<group>/<version>"')
    if "__attrs_attrs__" not in vars(kind):
        raise TypeError(f"{kind.kind} must be declared with @attrs.frozen(kw_only=True, slots=False)")
    initialisers = [base for base in kind.__mro__ if "__attrs_post_init__" in vars(base)]
    if inspect.isgeneratorfunction(kind.validate) or len(initialisers) > 1:
        raise TypeError(f"{kind.kind} must put its own rules in check(), not in validate() or __attrs_post_init__()")
    record = record_of(kind)
    if extra := record.fields.keys() - {"metadata", "spec", "status"}:
        raise TypeError(f"{kind.kind} may have only metadata, spec and status; move {', '.join(sorted(extra))} to spec")
    verify(record, kind.kind, set())
    for reference in declared(kind, "references", Reference):
        verify_reference(reference, record, kind.kind)
    for path in declared(kind, "indexes", str):
        shapes_at(record, parse(path), kind.kind)
    if not isinstance(kind.collection, Collection | None):
        raise TypeError(f"the collection of {kind.kind} must be a Collection")
    for sugar in kind.collection.sugar if kind.collection else ():
        shapes_at(record, ("spec", sugar.field), kind.kind)

    envelope = Record(Envelope)
    envelope.fields = {
        "apiVersion": Field("api_version", Choice([kind.api_version])),
        "kind": Field("kind", Choice([kind.kind])),
        **record.fields,
    }
    if isinstance(record.fields["status"].shape, FreeJson) and attrs.fields(kind).status.inherited:
        del envelope.fields["status"]
    return envelope


def open_envelope(kind: "type[Resource]", document: Any, strict: bool) -> Envelope:
    """Decode the parts of a document. Raises Mismatch."""
    problems: list[Problem] = []
    given = document
    if isinstance(document, dict):
        document = _complete(kind, document, problems)
    try:
        envelope: Envelope = hook_for(envelope_of(kind), strict)(document, None)
    except Mismatch as found:
        misspelt = {(*problem.path[:-1], problem.meant) for problem in found.problems}
        if isinstance(given, dict) and "spec" not in given:
            unknown = [str(p.path[0]) for p in found.problems if p.code == "unknown-field" and len(p.path) == 1]
            misspelt |= {(closest(key, ["spec"]),) for key in unknown[:10]}
        problems = [problem for problem in problems if problem.path not in misspelt]
        rest = [problem for problem in found.problems if problem.code != "required" or problem.path[:1] not in misspelt]
        raise Mismatch(*problems, *rest, salvage=found.salvage) from None
    if problems:
        raise Mismatch(*problems, salvage=document)
    return envelope


def is_implied(spec: Field) -> bool:
    """Whether a document with no spec has an empty one. Otherwise the kind itself says what that means."""
    return spec.required and not isinstance(spec.shape, Nullable)


def _complete(kind: "type[Resource]", document: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    """Fill in what a document may leave out, and check that it says which object it is."""
    if document.get("spec") is None and is_implied(envelope_of(kind).fields["spec"]):
        document = {**document, "spec": {}}
    if not isinstance(metadata := document.get("metadata"), dict):
        return document
    if metadata.get("name") in (None, "") and not metadata.get("generateName"):
        problems.append(Problem(("metadata", "name"), "required", "is required"))
    if kind.namespaced and metadata.get("namespace") is None:
        return {**document, "metadata": {**metadata, "namespace": DEFAULT_NAMESPACE}}
    if not kind.namespaced and metadata.get("namespace") is not None:
        message = f"must be left out: {kind.kind} is not namespaced"
        problems.append(Problem(("metadata", "namespace"), "not-namespaced", message))
        return {**document, "metadata": {**metadata, "namespace": None}}
    return document


def as_fault(problem: Problem) -> Fault:
    return Invalid(problem.message, code=problem.code, field=render(problem.path) or None)
