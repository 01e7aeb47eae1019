"""The fields that an update may not change."""

from collections.abc import Iterator, Mapping
from typing import Any

from api_types._internal import Problem, at

_ONCE_SET = {
    "ClusterRoleBinding": "roleRef",
    "DaemonSet": "spec.selector",
    "Deployment": "spec.selector",
    "IngressClass": "spec.controller",
    "PersistentVolumeClaim": "spec.accessModes spec.storageClassName spec.volumeMode spec.volumeName",
    "PriorityClass": "preemptionPolicy value",
    "ReplicaSet": "spec.selector",
    "RoleBinding": "roleRef",
    "Secret": "type",
    "Service": "spec.clusterIP",
    "StatefulSet": "spec.podManagementPolicy spec.selector spec.serviceName",
    "StorageClass": "parameters provisioner reclaimPolicy volumeBindingMode",
}
"""Only a change from one value to another counts, since a cluster may fill in what a manifest leaves out."""


def forbidden_changes(new: Mapping[str, Any], old: Mapping[str, Any]) -> Iterator[Problem]:
    kind = new["kind"]
    paths = [tuple(each.split(".")) for each in _ONCE_SET.get(kind, "").split()]
    paths = [path for path in paths if at(old, path) is not None and at(new, path) is not None]
    if kind in ("ConfigMap", "Secret") and old.get("immutable"):
        paths += [("binaryData",), ("data",), ("immutable",)]
    for path in paths:
        if at(old, path) != at(new, path):
            yield Problem(path, "immutable", f"is immutable; keep it, or create another {kind}")
