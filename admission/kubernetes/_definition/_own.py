"""The kinds that Kubernetes 1.34 serves by default. Their schemas and their defaults are not known here."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from admission.kubernetes._definition._checking import check_definition
from admission.kubernetes._definition._definition import Definition
from api_types._internal import Problem, plural_of

# For each group, the kinds that are namespaced and those that are not. A + marks the status subresource.
_KINDS = {
    "": (
        "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim+ Pod+ PodTemplate ReplicationController+"
        " ResourceQuota+ Secret Service+ ServiceAccount",
        "Namespace+ Node+ PersistentVolume+",
    ),
    "admissionregistration.k8s.io": (
        "",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy+ ValidatingAdmissionPolicyBinding"
        " ValidatingWebhookConfiguration",
    ),
    "apiextensions.k8s.io": ("", "CustomResourceDefinition+"),
    "apiregistration.k8s.io": ("", "APIService+"),
    "apps": ("ControllerRevision DaemonSet+ Deployment+ ReplicaSet+ StatefulSet+", ""),
    "autoscaling": ("HorizontalPodAutoscaler+", ""),
    "batch": ("CronJob+ Job+", ""),
    "certificates.k8s.io": ("", "CertificateSigningRequest+"),
    "coordination.k8s.io": ("Lease", ""),
    "discovery.k8s.io": ("EndpointSlice", ""),
    "events.k8s.io": ("Event", ""),
    "flowcontrol.apiserver.k8s.io": ("", "FlowSchema+ PriorityLevelConfiguration+"),
    "networking.k8s.io": ("Ingress+ NetworkPolicy", "IPAddress IngressClass ServiceCIDR+"),
    "node.k8s.io": ("", "RuntimeClass"),
    "policy": ("PodDisruptionBudget+", ""),
    "rbac.authorization.k8s.io": ("Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    "resource.k8s.io": ("ResourceClaim+ ResourceClaimTemplate", "DeviceClass ResourceSlice"),
    "scheduling.k8s.io": ("", "PriorityClass"),
    "storage.k8s.io": ("CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment+ VolumeAttributesClass"),
}
_VERSIONS = {"autoscaling": ("v2", "v1")}


class _Own(Definition):
    is_builtin = True


class _Secret(_Own):
    secret_fields = ("data", "stringData")


class _CustomResourceDefinition(_Own):
    def further_problems(self, document: Mapping[str, Any]) -> Iterable[Problem]:
        return check_definition(document)[1]


@functools.cache
def own_definitions() -> Sequence[Definition]:
    return [
        _own(group, scope, name)
        for group, lists in _KINDS.items()
        for scope, names in zip(("Namespaced", "Cluster"), lists, strict=True)
        for name in names.split()
    ]


def _own(group: str, scope: str, name: str) -> Definition:
    kind = name.rstrip("+")
    cls = {"Secret": _Secret, "CustomResourceDefinition": _CustomResourceDefinition}.get(kind, _Own)
    plural = "endpoints" if kind == "Endpoints" else plural_of(kind)
    return cls.untyped(group, kind, plural, scope, _VERSIONS.get(group, ["v1"]), has_status=name != kind)
