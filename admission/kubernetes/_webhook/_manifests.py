"""What a cluster needs in order to call the webhook, and to run it."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import attrs

from admission._core import Operation, Pipeline
from admission.kubernetes._export import crd_for, plural_of
from admission.kubernetes._kinds import own_kinds
from admission.kubernetes._webhook._options import check_name
from admission.kubernetes._webhook._parts import for_cluster, mutated, validated
from api_types import Resource
from api_types._internal import kind_info

_Document = dict[str, Any]
_RBAC = "rbac.authorization.k8s.io"
_PORT, _METRICS_PORT, _TLS = 8443, 8444, "/etc/admission/tls"
_TIMEOUT = 15
"""Seconds. A write may wait for others before its remote rules are asked, and again after."""


@attrs.frozen(kw_only=True)
class Installation:
    """With a `url`, the webhook runs outside the cluster. Raises ValueError for what the cluster would refuse."""

    name: str
    namespace: str
    url: str | None = None
    authority: bytes | None = None
    """The PEM certificates that vouch for the webhook. Without them, cert-manager is asked to fill them in."""
    image: str = ""
    arguments: Sequence[str] = ()

    def __attrs_post_init__(self) -> None:
        check_name(self.name)
        check_name(self.namespace)
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme != "https" or not parts.hostname or parts.query or parts.fragment or "@" in parts.netloc:
                raise ValueError("the URL must be like https://host:8443, with no user, query or fragment")

    def manifests(
        self, pipeline: Pipeline, kinds: Sequence[type[Resource]], on_warning: Callable[[str], object]
    ) -> Iterator[_Document]:
        """The configurations come last, since writes are refused from then until the webhook runs."""
        for kind in kinds:
            if not (kind_info(kind).follows_kubernetes or _is_kubernetes_own(kind)):
                yield crd_for(kind, on_warning=on_warning)
        if self.url is None:
            yield from (*self._permissions(kinds), self._service(), self._deployment())
        pipeline = for_cluster(pipeline, kinds)
        yield self._configuration("Mutating", "mutate", {kind: mutated(pipeline, kind) for kind in kinds})
        yield self._configuration("Validating", "validate", {kind: validated(pipeline, kind) for kind in kinds})

    def _configuration(self, type_: str, path: str, sent: Mapping[type[Resource], Sequence[Operation]]) -> _Document:
        """One with no rules is printed too, so that applying it removes those of an earlier plugin."""
        service = {"name": self.name, "namespace": self.namespace, "path": f"/{path}", "port": 443}
        client: _Document = {"url": f"{self.url.rstrip('/')}/{path}"} if self.url else {"service": service}
        document = self._head("admissionregistration.k8s.io/v1", f"{type_}WebhookConfiguration", namespaced=False)
        if self.authority:
            client["caBundle"] = base64.b64encode(self.authority).decode()
        elif not self.url:
            document["metadata"]["annotations"] = {"cert-manager.io/inject-ca-from": f"{self.namespace}/{self.name}"}
        common = {
            "clientConfig": client,
            "admissionReviewVersions": ["v1"],
            "failurePolicy": "Fail",
            "matchPolicy": "Equivalent",
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": _TIMEOUT,
        }
        # A rule on Pods, say, must not keep the webhook's own pod, or the cluster's, from starting.
        spared = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", self.namespace]}
        webhooks = []
        for label, selector in (("custom", {}), ("kubernetes", {"namespaceSelector": {"matchExpressions": [spared]}})):
            chosen = (kind for kind in sent if _is_kubernetes_own(kind) == bool(selector))
            if rules := [rule for kind in chosen for rule in _rules(kind, sent[kind])]:
                webhooks.append({"name": f"{label}.{path}.{self.name}", **common, **selector, "rules": rules})
        return document | {"webhooks": webhooks}

    def _permissions(self, kinds: Sequence[type[Resource]]) -> Iterator[_Document]:
        watching = [_grant(kind.gvk.group, plural_of(kind), "list", "watch") for kind in kinds]
        leases = [
            _grant("coordination.k8s.io", "leases", "create"),
            _grant("coordination.k8s.io", "leases", "get", "update") | {"resourceNames": [self.name]},
        ]
        subjects = [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}]
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        yield self._head("v1", "ServiceAccount")
        for role, rules in (("ClusterRole", [*watching, _grant("", "namespaces", "get")]), ("Role", leases)):
            binding = {"roleRef": {"apiGroup": _RBAC, "kind": role, "name": self.name}, "subjects": subjects}
            yield self._head(f"{_RBAC}/v1", role, namespaced=role == "Role") | {"rules": rules}
            yield self._head(f"{_RBAC}/v1", f"{role}Binding", namespaced=role == "Role") | binding

    def _service(self) -> _Document:
        ports = [{"name": "https", "port": 443, "targetPort": "https"}]
        return self._head("v1", "Service") | {"spec": {"selector": self._labels, "ports": ports}}

    def _deployment(self) -> _Document:
        serving = ["--host=0.0.0.0", f"--port={_PORT}", f"--metrics-port={_METRICS_PORT}", f"--lease={self.name}"]
        container = {
            "name": "webhook",
            "image": self.image,
            "command": ["admission", "webhook"],
            "args": [*self.arguments, *serving, f"--tls-cert={_TLS}/tls.crt", f"--tls-key={_TLS}/tls.key"],
            "ports": [{"name": "https", "containerPort": _PORT}, {"name": "metrics", "containerPort": _METRICS_PORT}],
            "readinessProbe": _probe("/readyz") | {"periodSeconds": 2, "failureThreshold": 1},
            "livenessProbe": _probe("/healthz") | {"periodSeconds": 10, "failureThreshold": 6},
            "volumeMounts": [{"name": "tls", "mountPath": _TLS, "readOnly": True}],
            "securityContext": {
                "runAsNonRoot": True,
                "readOnlyRootFilesystem": True,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        volumes = [{"name": "tls", "secret": {"secretName": f"{self.name}-tls"}}]
        pod = {
            "serviceAccountName": self.name,
            "enableServiceLinks": False,  # or the Service's own variables would look like settings
            "containers": [container],
            "volumes": volumes,
        }
        spec = {
            "replicas": 1,
            # A new pod is not ready until an old one has let go of the Lease, so no rollout may wait for that.
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "100%", "maxSurge": 1}},
            "selector": {"matchLabels": self._labels},
            "template": {"metadata": {"labels": self._labels}, "spec": pod},
        }
        return self._head("apps/v1", "Deployment") | {"spec": spec}

    @property
    def _labels(self) -> dict[str, str]:
        return {"app.kubernetes.io/name": self.name}

    def _head(self, api_version: str, kind: str, namespaced: bool = True) -> _Document:
        metadata = {"name": self.name} | ({"namespace": self.namespace} if namespaced else {})
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"labels": self._labels}}


def _is_kubernetes_own(kind: type[Resource]) -> bool:
    return any((kind.gvk.group, kind.kind) == (each.gvk.group, each.kind) for each in own_kinds())


def _rules(kind: type[Resource], operations: Sequence[Operation]) -> Iterator[_Document]:
    where = {"apiGroups": [kind.gvk.group], "apiVersions": [kind.gvk.version]}
    if verbs := [each.name for each in operations if each is not Operation.UPDATE_STATUS]:
        yield where | {"resources": [plural_of(kind)], "operations": verbs}
    if Operation.UPDATE_STATUS in operations:
        yield where | {"resources": [f"{plural_of(kind)}/status"], "operations": ["UPDATE"]}


def _grant(group: str, resource: str, *verbs: str) -> _Document:
    return {"apiGroups": [group], "resources": [resource], "verbs": [*verbs]}


def _probe(path: str) -> _Document:
    return {"httpGet": {"scheme": "HTTPS", "port": "metrics", "path": path}, "timeoutSeconds": 5}
