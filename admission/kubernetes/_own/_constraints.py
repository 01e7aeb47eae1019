"""The common mistakes that the server refuses and its schemas do not show. In doubt, a mistake is left out."""

import re
from collections.abc import Mapping

from admission.kubernetes._own import _checks as checks
from admission.kubernetes._own._checks import holds, not_above, one_of, only_with, resource_names, unique
from admission.kubernetes._own._keywords import (
    ADDRESS,
    AMOUNT,
    BE_A_LABEL,
    COUNT_OR_PERCENT,
    HOST,
    KEY,
    KEYS,
    LABEL,
    LABELS,
    MODE,
    NOT_NEGATIVE,
    POD_FIELD,
    PORT,
    PORT_OR_NAME,
    POSITIVE,
    RANGE,
    RELATIVE,
    REQUIRED,
    SCHEDULE,
    SUBDOMAIN,
    Keywords,
    among,
    name_that,
    such_that,
    text_that,
    that,
)
from admission.kubernetes._schema import address_bits, has_format

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_OF_A_QUOTA = (
    *(prefix + name for prefix in ("", "requests.", "limits.") for name in _COMPUTE),
    *("requests.storage", "pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps"),
    *("persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
)
_MOUNTS = that(checks.mounts_have_volumes)
_NAMED_BY_LABEL = name_that(has_format("dns1123Label"), BE_A_LABEL)
_WORKLOAD = {
    "": that(checks.selects_template),
    "selector": REQUIRED,
    "minReadySeconds": NOT_NEGATIVE,
    "template.spec.restartPolicy": among("Always"),
}
_STATELESS = {**_WORKLOAD, "template.spec": _MOUNTS}
_ENDS = holds(
    lambda pod: pod["restartPolicy"] != "Always", "must be set to Never or OnFailure in a Job", "restartPolicy"
)
_AUTOSCALER = {
    "": such_that(
        lambda spec: spec["minReplicas"] <= spec["maxReplicas"], "must be at least minReplicas", "maxReplicas"
    ),
    "maxReplicas": POSITIVE,
    "minReplicas": NOT_NEGATIVE,
    "scaleTargetRef.kind scaleTargetRef.name": REQUIRED,
}
_WEBHOOK = {
    "name admissionReviewVersions rules[].operations rules[].apiGroups rules[].apiVersions rules[].resources": REQUIRED,
    "sideEffects": REQUIRED | among("None", "NoneOnDryRun"),
    "clientConfig": that(one_of("url", "service")),
    "timeoutSeconds": {"minimum": 1, "maximum": 30},
}
_ONE_SUCCESS = {"maximum": 1}
_PREFIX = text_that(has_format("dns1123SubdomainPrefix"), "be a DNS name: a-z, 0-9, '-' and '.'")
_ROLLS = that(only_with("type", "RollingUpdate", "rollingUpdate"))

_CONSTRAINTS: Mapping[str, Mapping[str, Keywords]] = {
    "admissionregistration.v1.MutatingWebhook": _WEBHOOK,
    "admissionregistration.v1.ValidatingWebhook": _WEBHOOK,
    "apps.v1.DaemonSetSpec": _STATELESS,
    "apps.v1.DaemonSetUpdateStrategy": {
        "": such_that(
            lambda strategy: (
                strategy["type"] != "RollingUpdate"
                or sum(each in (0, "0%") for each in strategy["rollingUpdate"].values()) == 1
            ),
            "must have 0 for exactly one of maxSurge and maxUnavailable, which is 1 by default",
            "rollingUpdate",
        )
    },
    "apps.v1.DeploymentSpec": {**_STATELESS, "replicas revisionHistoryLimit progressDeadlineSeconds": NOT_NEGATIVE},
    "apps.v1.DeploymentStrategy": {
        "": _ROLLS,
        "rollingUpdate": such_that(
            lambda update: {update["maxSurge"], update["maxUnavailable"]} - {0, "0%"},
            "cannot be 0 when maxSurge is 0",
            "maxUnavailable",
        ),
        "rollingUpdate.maxSurge rollingUpdate.maxUnavailable": COUNT_OR_PERCENT,
    },
    "apps.v1.ReplicaSetSpec": {**_STATELESS, "replicas": NOT_NEGATIVE},
    "apps.v1.StatefulSet": {"": that(_NAMED_BY_LABEL), "spec": that(checks.mounts_have_volumes_or_claims)},
    "apps.v1.StatefulSetSpec": {**_WORKLOAD, "replicas": NOT_NEGATIVE, "updateStrategy": _ROLLS},
    "autoscaling.v1.HorizontalPodAutoscalerSpec": {**_AUTOSCALER, "targetCPUUtilizationPercentage": POSITIVE},
    "autoscaling.v2.HPAScalingPolicy": {
        "type": REQUIRED | among("Percent", "Pods"),
        "value": POSITIVE,
        "periodSeconds": {"minimum": 1, "maximum": 1800},
    },
    "autoscaling.v2.HPAScalingRules": {"selectPolicy": among("Disabled", "Max", "Min")},
    "autoscaling.v2.HorizontalPodAutoscalerSpec": _AUTOSCALER,
    "autoscaling.v2.MetricSpec": {
        "": that(checks.metric_has_its_source),
        "type": REQUIRED | among("ContainerResource", "External", "Object", "Pods", "Resource"),
    },
    "autoscaling.v2.MetricTarget": {
        "": such_that(
            lambda target: target.keys() - {"type"}, "must have an averageUtilization, averageValue or value"
        ),
        "type": REQUIRED | among("AverageValue", "Utilization", "Value"),
        "averageUtilization": POSITIVE,
    },
    "batch.v1.CronJob": {
        "": that(name_that(lambda name: len(name) <= 52, "have at most 52 characters")),
        "spec.schedule": REQUIRED | SCHEDULE,
        "spec.startingDeadlineSeconds spec.successfulJobsHistoryLimit spec.failedJobsHistoryLimit": NOT_NEGATIVE,
    },
    "batch.v1.Job": {
        "": such_that(
            lambda job: len(job["metadata"].get("name", "")) < 64 or job["spec"]["manualSelector"],
            "must have at most 63 characters",
            "metadata.name",
            "wrong-format",
        )
    },
    "batch.v1.JobSpec": {
        "parallelism completions backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished": NOT_NEGATIVE,
        "template.spec": that(checks.mounts_have_volumes, _ENDS),
    },
    "core.v1.ConfigMap": {
        "data binaryData": KEYS,
        "data": such_that(lambda data: len("".join(data.values()).encode()) <= 1 << 20, "must be at most 1 MiB in all"),
    },
    "core.v1.ConfigMapEnvSource": {"name": REQUIRED | _PREFIX},
    "core.v1.ConfigMapKeySelector": {"name": REQUIRED | SUBDOMAIN, "key": REQUIRED | KEY},
    "core.v1.ConfigMapVolumeSource": {"name": REQUIRED, "defaultMode": MODE},
    "core.v1.Container": {
        "name": REQUIRED | LABEL,
        "image": REQUIRED,
        "ports": that(unique("name")),
        "volumeMounts": that(unique("mountPath")),
        "livenessProbe.successThreshold startupProbe.successThreshold": _ONE_SUCCESS,
        "resources.limits resources.requests": that(resource_names(*_COMPUTE)),
    },
    "core.v1.ContainerPort": {"containerPort": REQUIRED | PORT, "hostPort": PORT, "name": PORT_OR_NAME},
    "core.v1.EndpointAddress": {"ip": REQUIRED | ADDRESS},
    "core.v1.EndpointPort": {"port": REQUIRED | PORT, "name": LABEL},
    "core.v1.EnvFromSource": {"": that(one_of("configMapRef", "secretRef"))},
    "core.v1.EnvVar": {
        "": that(one_of("value", "valueFrom", or_none=True)),
        "name": REQUIRED | text_that(lambda name: "=" not in name, "not hold ="),
        "valueFrom": that(one_of()),
        "valueFrom.fieldRef.fieldPath": POD_FIELD,
    },
    "core.v1.GRPCAction": {"port": REQUIRED | PORT},
    "core.v1.HTTPGetAction": {"port": REQUIRED | PORT_OR_NAME},
    "core.v1.HostAlias": {"ip": REQUIRED | ADDRESS},
    "core.v1.HostPathVolumeSource": {"path": REQUIRED},
    "core.v1.KeyToPath": {"key": REQUIRED, "path": REQUIRED | RELATIVE, "mode": MODE},
    "core.v1.LifecycleHandler": {"": that(one_of()), "exec.command": REQUIRED},
    "core.v1.LimitRangeItem": {
        "": that(not_above("min", "max"), not_above("default", "max"), not_above("defaultRequest", "default")),
        "type": REQUIRED,
        "min max default defaultRequest": that(resource_names(*_OF_A_QUOTA, "storage")),
    },
    "core.v1.LimitRangeSpec": {"limits": that(unique("type"))},
    "core.v1.NFSVolumeSource": {
        "server": REQUIRED,
        "path": REQUIRED | text_that(lambda path: path.startswith("/"), "start with /"),
    },
    "core.v1.Namespace": {"": that(_NAMED_BY_LABEL)},
    "core.v1.NodeSelector": {"nodeSelectorTerms": REQUIRED},
    "core.v1.NodeSelectorRequirement": {"": that(checks.values_fit_operator), "key operator": REQUIRED},
    "core.v1.ObjectFieldSelector": {"fieldPath": REQUIRED},
    "core.v1.PersistentVolume": {
        "spec": such_that(
            lambda spec: "local" not in spec or "nodeAffinity" in spec, "is required", "nodeAffinity", "required"
        ),
        "spec.accessModes spec.capacity": REQUIRED,
    },
    "core.v1.PersistentVolumeClaimSpec": {
        "accessModes": REQUIRED,
        "storageClassName": such_that(
            lambda name: not name or has_format("dns1123Subdomain")(name),
            "must be a DNS name, or empty",
            code="wrong-format",
        ),
        "resources": such_that(
            lambda asked: "storage" in asked.get("requests", ()), "is required", "requests.storage", "required"
        ),
        "resources.requests": such_that(
            lambda asked: not re.match("0$|-", asked.get("storage", "")), "must be more than 0", "storage"
        ),
    },
    "core.v1.PersistentVolumeClaimVolumeSource": {"claimName": REQUIRED},
    "core.v1.Pod": {"spec": _MOUNTS},
    "core.v1.PodAffinityTerm": {"topologyKey": REQUIRED},
    "core.v1.PodSecurityContext": {"runAsUser runAsGroup fsGroup": NOT_NEGATIVE},
    "core.v1.PodSpec": {
        "": that(unique("name", within=("containers", "initContainers"))),
        "containers": REQUIRED,
        "volumes": that(unique("name")),
        "initContainers[]": that(
            only_with("restartPolicy", "Always", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
        ),
        "dnsConfig.nameservers[]": ADDRESS,
        "nodeSelector": LABELS,
        "serviceAccountName priorityClassName runtimeClassName nodeName": SUBDOMAIN,
        "hostname subdomain": LABEL,
    },
    "core.v1.PodTemplate": {"template.spec": _MOUNTS},
    "core.v1.PodTemplateSpec": {
        "metadata.labels": LABELS,
        "metadata.annotations": that(
            checks.valid_keys(
                lambda key: has_format("qualifiedName")(key.lower()), "must be a name such as example.com/team"
            )
        ),
    },
    "core.v1.PreferredSchedulingTerm": {"weight": {"minimum": 1, "maximum": 100}},
    "core.v1.Probe": {
        "": that(one_of("exec", "httpGet", "tcpSocket", "grpc")),
        "exec.command": REQUIRED,
        "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold": NOT_NEGATIVE,
    },
    "core.v1.ProjectedVolumeSource": {"defaultMode": MODE, "sources[]": that(one_of(or_none=True))},
    "core.v1.ReplicationControllerSpec": {
        **_STATELESS,
        "": that(checks.selects_template_by_labels),
        "template": REQUIRED,
        "replicas": NOT_NEGATIVE,
    },
    "core.v1.ResourceQuotaSpec": {"hard": that(resource_names(*_OF_A_QUOTA)), "hard[]": AMOUNT},
    "core.v1.ResourceRequirements": {
        "": that(not_above("requests", "limits"), checks.devices_have_limits),
        "limits[] requests[]": AMOUNT,
    },
    "core.v1.Secret": {"": that(checks.keys_of_secret_type), "data": KEYS},
    "core.v1.SecretEnvSource": {"name": REQUIRED | _PREFIX},
    "core.v1.SecretKeySelector": {"name": REQUIRED | SUBDOMAIN, "key": REQUIRED | KEY},
    "core.v1.SecretVolumeSource": {"secretName": REQUIRED, "defaultMode": MODE},
    "core.v1.SecurityContext": {
        "": such_that(
            lambda context: not context.get("privileged") or context.get("allowPrivilegeEscalation", True),
            "cannot be false in a privileged container",
            "allowPrivilegeEscalation",
        ),
        "runAsUser runAsGroup": NOT_NEGATIVE,
    },
    "core.v1.Service": {"": that(_NAMED_BY_LABEL)},
    "core.v1.ServicePort": {"port": REQUIRED | PORT, "targetPort": PORT_OR_NAME, "name": LABEL},
    "core.v1.ServiceSpec": {
        "": that(
            checks.service_ports,
            only_with(
                "type", "LoadBalancer", "allocateLoadBalancerNodePorts", "loadBalancerClass", "loadBalancerSourceRanges"
            ),
            holds(lambda spec: spec["type"] != "ExternalName" or "externalName" in spec, "is required", "externalName"),
        ),
        "ports": that(unique("name"), unique("port", "protocol"), unique("nodePort", "protocol")),
        "selector": LABELS,
        "clusterIP": text_that(lambda text: text == "None" or address_bits(text), "be None or an IP address"),
        "externalIPs[]": ADDRESS,
        "loadBalancerSourceRanges[]": RANGE,
    },
    "core.v1.TCPSocketAction": {"port": REQUIRED | PORT_OR_NAME},
    "core.v1.Toleration": {
        "": that(
            holds(
                lambda each: "key" in each or each.get("operator") == "Exists",
                "must be Exists, or give a key",
                "operator",
            ),
            holds(
                lambda each: "value" not in each or each.get("operator") != "Exists", "cannot go with Exists", "value"
            ),
            only_with("effect", "NoExecute", "tolerationSeconds"),
        )
    },
    "core.v1.TopologySpreadConstraint": {"maxSkew": POSITIVE, "topologyKey whenUnsatisfiable": REQUIRED},
    "core.v1.Volume": {"": that(one_of(but=["name"])), "name": REQUIRED | LABEL},
    "core.v1.VolumeMount": {"name mountPath": REQUIRED, "subPath": RELATIVE},
    "core.v1.WeightedPodAffinityTerm": {"weight": {"minimum": 1, "maximum": 100}},
    "meta.v1.LabelSelector": {"matchLabels": LABELS},
    "meta.v1.LabelSelectorRequirement": {
        "": that(checks.values_fit_operator),
        "key": REQUIRED,
        "operator": REQUIRED | among("DoesNotExist", "Exists", "In", "NotIn"),
    },
    "networking.v1.HTTPIngressPath": {
        "": such_that(
            lambda each: (
                each.get("path", "").startswith("/")
                or ("path" not in each and each.get("pathType") not in ("Exact", "Prefix"))
            ),
            "must start with /",
            "path",
        ),
        "pathType": REQUIRED,
    },
    "networking.v1.HTTPIngressRuleValue": {"paths": REQUIRED},
    "networking.v1.IPBlock": {"cidr": REQUIRED | RANGE, "except[]": RANGE},
    "networking.v1.IngressBackend": {"": that(one_of("service", "resource"))},
    "networking.v1.IngressRule": {"host": HOST},
    "networking.v1.IngressServiceBackend": {
        "name": REQUIRED | LABEL,
        "port": that(one_of("name", "number")),
        "port.name port.number": PORT_OR_NAME,
    },
    "networking.v1.IngressSpec": {
        "": such_that(lambda spec: "rules" in spec or "defaultBackend" in spec, "must have rules or a defaultBackend"),
        "ingressClassName": SUBDOMAIN,
        "tls[].hosts[]": HOST,
    },
    "networking.v1.NetworkPolicyPeer": {
        "": that(
            holds(bool, "must have a podSelector, a namespaceSelector or an ipBlock", code="required"),
            one_of("ipBlock", "podSelector", or_none=True),
            one_of("ipBlock", "namespaceSelector", or_none=True),
        )
    },
    "networking.v1.NetworkPolicyPort": {"port": PORT_OR_NAME},
    "node.v1.RuntimeClass": {"handler": REQUIRED | LABEL},
    "policy.v1.PodDisruptionBudgetSpec": {
        "": that(one_of("minAvailable", "maxUnavailable", or_none=True)),
        "minAvailable maxUnavailable": COUNT_OR_PERCENT,
    },
    "rbac.v1.ClusterRoleBinding": {
        "roleRef.kind": among("ClusterRole"),
        "subjects[]": such_that(
            lambda each: each.get("kind") != "ServiceAccount" or "namespace" in each, "is required", "namespace"
        ),
    },
    "rbac.v1.PolicyRule": {"": that(checks.policy_rule), "verbs": REQUIRED},
    "rbac.v1.Role": {
        "rules[]": such_that(lambda rule: "nonResourceURLs" not in rule, "needs a ClusterRole", "nonResourceURLs")
    },
    "rbac.v1.RoleRef": {
        "apiGroup": among("rbac.authorization.k8s.io"),
        "kind": REQUIRED | among("ClusterRole", "Role"),
        "name": REQUIRED,
    },
    "rbac.v1.Subject": {
        "": that(checks.subject),
        "kind": REQUIRED | among("Group", "ServiceAccount", "User"),
        "name": REQUIRED,
    },
    "storage.v1.StorageClass": {"provisioner": REQUIRED, "reclaimPolicy": among("Delete", "Retain", "")},
}
UNCHECKED = frozenset({"autoscaling.v2.MetricIdentifier"})
"""The types in which the server checks nothing, though it checks their parts elsewhere."""
_BEFORE_1_36 = {
    "core.v1.Service": {"": that(name_that(has_format("dns1035Label"), f"{BE_A_LABEL}, and start with a letter"))}
}


def constraints_in(version: str) -> Mapping[str, Mapping[str, Keywords]]:
    """For each type, the keywords that are added at some paths. A key lists those, and "" is the type itself."""
    return {**_CONSTRAINTS, **(_BEFORE_1_36 if version < "1.36" else {})}
