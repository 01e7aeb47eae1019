"""What an update may not change. In doubt, a change passes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from admission._cel import amount_of_quantity
from admission.kubernetes._own._checks import Fields
from api_types._internal import Path, Problem, at

_IMMUTABLE = {
    "CSIDriver": "spec.attachRequired spec.volumeLifecycleModes",
    "CSIStorageCapacity": "nodeTopology storageClassName",
    "ClusterRoleBinding RoleBinding": "roleRef",
    "CustomResourceDefinition": "spec.names.kind spec.scope",
    "DaemonSet Deployment ReplicaSet StatefulSet": "spec.selector",
    "EndpointSlice": "addressType",
    "Event": "note regarding",
    "IPAddress Job PersistentVolume PersistentVolumeClaim Pod": "spec",
    "IngressClass": "spec.controller",
    "PriorityClass": "preemptionPolicy value",
    "ResourceClaim ResourceClaimTemplate VolumeAttachment": "spec",
    "ResourceQuota": "spec.scopes",
    "RuntimeClass": "handler",
    "Secret": "type",
    "Service": "spec.clusterIP spec.healthCheckNodePort spec.loadBalancerClass",
    "StatefulSet": "spec.podManagementPolicy spec.serviceName spec.volumeClaimTemplates",
    "StorageClass": "parameters provisioner reclaimPolicy volumeBindingMode",
    "VolumeAttributesClass": "driverName parameters",
}
_EXCEPT = {
    "Job": """activeDeadlineSeconds backoffLimit manualSelector maxFailedIndexes parallelism podReplacementPolicy
        scheduling suspend template.spec.serviceAccount ttlSecondsAfterFinished""",
    "PersistentVolume": """accessModes capacity claimRef csi.controllerExpandSecretRef mountOptions nodeAffinity
        persistentVolumeReclaimPolicy storageClassName volumeAttributesClassName""",
    "PersistentVolumeClaim": "resources.requests volumeAttributesClassName",
    "Pod": """activeDeadlineSeconds containers.image containers.imagePullPolicy containers.resizePolicy
        containers.resources ephemeralContainers initContainers.image initContainers.imagePullPolicy
        initContainers.resizePolicy initContainers.resources resources serviceAccount tolerations""",
}
"""The fields of those specs that can change, if only in some states or by a subresource, or that follow another."""
_SET_LATER = {
    "Job": "selector",
    "PersistentVolumeClaim": "dataSource dataSourceRef storageClassName volumeName",
    "Pod": "nodeName preemptionPolicy priority priorityClassName serviceAccountName",
    "Service": "clusterIP healthCheckNodePort loadBalancerClass",
}
"""Those that an update may add, if only because the cluster has filled in the same value."""
_NOT_UPDATED = re.compile(
    r"(helm\.sh|argocd\.argoproj\.io)/hook=.*"
    r"|argocd\.argoproj\.io/sync-options=.*\b(force|replace)=true.*"
    r"|kustomize\.toolkit\.fluxcd\.io/(force=enabled|ssa=(ifnotpresent|ignore)|reconcile=disabled)"
    r"|kapp\.k14s\.io/(update-strategy=.+|versioned=.*)",
    re.IGNORECASE | re.DOTALL,
)
"""The labels and annotations that tell a deployment tool to create an object again, or to leave it as it is."""


def immutable_parts(old: Fields) -> list[Path]:
    """The parts of a stored object in which an update may change nothing, or next to nothing."""
    paths = " ".join(listed for kinds, listed in _IMMUTABLE.items() if old["kind"] in kinds.split()).split()
    return [*(tuple(each.split(".")) for each in paths), *_frozen(old)]


def _frozen(old: Fields) -> list[Path]:
    return [("binaryData",), ("data",), ("immutable",)] if old.get("immutable") else []


def forbidden_changes(new: Fields, old: Fields) -> Iterator[Problem]:
    """`old` may be a manifest, or come from a cluster with all that it has added. So few removals count."""
    kind, marks = new["kind"], (new["metadata"].get(key, {}).items() for key in ("labels", "annotations"))
    if any(_NOT_UPDATED.fullmatch(f"{key}={value}") for each in marks for key, value in each) or _is_unsettled(old):
        return
    exempt = [_path(each) for each in _EXCEPT.get(kind, "").split()]
    exempt += [path for path in map(_path, _SET_LATER.get(kind, "").split()) if at(old, path) is None]
    exempt += [("spec", "completions")] if at(old, ("spec", "completionMode")) == "Indexed" else []
    advice = ", or mark this one as a hook or for replacement" if kind == "Job" else ""
    for path in _changed(new, old):
        keys = tuple(key for key in path if isinstance(key, str))
        if not any(keys[: len(each)] == each for each in exempt):
            yield Problem(path, "immutable", f"is immutable; keep it, or create another {kind}{advice}")
    yield from _one_way_changes(new, old)


def _path(in_spec: str) -> Path:
    return ("spec", *in_spec.split("."))


def _is_unsettled(old: Fields) -> bool:
    """A Job or a Pod that has not started can change more, and a Job with a time to live may be gone."""
    keys = ("schedulingGates", "suspend", "ttlSecondsAfterFinished")
    return any(at(old, ("spec", key)) is not None and old["spec"][key] is not False for key in keys)


def _changed(new: Fields, old: Fields) -> Iterator[Path]:
    for part in immutable_parts(old):
        before, after = at(old, part), at(new, part)
        if part[-1] in ("spec", "volumeClaimTemplates"):
            yield from _differences(after, before, part)
        elif part == ("spec", "scopes"):
            yield from [part] if after and {*after} != {*(before or ())} else ()
        elif before != after and (after is not None or part in _frozen(old)):
            yield part


def _differences(new: Any, old: Any, path: Path) -> Iterator[Path]:
    if isinstance(new, Mapping):
        for key, each in new.items():
            yield from _differences(each, at(old, (key,)), (*path, key))
    elif isinstance(new, list | tuple) and old and isinstance(old[0], Mapping) and len(new) <= len(old):
        if len(new) == len(old):  # a shorter list may only lack what the cluster has added
            for index, each in enumerate(new):
                yield from _differences(each, old[index], (*path, index))
    elif new is not None and old is not None and path[-2] in ("limits", "requests"):
        yield from [path] if amount_of_quantity(new) != amount_of_quantity(old) else ()
    elif new is not None and new != old:
        yield path


def _one_way_changes(new: Fields, old: Fields) -> Iterator[Problem]:
    if new["kind"] == "PersistentVolumeClaim":
        before, after = at(old, size := _path("resources.requests.storage")), at(new, size)
        is_smaller = before and after and amount_of_quantity(after) < amount_of_quantity(before)
        granted = at(old, ("status", "capacity", "storage")) or before  # an expansion that failed can be reduced
        if is_smaller and amount_of_quantity(after) <= amount_of_quantity(granted):
            yield Problem(size, "immutable", f"cannot shrink from {before}; keep it, or create another claim")
    elif new["kind"] == "Service":
        was_allocated = at(old, _path("type")) != "ExternalName" and not at(old, _path("clusterIP"))
        if was_allocated and not at(old, _path("clusterIPs")) and at(new, _path("clusterIP")) == "None":
            yield Problem(_path("clusterIP"), "immutable", "cannot become None; create another Service")
    elif new["kind"] == "CustomResourceDefinition":
        names = [each["name"] for each in new["spec"]["versions"]]
        for each in old["spec"]["versions"]:
            if each.get("storage") and each["name"] not in names:
                message = f"must keep {each['name']}, in which objects are stored, until they are migrated"
                yield Problem(_path("versions"), "immutable", message)
