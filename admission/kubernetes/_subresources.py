"""The subresources, other than `status`, through which an object is changed."""

from collections.abc import Mapping
from typing import Any

from admission._core import Operation
from admission.kubernetes._export import plural_of
from admission.kubernetes._kind_info import info_of
from api_types import Resource
from api_types._internal import kind_info

WITHOUT_THE_OBJECT = ("scale", "eviction")
"""Those to which a Scale or an Eviction is written instead."""

_UPDATE, _DELETE = (Operation.UPDATE,), (Operation.DELETE,)
_SCALE = {"scale": _UPDATE}
# A Pod's `binding` is left out, so that no rule can stop the scheduler.
_OF_KUBERNETES: Mapping[tuple[str, str], Mapping[str, tuple[Operation, ...]]] = {
    ("", "namespaces"): {"finalize": _UPDATE},
    ("", "pods"): {"ephemeralcontainers": _UPDATE, "resize": _UPDATE, "eviction": _DELETE},
    ("", "replicationcontrollers"): _SCALE,
    ("apps", "deployments"): _SCALE,
    ("apps", "replicasets"): _SCALE,
    ("apps", "statefulsets"): _SCALE,
    ("certificates.k8s.io", "certificatesigningrequests"): {"approval": (*_UPDATE, Operation.UPDATE_STATUS)},
}


def resource_of(kind: type[Resource]) -> tuple[str, str]:
    return kind.gvk.group, plural_of(kind)


def subresources_of(kind: type[Resource]) -> Mapping[str, tuple[Operation, ...]]:
    """Each with the operations whose rules it must meet."""
    return _OF_KUBERNETES.get(resource_of(kind), _SCALE if _declared_path(kind) else {})


def verb_of(subresource: str) -> str:
    return "CREATE" if subresource == "eviction" else "UPDATE"


def replicas_path(kind: type[Resource]) -> tuple[str, ...]:
    return tuple((_declared_path(kind) or ".spec.replicas").removeprefix(".").split("."))


def replicas_in(scale: Mapping[str, Any]) -> Any:
    """The server leaves a zero out."""
    return (scale.get("spec") or {}).get("replicas", 0)


def _declared_path(kind: type[Resource]) -> str | None:
    if not kind_info(kind).follows_kubernetes:
        return None
    definition = info_of(kind).definition
    versions = (definition.current, *definition.versions.values())
    return next((each.scale.get("specReplicasPath") for each in versions if each.scale), None)
