import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from admission._core import Admission, Identity, Operation, Pipeline, Request, Review, placeholder
from admission._declared import with_declared_rules
from admission._yaml import as_list
from admission.kubernetes._crds import definitions_in
from admission.kubernetes._definition import Definition
from admission.kubernetes._given import Given
from admission.kubernetes._kind_info import info_of
from admission.kubernetes._kinds import kind_for, own_kinds as own_kinds
from admission.kubernetes._requests import request_for
from admission.kubernetes._sources import BINDING, POLICY, Sources, sources_of
from api_types import Reference, Resource
from api_types._internal import Kinds, at, must_be
from fault import BadRequest, Fault, Invalid
from fault._wording import hint, quote

References = Mapping[str, Iterable[Reference]]
_Unknown = kind_for(Definition.unconverted("", "Unknown", "unknowns", "Cluster", {"v1": False}))


class Cluster:
    """The rules of a Kubernetes cluster, built from its CRDs, policies, bindings, params and Namespaces.

    `documents` are plain dicts, and those of other kinds are ignored. `references` maps the name of a kind to its
    references, which a CRD cannot declare. `kubernetes_version`, such as "1.34", chooses the schemas of Kubernetes' own
    kinds, and is the newest by default. It raises Invalid for definitions that a cluster would refuse.
    """

    kinds: tuple[type[Resource], ...]
    """The kinds of the CRDs, and those of Kubernetes' own kinds that a policy or a reference involves."""
    admissions: tuple[Admission, ...]
    """A rule for each policy that has a binding. The checks in a CRD are run by the rule `validate`."""

    def __init__(
        self, documents: Iterable[Any], *, references: References | None = None, kubernetes_version: str | None = None
    ) -> None:
        if isinstance(documents, str | Mapping | os.PathLike):
            raise TypeError("Cluster takes a list of documents; for files, use Cluster.read(path)")
        sources = documents if isinstance(documents, Sources) else Sources(sources_of(documents))
        custom = [kind_for(each) for each in definitions_in(sources)]
        own = own_kinds(kubernetes_version)
        kinds = _with_references([*custom, *own], references or {})
        self._kinds = Kinds(kinds)
        self.admissions = tuple(self._policies(sources))
        self._pipeline = Pipeline(with_declared_rules([_Unknown], self.admissions))  # a policy may be "validate"
        targets = {self._kinds.target(kind, each).gvk for kind in kinds for each in kind.references}
        self.kinds = tuple(kind for kind in kinds if kind not in own or kind.gvk in targets or self._is_guarded(kind))

    @classmethod
    def read(
        cls, *paths: str | os.PathLike[str], references: References | None = None, kubernetes_version: str | None = None
    ) -> "Cluster":
        """Read files and folders as kubectl does. Raises Invalid with a file and line, or OSError."""
        sources = Given(as_list(paths), as_list(paths)).alone()
        return cls(sources, references=references, kubernetes_version=kubernetes_version)

    def kind(self, api_version: str, name: str) -> type[Resource]:
        """Return the one class for all versions of a kind, which may be Kubernetes' own. Raises Invalid."""
        try:
            return self._kinds.find(api_version, name)
        except Invalid as fault:
            raise fault.replace(message=fault.message.replace("is its plugin loaded", "is its CRD given")) from None

    def review(
        self,
        document: Any,
        old: Any = None,
        identity: Identity | None = None,
        subresource: str | None = None,
    ) -> Review[Any]:
        """Check a write as a cluster would. Without `old` it is a create, and without `document` it is a delete.

        The review's `denials` include any error in either document, and its `object` is what the cluster would return.
        """
        try:
            kind = self._kind_of(old if document is None else document)
            request, faults = request_for(kind, document, old, identity, subresource)
            review = self._pipeline.review(request)
            name = self._pipeline.stages[0].name
            denials = _once_each([each.replace(admission=name) for each in faults], review.denials)
            returned = None if document is None else info_of(kind).as_returned(review.object, document["apiVersion"])
            return attrs.evolve(review, object=returned, denials=denials)
        except Fault as fault:
            request = Request.create(placeholder((_Unknown, None, "")), identity=identity)
            return Review(request, None, tuple(fault.leaves()))

    def _kind_of(self, document: Any) -> type[Resource]:
        if not isinstance(document, dict):
            raise BadRequest(f"a document {must_be(document, 'object')}", code="wrong-type")
        for key in (key for key in ("apiVersion", "kind") if not isinstance(document.get(key), str)):
            raise Invalid("is required, as a string", code="required", field=key)
        return self.kind(document["apiVersion"], document["kind"])

    def _policies(self, sources: Sources) -> Sequence[Admission]:
        if not any(each.is_a(POLICY, BINDING) for each in sources):
            return ()
        from admission.kubernetes._policies import policy_rules

        return policy_rules(sources, (info_of(kind).definition for kind in self._kinds), self._as_stored)

    def _as_stored(self, param: Any) -> Any:
        try:
            obj = self._kind_of(param).from_dict(param, stored=True)
        except Invalid:
            return param
        return info_of(type(obj)).as_returned(obj, obj.api_version).to_dict()

    def _is_guarded(self, kind: type[Resource]) -> bool:
        return any(each.handles(kind.gvk, operation) for each in self.admissions for operation in Operation)


