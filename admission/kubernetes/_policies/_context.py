"""What a policy's expressions see of a write."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from admission._cel import Failure
from admission._core import Operation, Request
from admission.kubernetes._policies._matching import Target
from admission.kubernetes._policies._resources import ApiResource
from api_types import GVK
from api_types._internal import kind_info

NAMESPACE = GVK("", "v1", "Namespace")
_NAME_LABEL = "kubernetes.io/metadata.name"
_AUTHORIZER = Failure("the authorizer cannot be asked without a cluster")
_TEXT: dict[str, Any] = {"type": "string"}
_TIME = _TEXT | {"format": "date-time"}
_INTEGER = {"type": "integer"}


def _record(*texts: str, **others: Any) -> dict[str, Any]:
    return {"type": "object", "properties": dict.fromkeys(texts, _TEXT) | others}


def _list(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _map(values: Any) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": values}


_KIND, _RESOURCE = _record("group", "version", "kind"), _record("group", "version", "resource")
SCHEMAS: dict[str, Any] = {
    "object": None,
    "oldObject": None,
    "authorizer": None,
    "request": _record(
        *("name", "namespace", "operation", "subResource", "requestSubResource"),
        kind=_KIND,
        resource=_RESOURCE,
        requestKind=_KIND,
        requestResource=_RESOURCE,
        userInfo=_record("username", "uid", groups=_list(_TEXT), extra=_map(_list(_TEXT))),
        dryRun={"type": "boolean"},
        options={},
    ),
    "namespaceObject": _record(
        metadata=_record(
            *("name", "generateName", "namespace", "UID", "resourceVersion"),
            labels=_map(_TEXT),
            annotations=_map(_TEXT),
            creationTimestamp=_TIME,
            deletionTimestamp=_TIME,
            deletionGracePeriodSeconds=_INTEGER,
            generation=_INTEGER,
            finalizers=_list(_TEXT),
        ),
        spec=_record(finalizers=_list(_TEXT)),
        status=_record(
            "phase", conditions=_list(_record("status", "type", "message", "reason", lastTransitionTime=_TIME))
        ),
    ),
}


@attrs.frozen(eq=False)
class SubresourceRequest(Request[Any]):
    """An update through a subresource other than `status` that takes the whole object, as a Pod's `resize` does."""

    subresource: str = attrs.field(kw_only=True)


def verb(operation: Operation) -> tuple[str, str]:
    """Kubernetes' operation, and its subresource."""
    return ("UPDATE", "status") if operation is Operation.UPDATE_STATUS else (operation.upper(), "")


def labels_of(document: Mapping[str, Any]) -> Mapping[str, Any]:
    labels = document["metadata"].get("labels")
    return labels if isinstance(labels, Mapping) else {}


def as_namespace(document: Mapping[str, Any]) -> dict[str, Any]:
    """A Namespace with what the server gives each of them."""
    metadata = {**document["metadata"], "labels": {**labels_of(document), _NAME_LABEL: document["metadata"]["name"]}}
    return {"spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"}, **document, "metadata": metadata}


class Write:
    """One request, worked out once for all the policies that it meets."""

    def __init__(
        self, request: Request[Any], target: Target, namespace: Callable[[str], Mapping[str, Any] | None]
    ) -> None:
        self.request, self.target = request, target
        self._objects = {"object": request.object, "oldObject": request.old}
        present = [each for each in self._objects.values() if each is not None]
        self.name, self.labels = request.name, [each.metadata.labels for each in present]
        self.is_discreet = kind_info(type(present[0])).has_hidden_fields
        self.namespace, self._namespace_object, self.namespace_labels = "", None, None
        self.is_namespace_unknown = False
        """If so, it is taken to have no label but its name."""
        if request.gvk == NAMESPACE:
            self.namespace, self.labels = self.name, [{**each, _NAME_LABEL: self.name} for each in self.labels]
            self.namespace_labels = self.labels[-1 if target.subresource else 0]
        elif target.resource.namespaced:
            self.namespace = request.namespace or "default"
            declared = namespace(self.namespace)
            self.is_namespace_unknown = declared is None
            self._namespace_object = declared or as_namespace({"metadata": {"name": self.namespace}})
            self.namespace_labels = labels_of(self._namespace_object)
        self._known: dict[object, Any] = {}

    def variable(self, name: str, version: ApiResource, secrets: bool) -> Any:
        """Any but `params`, with the objects in that version."""
        if (key := (name, version, secrets)) not in self._known:
            self._known[key] = self._request(version) if name == "request" else self._other(name, version, secrets)
        return self._known[key]

    def _other(self, name: str, version: ApiResource, secrets: bool) -> Any:
        if name not in self._objects:
            return self._namespace_object if name == "namespaceObject" else _AUTHORIZER
        if (obj := self._objects[name]) is None:
            return None
        if secrets and obj.api_version == version.api_version:
            return kind_info(type(obj)).frozen_document(obj)
        return obj.to_dict(secrets=secrets, api_version=version.api_version)

    def _request(self, version: ApiResource) -> dict[str, Any]:
        identity, (sent, _, operation, subresource) = self.request.identity, self.target
        user = {"username": identity.subject, "uid": identity.uid, "groups": identity.groups, "extra": identity.extra}
        texts = {
            "name": self.name,
            "namespace": self.namespace,
            "subResource": subresource,
            "requestSubResource": subresource,
        }
        return {key: value for key, value in texts.items() if value} | {
            "kind": version.gvk._asdict(),
            "resource": _resource(version),
            "requestKind": sent.gvk._asdict(),
            "requestResource": _resource(sent),
            "operation": operation,
            "userInfo": {key: value for key, value in user.items() if value},
            "dryRun": False,  # a dry run is to answer as the real write would
            "options": {"kind": f"{operation.title()}Options", "apiVersion": "meta.k8s.io/v1"},
        }


class Values(dict[str, Any]):
    """The variables of a policy. Those that are not given are worked out when an expression reads them."""

    def __init__(self, write: Write, version: ApiResource, secrets: bool = True, **given: Any) -> None:
        super().__init__(given)
        self._write, self._version, self._secrets = write, version, secrets

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else self._write.variable(name, self._version, self._secrets)


def _resource(version: ApiResource) -> dict[str, str]:
    return {"group": version.gvk.group, "version": version.gvk.version, "resource": version.plural}
