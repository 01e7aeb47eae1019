"""The defaults that the server gives to its own kinds. Those of admission plugins and controllers are not here."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from admission.kubernetes._own._scalars import canonical
from api_types._internal import at

Fields = Mapping[str, Any]
Completion = Callable[[Fields], Fields]
"""From the fields of a mapping, which have their plain defaults, to those that change. None removes one."""


def _unset(fields: Fields, **defaults: Any) -> Fields:
    return {key: each for key, each in defaults.items() if key not in fields and each is not None}


def _when(key: str, *values: Any, **defaults: Any) -> Completion:
    return lambda fields: _unset(fields, **defaults) if fields.get(key) in values else {}


def _pull_policy(image_key: str, policy_key: str) -> Completion:
    def complete(fields: Fields) -> Fields:
        name, _, digest = fields.get(image_key, "").partition("@")
        tag = name.rpartition("/")[2].partition(":")[2]
        is_latest = name and name == name.lower() and (tag == "latest" or not (tag or digest))
        return _unset(fields, **{policy_key: "Always" if is_latest else "IfNotPresent"})

    return complete


def _in_thousandths(amounts: Fields) -> Fields:
    return {name: rounded for name, each in amounts.items() if (rounded := canonical(each, -3)) != each}


def _requests_from_limits(resources: Fields) -> Fields:
    return {"requests": {**resources["limits"], **resources.get("requests", {})}} if "limits" in resources else {}


def _host_ports(pod: Fields) -> Fields:
    def opened(container: Fields) -> Fields:
        ports = [{"hostPort": each.get("containerPort"), **each} for each in container.get("ports", ())]
        return {**container, "ports": ports}

    lists = (key for key in ("containers", "initContainers") if key in pod and pod.get("hostNetwork"))
    return {key: [*map(opened, pod[key])] for key in lists}


def _service_account(pod: Fields) -> Fields:
    name = pod.get("serviceAccountName") or pod.get("serviceAccount")
    return {"serviceAccountName": name, "serviceAccount": name} if name else {}


def _string_data(secret: Fields) -> Fields:
    texts = secret.get("stringData", {}).items()
    encoded = {key: base64.b64encode((text or "").encode()).decode() for key, text in texts}
    return {"data": {**secret.get("data", {}), **encoded}, "stringData": None} if encoded else {}


def _service(spec: Fields) -> Fields:
    is_exposed = spec["type"] in ("NodePort", "LoadBalancer") or (spec["type"] == "ClusterIP" and "externalIPs" in spec)
    seconds = at(spec, ("sessionAffinityConfig", "clientIP", "timeoutSeconds"))
    sticky = {"clientIP": {"timeoutSeconds": 10800 if seconds is None else seconds}}
    return {
        **_unset(spec, externalTrafficPolicy="Cluster" if is_exposed else None),
        "sessionAffinityConfig": sticky if spec["sessionAffinity"] == "ClientIP" else None,
    }


def _job(spec: Fields) -> Fields:
    return _unset(
        spec,
        completions=None if "parallelism" in spec else 1,
        parallelism=1,
        backoffLimit=(1 << 31) - 1 if "backoffLimitPerIndex" in spec else 6,
        podReplacementPolicy="Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
    )


def _container_limits(item: Fields) -> Fields:
    if item.get("type") != "Container":
        return {}
    limits = {**item.get("max", {}), **item.get("default", {})}
    requests = {**item.get("min", {}), **limits, **item.get("defaultRequest", {})}
    return {"default": limits or None, "defaultRequest": requests or None}


def _scaling(**defaults: Any) -> Completion:
    return lambda rules: _unset(rules, selectPolicy="Max", **defaults)


def _policy(unit: str, value: int) -> Fields:
    return {"type": unit, "value": value, "periodSeconds": 15}


def _api_group(subject: Fields) -> Fields:
    return _unset(subject, apiGroup=_RBAC) if subject.get("kind") in ("User", "Group") else {}


_RBAC = "rbac.authorization.k8s.io"
_TCP = {"protocol": "TCP"}
_FILES = {"defaultMode": 0o644}
_CONTAINER = {
    "": (_pull_policy("image", "imagePullPolicy"),),
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_ROLLING = {"type": "RollingUpdate", "": (_when("type", "RollingUpdate", rollingUpdate={}),)}
_WEBHOOK = {
    "failurePolicy": "Fail",
    "matchPolicy": "Equivalent",
    "namespaceSelector": {},
    "objectSelector": {},
    "timeoutSeconds": 10,
}
_RBD = {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}
_SCALE_IO = {"storageMode": "ThinProvisioned", "fsType": "xfs"}
_CPU_TARGET = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
_ROUNDED = (_in_thousandths,)

DEFAULTS: Mapping[str, Mapping[str, Any]] = {
    "admissionregistration.v1.MatchResources": {
        "matchPolicy": "Equivalent",
        "namespaceSelector": {},
        "objectSelector": {},
    },
    "admissionregistration.v1.MutatingWebhook": {**_WEBHOOK, "reinvocationPolicy": "Never"},
    "admissionregistration.v1.NamedRuleWithOperations": {"scope": "*"},
    "admissionregistration.v1.RuleWithOperations": {"scope": "*"},
    "admissionregistration.v1.ServiceReference": {"port": 443},
    "admissionregistration.v1.ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "admissionregistration.v1.ValidatingWebhook": _WEBHOOK,
    "apps.v1.DaemonSetSpec": {"revisionHistoryLimit": 10},
    "apps.v1.DaemonSetUpdateStrategy": _ROLLING,
    "apps.v1.DeploymentSpec": {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600},
    "apps.v1.DeploymentStrategy": _ROLLING,
    "apps.v1.ReplicaSetSpec": {"replicas": 1},
    "apps.v1.RollingUpdateDaemonSet": {"maxUnavailable": 1, "maxSurge": 0},
    "apps.v1.RollingUpdateDeployment": {"maxUnavailable": "25%", "maxSurge": "25%"},
    "apps.v1.RollingUpdateStatefulSetStrategy": {"partition": 0},
    "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "apps.v1.StatefulSetSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "podManagementPolicy": "OrderedReady",
        "persistentVolumeClaimRetentionPolicy": {},
        "updateStrategy": (_when("type", None, type="RollingUpdate", rollingUpdate={}),),
        "volumeClaimTemplates[]": (lambda claim: {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},),
        "volumeClaimTemplates[].status.phase": "Pending",
    },
    "autoscaling.v1.HorizontalPodAutoscalerSpec": {"minReplicas": 1, "targetCPUUtilizationPercentage": 80},
    "autoscaling.v2.HorizontalPodAutoscalerBehavior": {
        "": (lambda behavior: _unset(behavior, scaleUp={}, scaleDown={}),),
        "scaleUp": (_scaling(stabilizationWindowSeconds=0, policies=[_policy("Pods", 4), _policy("Percent", 100)]),),
        "scaleDown": (_scaling(policies=[_policy("Percent", 100)]),),
    },
    "autoscaling.v2.HorizontalPodAutoscalerSpec": {
        "minReplicas": 1,
        "metrics": [{"type": "Resource", "resource": _CPU_TARGET}],
    },
    "batch.v1.CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "batch.v1.Job": {
        "spec": (_job,),
        "spec.completionMode": "NonIndexed",
        "spec.manualSelector": False,
        "spec.suspend": False,
        "spec.podFailurePolicy.rules[].onPodConditions[].status": "True",
    },
    "core.v1.AzureDiskVolumeSource": {
        "cachingMode": "ReadWrite",
        "fsType": "ext4",
        "readOnly": False,
        "kind": "Shared",
    },
    "core.v1.ConfigMapVolumeSource": _FILES,
    "core.v1.Container": _CONTAINER,
    "core.v1.ContainerPort": _TCP,
    "core.v1.DownwardAPIVolumeSource": _FILES,
    "core.v1.EndpointPort": _TCP,
    "core.v1.EphemeralContainer": _CONTAINER,
    "core.v1.GRPCAction": {"service": ""},
    "core.v1.HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "core.v1.HostPathVolumeSource": {"type": ""},
    "core.v1.ISCSIPersistentVolumeSource": {"iscsiInterface": "default"},
    "core.v1.ISCSIVolumeSource": {"iscsiInterface": "default"},
    "core.v1.ImageVolumeSource": {"": (_pull_policy("reference", "pullPolicy"),)},
    "core.v1.LimitRangeItem": {"": (_container_limits,)},
    "core.v1.NamespaceSpec": {
        "": (lambda spec: {"finalizers": [*dict.fromkeys((*spec.get("finalizers", ()), "kubernetes"))]},)
    },
    "core.v1.ObjectFieldSelector": {"apiVersion": "v1"},
    "core.v1.PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "core.v1.PersistentVolumeSpec": {
        "persistentVolumeReclaimPolicy": "Retain",
        "volumeMode": "Filesystem",
        "capacity": _ROUNDED,
    },
    "core.v1.Pod": {
        "spec": (_host_ports,),
        "spec.enableServiceLinks": True,
        "spec.containers[].resources": (_requests_from_limits,),
        "spec.initContainers[].resources": (_requests_from_limits,),
    },
    "core.v1.PodSpec": {
        "": (_service_account,),
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "core.v1.Probe": {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3},
    "core.v1.ProjectedVolumeSource": _FILES,
    "core.v1.RBDPersistentVolumeSource": _RBD,
    "core.v1.RBDVolumeSource": _RBD,
    "core.v1.ReplicationControllerSpec": {
        "": (lambda spec: _unset(spec, selector=at(spec, ("template", "metadata", "labels"))),),
        "replicas": 1,
    },
    "core.v1.ResourceQuotaSpec": {"hard": _ROUNDED},
    "core.v1.ResourceRequirements": {"limits": _ROUNDED, "requests": _ROUNDED},
    "core.v1.ScaleIOPersistentVolumeSource": _SCALE_IO,
    "core.v1.ScaleIOVolumeSource": _SCALE_IO,
    "core.v1.Secret": {"": (_string_data,), "type": "Opaque"},
    "core.v1.SecretVolumeSource": _FILES,
    "core.v1.ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "core.v1.ServicePort": {
        **_TCP,
        "": (lambda port: {} if port["targetPort"] else {"targetPort": port.get("port", 0)},),
    },
    "core.v1.ServiceSpec": {
        "": (
            _service,
            _when("type", "ClusterIP", "NodePort", "LoadBalancer", internalTrafficPolicy="Cluster"),
            _when("type", "LoadBalancer", allocateLoadBalancerNodePorts=True),
        ),
        "type": "ClusterIP",
        "sessionAffinity": "None",
    },
    "core.v1.Volume": {"": (lambda volume: {"emptyDir": {}} if volume.keys() <= {"name"} else {},)},
    "core.v1.VolumeResourceRequirements": {"limits": _ROUNDED, "requests": _ROUNDED},
    "discovery.v1.EndpointPort": {**_TCP, "name": ""},
    "networking.v1.IngressClassParametersReference": {"scope": "Cluster"},
    "networking.v1.NetworkPolicyPort": _TCP,
    "networking.v1.NetworkPolicySpec": {
        "": (lambda spec: _unset(spec, policyTypes=["Ingress", "Egress"] if "egress" in spec else ["Ingress"]),)
    },
    "rbac.v1.RoleRef": {"apiGroup": _RBAC},
    "rbac.v1.Subject": {"": (_api_group,)},
    "scheduling.v1.PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "storage.v1.CSIDriverSpec": {
        "attachRequired": True,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "podInfoOnMount": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "storageCapacity": False,
        "volumeLifecycleModes": ["Persistent"],
    },
    "storage.v1.StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
}
"""For each type, the default at each path. A tuple holds the completions of the mapping at that path."""
