"""The kinds, Namespaces and params that a cluster's policies share."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from admission._core import Operation, Request
from admission.kubernetes._policies._context import NAMESPACE, SubresourceRequest, Write, as_namespace, labels_of, verb
from admission.kubernetes._policies._definitions import ParamKind, ParamRef
from admission.kubernetes._policies._matching import Target
from admission.kubernetes._policies._resources import ApiResource, Resources, versions_of
from api_types import GVK, Resource
from api_types._internal import DEFAULT_NAMESPACE

Document: TypeAlias = Mapping[str, Any]


class Misconfigured(Exception):
    """A policy cannot find its params. The message is the server's."""


class Surroundings:
    def __init__(
        self, documents: Iterable[Document], resources: Iterable[ApiResource], as_stored: Callable[[Any], Document]
    ) -> None:
        self.resources, self._as_stored = Resources(resources), as_stored
        self._documents: dict[tuple[str, str], list[Document]] = {}
        for each in documents:
            if isinstance(each.get("metadata"), Mapping) and isinstance(each["metadata"].get("name"), str):
                self._documents.setdefault((each["apiVersion"].rpartition("/")[0], each["kind"]), []).append(each)
        self._stored, self._targets = functools.cache(self._read), functools.cache(self._target)
        self._namespaces = functools.lru_cache(maxsize=1024)(self._namespace)
        self._last: Write | None = None

    def write(self, request: Request[Any]) -> Write:
        if (last := self._last) is None or last.request is not request:
            subject: Any = request.old if request.object is None else request.object
            target = self._targets(subject.__class__, subject.api_version, request.operation)
            if isinstance(request, SubresourceRequest):
                target = target._replace(subresource=request.subresource)
            self._last = last = Write(request, target, self._namespaces)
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
            found = [each for each in by_name.values() if ref.selector.matches(labels_of(each))]
        else:
            found = [by_name[ref.name]] if ref.name in by_name else []
        if not found and ref.parameter_not_found_action == "Deny":
            raise _misbound("no params found for policy binding with `Deny` parameterNotFoundAction")
        return found

    def _namespace(self, name: str) -> Document:
        known = self._stored(ApiResource(NAMESPACE, "namespaces", False)).get("", {})
        return known.get(name) or as_namespace({"metadata": {"name": name}})

    def _read(self, resource: ApiResource) -> dict[str, dict[str, Document]]:
        """A kind's objects by namespace and name. Of two with one name the later counts, as with kubectl apply."""
        gvk: GVK = resource.gvk
        stored: dict[str, dict[str, Document]] = {}
        for document in self._documents.get((gvk.group, gvk.kind), ()):
            namespace = str(document["metadata"].get("namespace") or DEFAULT_NAMESPACE) if resource.namespaced else ""
            placed = {
                **document,
                "metadata": {**document["metadata"], **({"namespace": namespace} if namespace else {})},
            }
            whole = as_namespace(placed) if gvk == NAMESPACE else self._as_stored(placed)
            stored.setdefault(namespace, {})[placed["metadata"]["name"]] = {**whole, "apiVersion": resource.api_version}
        return stored


def _misbound(problem: str) -> Misconfigured:
    return Misconfigured(f"failed to configure binding: {problem}")