def read_cluster(sources: Sources, *, on_warning: Callable[[str], object], kubernetes_version: str | None) -> Cluster:
    """For the commands, which take CRDs and policies from paths of their own."""
    cluster = Cluster(sources, kubernetes_version=kubernetes_version)
    bound = {each.name for each in cluster.admissions}
    for source in sources:
        if source.is_a(POLICY) and at(source.value, ("metadata", "name")) not in bound:
            on_warning(f"{source.place()} has no binding, so it checks nothing")
        elif source.is_a(BINDING) and (name := at(source.value, ("spec", "policyName"))) not in bound:
            on_warning(f"{source.place()} is for the policy {quote(name)}, which is not given")
    return cluster


def _once_each(of_decoding: Sequence[Fault], later: Sequence[Fault]) -> tuple[Fault, ...]:
    """The schema has nothing to add about a field that could not be decoded."""
    told = {(each.admission, each.field) for each in of_decoding}
    return (*of_decoding, *(each for each in later if (each.admission, each.field) not in told))


def _with_references(kinds: list[type[Resource]], references: References) -> list[type[Resource]]:
    """A target may be given by its name too, even in another group. Raises ValueError for a name or a path."""
    sources = {_named(name, kinds): tuple(listed) for name, listed in references.items()}
    replaced = {kind: kind_for(info_of(kind).definition) for kind in sources}
    for kind, listed in sources.items():
        targets = [_named(each.to, kinds, kind.gvk.group) if isinstance(each.to, str) else each.to for each in listed]
        replaced[kind].references = tuple(
            attrs.evolve(each, to=replaced.get(target, target)) for each, target in zip(listed, targets, strict=True)
        )
    return [replaced.get(kind, kind) for kind in kinds]


def _named(name: str, kinds: Sequence[type[Resource]], own_group: str | None = None) -> type[Resource]:
    word, _, group = name.partition(".")
    found = [kind for kind in kinds if kind.kind == word and group in ("", kind.gvk.group)]
    for preferred in (own_group, ""):  # Kubernetes' core group has no name to write
        found = [kind for kind in found if kind.gvk.group == preferred] or found
    if not found:
        raise ValueError(f"the references name unknown kind {quote(name)}{hint(name, (kind.kind for kind in kinds))}")
    if len(found) > 1:
        raise ValueError(f"say which: {' or '.join(f'{kind.kind}.{kind.gvk.group}' for kind in found)}")
    return found[0]
