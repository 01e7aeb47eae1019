"""The common mistakes that the server refuses and its schemas do not show. In doubt, a mistake is left out."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from admission._cel import complaints
from admission.kubernetes._own import _checks as checks
from admission.kubernetes._own._checks import Check, holds, not_above, one_of, resource_names, unique
from admission.kubernetes._schema import CHECKS

Keywords = dict[str, Any]

DNS_NAMED = frozenset(
    """ConfigMap ControllerRevision CronJob DaemonSet Deployment EndpointSlice Endpoints HorizontalPodAutoscaler Ingress
    IngressClass Job Lease LimitRange MutatingWebhookConfiguration NetworkPolicy Node PersistentVolume
    PersistentVolumeClaim Pod PodTemplate PriorityClass ReplicaSet ReplicationController ResourceQuota RuntimeClass
    Secret ServiceAccount StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
    ValidatingWebhookConfiguration""".split()  # noqa: SIM905
)
"""The kinds whose names are DNS subdomains. Some others have a stricter rule below."""


def _that(*all_of: Check) -> Keywords:
    return {CHECKS: all_of}


def _among(*options: str) -> Keywords:
    return {"enum": [*options]}


def _text(test: Callable[[Any], object], need: str) -> Keywords:
    return _that(holds(test, f"must {need}", code="wrong-format"))


def _is(name: str) -> Callable[[str], bool]:
    return lambda text: not complaints(name, text)


def _named(test: Callable[[str], object], need: str) -> Check:
    """For a whole object, which may have only a generateName."""
    return holds(
        lambda root: "name" not in root["metadata"] or test(root["metadata"]["name"]),
        f"must {need}",
        "metadata.name",
        "wrong-format",
    )


def _is_port(port: int | str) -> object:
    if isinstance(port, int):
        return 0 < port < 65536
    return len(port) <= 15 and re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", port) and re.search("[a-z]", port)


def _is_schedule(text: str) -> bool:
    return text.startswith("@") or len(text.split()) == 5 or "TZ=" in text


_IS_LABEL = "be a DNS label: 1 to 63 of a-z, 0-9 and '-', with a letter or a digit at each end"
_IS_KEY = "be 1 to 253 of A-Z, a-z, 0-9, '-', '_' and '.'"
_is_key = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}").fullmatch

REQUIRED: Keywords = {"required": True}
"""Neither missing nor empty."""
NOT_NEGATIVE: Keywords = {"minimum": 0}
POSITIVE: Keywords = {"minimum": 1}
PORT: Keywords = {"minimum": 1, "maximum": 65535}
MODE: Keywords = {"minimum": 0, "maximum": 0o777}
PORT_OR_NAME = _text(_is_port, "be a number from 1 to 65535, or a name: at most 15 of a-z, 0-9 and '-', with a letter")
LABEL = _text(_is("dns1123Label"), _IS_LABEL)
SUBDOMAIN = _text(_is("dns1123Subdomain"), "be a DNS name: a-z, 0-9, '-' and '.', with a letter or a digit at each end")
LABELS = _that(checks.valid_labels)
KEY = _text(_is_key, _IS_KEY)
KEYS = _that(checks.valid_keys(_is_key, f"must {_IS_KEY}"))
AMOUNT = _that(holds(lambda text: not text.startswith("-"), "must not be negative", code="out-of-range"))
COUNT_OR_PERCENT = _text(
    lambda value: re.fullmatch("[0-9]+" + "%" * isinstance(value, str), str(value)),
    "be a count, or a percentage such as 25%",
)
RELATIVE = _text(lambda path: not path.startswith("/") and ".." not in path.split("/"), "be a relative path with no ..")

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_OF_A_QUOTA = (
    *(prefix + name for prefix in ("", "requests.", "limits.") for name in _COMPUTE),
    *("requests.storage", "pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps"),
    *("persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
)
_MOUNTS = _that(checks.mounts_have_volumes)
_NAMED_BY_LABEL = _named(_is("dns1123Label"), _IS_LABEL)
_WORKLOAD = {
    "": _that(checks.selects_template),
    "selector": REQUIRED,
    "replicas minReadySeconds": NOT_NEGATIVE,
    "template.spec.restartPolicy": _among("Always"),
}
_STATELESS = {**_WORKLOAD, "template.spec": _MOUNTS}
_ENDS = holds(
    lambda pod: pod["restartPolicy"] != "Always", "must be set to Never or OnFailure in a Job", "restartPolicy"
)
_AUTOSCALER = {
    "": _that(
        holds(lambda spec: spec["minReplicas"] <= spec["maxReplicas"], "must be at least minReplicas", "maxReplicas")
    ),
    "maxReplicas": POSITIVE,
    "minReplicas": NOT_NEGATIVE,
    "scaleTargetRef.kind scaleTargetRef.name": REQUIRED,
}
_WEBHOOK = {
    "name admissionReviewVersions rules[].operations rules[].apiGroups rules[].apiVersions rules[].resources": REQUIRED,
    "sideEffects": REQUIRED | _among("None", "NoneOnDryRun"),
    "clientConfig": _that(one_of("url", "service")),
    "timeoutSeconds": {"minimum": 1, "maximum": 30},
}
_ONE_SUCCESS = {"maximum": 1}

_CONSTRAINTS: Mapping[str, Mapping[str, Keywords]] = {
    "admissionregistration.v1.MutatingWebhook": _WEBHOOK,
    "admissionregistration.v1.ValidatingWebhook": _WEBHOOK,
    "apps.v1.DaemonSetSpec": _STATELESS,
    "apps.v1.DeploymentSpec": {**_STATELESS, "revisionHistoryLimit progressDeadlineSeconds": NOT_NEGATIVE},
    "apps.v1.DeploymentStrategy": {
        "": _that(
            holds(
                lambda strategy: strategy["type"] != "Recreate" or "rollingUpdate" not in strategy,
                "cannot go with the type Recreate",
                "rollingUpdate",
            )
        ),
        "rollingUpdate": _that(
            holds(
                lambda update: {update["maxSurge"], update["maxUnavailable"]} - {0, "0%"},
                "cannot be 0 when maxSurge is 0",
                "maxUnavailable",
            )
        ),
        "rollingUpdate.maxSurge rollingUpdate.maxUnavailable": COUNT_OR_PERCENT,
    },
    "apps.v1.ReplicaSetSpec": _STATELESS,
    "apps.v1.StatefulSet": {"": _that(_NAMED_BY_LABEL), "spec": _that(checks.mounts_have_volumes_or_claims)},
    "apps.v1.StatefulSetSpec": _WORKLOAD,
    "autoscaling.v1.HorizontalPodAutoscalerSpec": {**_AUTOSCALER, "targetCPUUtilizationPercentage": POSITIVE},
    "autoscaling.v2.HPAScalingPolicy": {
        "type": REQUIRED | _among("Percent", "Pods"),
        "value": POSITIVE,
        "periodSeconds": {"minimum": 1, "maximum": 1800},
    },
    "autoscaling.v2.HPAScalingRules": {"selectPolicy": _among("Disabled", "Max", "Min")},
    "autoscaling.v2.HorizontalPodAutoscalerSpec": _AUTOSCALER,
    "autoscaling.v2.MetricSpec": {
        "": _that(checks.metric_has_its_source),
        "type": REQUIRED | _among("ContainerResource", "External", "Object", "Pods", "Resource"),
    },
    "autoscaling.v2.MetricTarget": {
        "type": REQUIRED | _among("AverageValue", "Utilization", "Value"),
        "averageUtilization": POSITIVE,
    },
    "batch.v1.CronJob": {
        "": _that(_named(lambda name: len(name) <= 52, "have at most 52 characters")),
        "spec.schedule": REQUIRED | _text(_is_schedule, "have five fields, as in '0 3 * * *', or be like @daily"),
        "spec.startingDeadlineSeconds spec.successfulJobsHistoryLimit spec.failedJobsHistoryLimit": NOT_NEGATIVE,
    },
    "batch.v1.JobSpec": {
        "parallelism completions backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished": NOT_NEGATIVE,
        "template.spec": _that(checks.mounts_have_volumes, _ENDS),
    },
    "core.v1.ConfigMap": {"data binaryData": KEYS},
    "core.v1.ConfigMapEnvSource": {"name": REQUIRED},
    "core.v1.ConfigMapKeySelector": {"name": REQUIRED | SUBDOMAIN, "key": REQUIRED | KEY},
    "core.v1.ConfigMapVolumeSource": {"name": REQUIRED, "defaultMode": MODE},
    "core.v1.Container": {
        "name": REQUIRED | LABEL,
        "image": REQUIRED,
        "ports": _that(unique("name")),
        "volumeMounts": _that(unique("mountPath")),
        "livenessProbe.successThreshold startupProbe.successThreshold": _ONE_SUCCESS,
        "resources.limits resources.requests": _that(resource_names(*_COMPUTE)),
    },
    "core.v1.ContainerPort": {"containerPort": REQUIRED | PORT, "hostPort": PORT, "name": PORT_OR_NAME},
    "core.v1.EndpointAddress": {"ip": REQUIRED},
    "core.v1.EndpointPort": {"port": REQUIRED | PORT, "name": LABEL},
    "core.v1.EnvFromSource": {"": _that(one_of("configMapRef", "secretRef"))},
    "core.v1.EnvVar": {
        "": _that(one_of("value", "valueFrom", or_none=True)),
        "name": REQUIRED | _text(lambda name: "=" not in name, "not hold ="),
        "valueFrom": _that(one_of()),
    },
    "core.v1.GRPCAction": {"port": REQUIRED | PORT},
    "core.v1.HTTPGetAction": {"port": REQUIRED | PORT_OR_NAME},
    "core.v1.HostPathVolumeSource": {"path": REQUIRED},
    "core.v1.KeyToPath": {"key": REQUIRED, "path": REQUIRED | RELATIVE, "mode": MODE},
    "core.v1.LifecycleHandler": {"": _that(one_of()), "exec.command": REQUIRED},
    "core.v1.LimitRangeItem": {
        "": _that(not_above("min", "max"), not_above("default", "max"), not_above("defaultRequest", "default")),
        "type": REQUIRED,
        "min max default defaultRequest": _that(resource_names(*_OF_A_QUOTA, "storage")),
    },
    "core.v1.LimitRangeSpec": {"limits": _that(unique("type"))},
    "core.v1.NFSVolumeSource": {
        "server": REQUIRED,
        "path": REQUIRED | _text(lambda path: path.startswith("/"), "start with /"),
    },
    "core.v1.Namespace": {"": _that(_NAMED_BY_LABEL)},
    "core.v1.NodeSelector": {"nodeSelectorTerms": REQUIRED},
    "core.v1.NodeSelectorRequirement": {"": _that(checks.values_fit_operator), "key operator": REQUIRED},
    "core.v1.ObjectFieldSelector": {"fieldPath": REQUIRED},
    "core.v1.PersistentVolume": {"spec.accessModes spec.capacity": REQUIRED},
    "core.v1.PersistentVolumeClaimSpec": {
        "accessModes": REQUIRED,
        "resources": _that(
            holds(lambda asked: "storage" in asked.get("requests", ()), "is required", "requests.storage", "required")
        ),
        "resources.requests": _that(
            holds(lambda asked: not re.match("0$|-", asked.get("storage", "")), "must be more than 0", "storage")
        ),
    },
    "core.v1.PersistentVolumeClaimVolumeSource": {"claimName": REQUIRED},
    "core.v1.Pod": {"spec": _MOUNTS},
    "core.v1.PodAffinityTerm": {"topologyKey": REQUIRED},
    "core.v1.PodSecurityContext": {"runAsUser runAsGroup fsGroup": NOT_NEGATIVE},
    "core.v1.PodSpec": {
        "": _that(unique("name", within=("containers", "initContainers"))),
        "containers": REQUIRED,
        "volumes": _that(unique("name")),
        "nodeSelector": LABELS,
        "serviceAccountName priorityClassName nodeName": SUBDOMAIN,
        "hostname subdomain": LABEL,
    },
    "core.v1.PodTemplate": {"template.spec": _MOUNTS},
    "core.v1.PodTemplateSpec": {
        "metadata.labels": LABELS,
        "metadata.annotations": _that(
            checks.valid_keys(lambda key: _is("qualifiedName")(key.lower()), "must be a name such as example.com/team")
        ),
    },
    "core.v1.PreferredSchedulingTerm": {"weight": {"minimum": 1, "maximum": 100}},
    "core.v1.Probe": {
        "": _that(one_of("exec", "httpGet", "tcpSocket", "grpc")),
        "exec.command": REQUIRED,
        "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold": NOT_NEGATIVE,
    },
    "core.v1.ReplicationControllerSpec": {
        **_STATELESS,
        "": _that(checks.selects_template_by_labels),
        "template": REQUIRED,
    },
    "core.v1.ResourceQuotaSpec": {"hard": _that(resource_names(*_OF_A_QUOTA)), "hard[]": AMOUNT},
    "core.v1.ResourceRequirements": {"": _that(not_above("requests", "limits")), "limits[] requests[]": AMOUNT},
    "core.v1.Secret": {"": _that(checks.keys_of_secret_type), "data": KEYS},
    "core.v1.SecretEnvSource": {"name": REQUIRED},
    "core.v1.SecretKeySelector": {"name": REQUIRED | SUBDOMAIN, "key": REQUIRED | KEY},
    "core.v1.SecretVolumeSource": {"secretName": REQUIRED, "defaultMode": MODE},
    "core.v1.SecurityContext": {"runAsUser runAsGroup": NOT_NEGATIVE},
    "core.v1.Service": {"": _that(_NAMED_BY_LABEL)},
    "core.v1.ServicePort": {"port": REQUIRED | PORT, "targetPort": PORT_OR_NAME, "name": LABEL},
    "core.v1.ServiceSpec": {
        "": _that(
            checks.service_ports,
            holds(lambda spec: spec["type"] != "ExternalName" or "externalName" in spec, "is required", "externalName"),
        ),
        "ports": _that(unique("name"), unique("port", "protocol"), unique("nodePort", "protocol")),
        "selector": LABELS,
    },
    "core.v1.TCPSocketAction": {"port": REQUIRED | PORT_OR_NAME},
    "core.v1.Toleration": {
        "": _that(
            holds(
                lambda each: "key" in each or each.get("operator") == "Exists",
                "must be Exists, or give a key",
                "operator",
            ),
            holds(
                lambda each: "value" not in each or each.get("operator") != "Exists", "cannot go with Exists", "value"
            ),
        )
    },
    "core.v1.TopologySpreadConstraint": {"maxSkew": POSITIVE, "topologyKey whenUnsatisfiable": REQUIRED},
    "core.v1.Volume": {"": _that(one_of(but=["name"])), "name": REQUIRED | LABEL},
    "core.v1.VolumeMount": {"name mountPath": REQUIRED, "subPath": RELATIVE},
    "core.v1.WeightedPodAffinityTerm": {"weight": {"minimum": 1, "maximum": 100}},
    "meta.v1.LabelSelector": {"matchLabels": LABELS},
    "meta.v1.LabelSelectorRequirement": {
        "": _that(checks.values_fit_operator),
        "key": REQUIRED,
        "operator": REQUIRED | _among("DoesNotExist", "Exists", "In", "NotIn"),
    },
    "networking.v1.HTTPIngressPath": {
        "": _that(
            holds(
                lambda each: (
                    each.get("path", "").startswith("/")
                    or ("path" not in each and each.get("pathType") not in ("Exact", "Prefix"))
                ),
                "must start with /",
                "path",
            )
        ),
        "pathType": REQUIRED,
    },
    "networking.v1.HTTPIngressRuleValue": {"paths": REQUIRED},
    "networking.v1.IPBlock": {"cidr": REQUIRED | _text(lambda text: "/" in text, "be a range, such as 10.0.0.0/8")},
    "networking.v1.IngressBackend": {"": _that(one_of("service", "resource"))},
    "networking.v1.IngressRule": {
        "host": _text(lambda host: _is("dns1123Subdomain")(host.removeprefix("*.")), "be a DNS name in lower case")
    },
    "networking.v1.IngressServiceBackend": {
        "name": REQUIRED | LABEL,
        "port": _that(one_of("name", "number")),
        "port.name port.number": PORT_OR_NAME,
    },
    "networking.v1.IngressSpec": {
        "": _that(
            holds(lambda spec: "rules" in spec or "defaultBackend" in spec, "must have rules or a defaultBackend")
        )
    },
    "networking.v1.NetworkPolicyPort": {"port": PORT_OR_NAME},
    "node.v1.RuntimeClass": {"handler": REQUIRED | LABEL},
    "policy.v1.PodDisruptionBudgetSpec": {
        "": _that(one_of("minAvailable", "maxUnavailable", or_none=True)),
        "minAvailable maxUnavailable": COUNT_OR_PERCENT,
    },
    "rbac.v1.ClusterRoleBinding": {
        "roleRef.kind": _among("ClusterRole"),
        "subjects[]": _that(
            holds(lambda each: each.get("kind") != "ServiceAccount" or "namespace" in each, "is required", "namespace")
        ),
    },
    "rbac.v1.PolicyRule": {"": _that(checks.policy_rule), "verbs": REQUIRED},
    "rbac.v1.Role": {
        "rules[]": _that(holds(lambda rule: "nonResourceURLs" not in rule, "needs a ClusterRole", "nonResourceURLs"))
    },
    "rbac.v1.RoleRef": {
        "apiGroup": _among("rbac.authorization.k8s.io"),
        "kind": REQUIRED | _among("ClusterRole", "Role"),
        "name": REQUIRED,
    },
    "rbac.v1.Subject": {
        "": _that(checks.subject),
        "kind": REQUIRED | _among("Group", "ServiceAccount", "User"),
        "name": REQUIRED,
    },
    "storage.v1.StorageClass": {"provisioner": REQUIRED, "reclaimPolicy": _among("Delete", "Retain", "")},
}
UNCHECKED = frozenset({"autoscaling.v2.MetricIdentifier"})
"""The types in which the server checks nothing, though it checks their parts elsewhere."""
_BEFORE_1_36 = {"core.v1.Service": {"": _that(_named(_is("dns1035Label"), f"{_IS_LABEL}, and start with a letter"))}}


def constraints_in(version: str) -> Mapping[str, Mapping[str, Keywords]]:
    """For each type, the keywords that are added at some paths. A key lists those, and "" is the type itself."""
    return {**_CONSTRAINTS, **(_BEFORE_1_36 if version < "1.36" else {})}
