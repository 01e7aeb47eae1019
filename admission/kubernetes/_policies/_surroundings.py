"""The kinds, Namespaces and params that a cluster's policies share."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from admission._core import Operation, Request
from admission.kubernetes._policies._context import NAMESPACE, SubresourceRequest, Write, as_namespace, labels_of, verb
from admission.kubernetes._policies._definitions import ParamKind, ParamRef
from admission.kubernetes._policies._matching import Target
from admission.kubernetes._policies._resources import ApiResource, Resources, versions_of
from admission.kubernetes._sources import Source, Sources
from api_types import GVK, Resource
from api_types._internal import at
from fault import Conflict

Document: TypeAlias = Mapping[str, Any]
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"))


class _Declared(NamedTuple):
    document: Document
    source: Source


class Misconfigured(Exception):
    """A policy cannot find its params. The message is the server's."""


class Surroundings:
    """`as_stored` gives a param its defaults. A Namespace or a param raises Conflict if it is read and has a rival."""

    def __init__(self, sources: Sources, resources: Resources, as_stored: Callable[[Any], Document]) -> None:
        self.is_complete, self._default_namespace = sources.is_complete, sources.namespace
        self.resources, self._as_stored = resources, as_stored
        self._sources: dict[tuple[str, ...], list[Source]] = {}
        for each in sources:
            if all(isinstance(at(each.value, path), str) for path in _IDENTITY):
                self._sources.setdefault(each.key()[:2], []).append(each)
        self._stored, self._targets = functools.cache(self._read), functools.cache(self._target)
        self._last: Write | None = None

    def write(self, request: Request[Any]) -> Write:
        if (last := self._last) is None or last.request is not request:
            subject: Any = request.old if request.object is None else request.object
            target = self._targets(subject.__class__, subject.api_version, request.operation)
            if isinstance(request, SubresourceRequest):
                target = target._replace(subresource=request.subresource)
            self._last = last = Write(request, target, self._namespace)
        return last

    def _target(self, kind: type[Resource], api_version: str, operation: Operation) -> Target:
        versions = self.resources.versions(kind.gvk) or versions_of(kind)
        sent = kind.gvk._replace(version=api_version.rpartition("/")[2])
        resource = next((each for each in versions if each.gvk == sent), versions[0]._replace(gvk=sent))
        return Target(resource, versions, *verb(operation))

    def param_resource(self, kind: ParamKind) -> ApiResource:
        if (resource := self.resources.find(kind.gvk)) is None:
            named = f"{kind.gvk.group}/{kind.gvk.version}, Kind={kind.kind}"
            raise Misconfigured(
                f"failed to configure policy: failed to find resource referenced by paramKind: '{named}'"
            )
        return resource

    def params(self, resource: ApiResource, ref: ParamRef, namespace: str) -> Sequence[Document]:
        """Those that a binding selects for a write in `namespace`."""
        if ref.namespace and not resource.namespaced:
            raise _misbound("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
        if resource.namespaced and not (namespace := ref.namespace or namespace):
            raise _misbound("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
        by_name = self._stored(resource).get(namespace if resource.namespaced else "", {})
        if ref.selector:
            found = [
                each for each in by_name.values() if any(ref.selector.matches(labels_of(it.document)) for it in each)
            ]
        else:
            found = [by_name[ref.name]] if ref.name in by_name else []
        if not found and ref.parameter_not_found_action == "Deny":
            raise _misbound("no params found for policy binding with `Deny` parameterNotFoundAction")
        return [*map(_agreed, found)]

    def _namespace(self, name: str) -> Document | None:
        known = self._stored(ApiResource(NAMESPACE, "namespaces", False)).get("", {})
        return _agreed(known[name]) if name in known else None

    def _read(self, resource: ApiResource) -> dict[str, dict[str, list[_Declared]]]:
        """The different definitions of each of a kind's objects, by namespace and name."""
        gvk: GVK = resource.gvk
        stored: dict[str, dict[str, list[_Declared]]] = {}
        for source in self._sources.get((gvk.group, gvk.kind), ()):
            document = source.value
            namespace = (source.namespace or self._default_namespace) if resource.namespaced else ""
            placed = {
                **document,
                "metadata": {**document["metadata"], **({"namespace": namespace} if namespace else {})},
            }
            whole = as_namespace(placed) if gvk == NAMESPACE else self._as_stored(placed)
            whole = {**whole, "apiVersion": resource.api_version}
            known = stored.setdefault(namespace, {}).setdefault(source.name, [])
            known += [] if any(each.document == whole for each in known) else [_Declared(whole, source)]
        return stored


def _agreed(definitions: Sequence[_Declared]) -> Document:
    if len(definitions) > 1:
        first, second = (each.source for each in definitions[:2])
        places = f" at {first.position()} and at {second.position()}" if first.origin else " twice"
        raise Conflict(
            f"the policy reads {first.subject}, which is defined differently{places}; keep one", code="defined-twice"
        )
    return definitions[0].document


def _misbound(problem: str) -> Misconfigured:
    return Misconfigured(f"failed to configure binding: {problem}")
