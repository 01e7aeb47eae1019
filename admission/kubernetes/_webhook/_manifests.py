"""What a cluster needs in order to call the webhook, and to run it."""

import base64
import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import attrs

from admission._core import Operation, Pipeline, operations_of
from admission.kubernetes._export import crd_for, plural_of
from admission.kubernetes._subresources import subresources_of, verb_of
from admission.kubernetes._webhook._adapting import for_cluster, is_kubernetes_own
from admission.kubernetes._webhook._endpoints import mutated, spares_nodes, validated
from admission.kubernetes._webhook._options import check_name, check_token
from api_types import Resource
from api_types._internal import kind_info

_Document = dict[str, Any]
_RBAC = "rbac.authorization.k8s.io"
_PORT, _METRICS_PORT, _TLS, _TOKEN = 8443, 8444, "/etc/admission/tls", "/etc/admission/path"
_HEARTBEATS = "kube-node-lease"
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
    token: str | None = attrs.field(repr=False)
    """What the webhook's paths start with, so that only the API server can call it. A pod gets a new one by default."""

    @token.default
    def _new_token(self) -> str | None:
        return secrets.token_hex(16) if self.url is None else None

    def __attrs_post_init__(self) -> None:
        check_name(self.name)
        check_name(self.namespace)
        if self.token is not None:
            check_token(self.token)
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme != "https" or not parts.hostname or parts.query or parts.fragment or "@" in parts.netloc:
                raise ValueError("the URL must be like https://host:8443, with no user, query or fragment")

    def manifests(
        self, pipeline: Pipeline, kinds: Sequence[type[Resource]], on_warning: Callable[[str], object]
    ) -> Iterator[_Document]:
        """The configurations come last, since writes are refused from then until the webhook runs."""
        for kind in kinds:
            if not (kind_info(kind).follows_kubernetes or is_kubernetes_own(kind)):
                yield crd_for(kind, on_warning=on_warning)
        if self.url is None:
            yield from (*self._permissions(kinds), self._secret(), self._service(), self._deployment())
        pipeline = for_cluster(pipeline, kinds)
        if names := _rules_that_spare_nodes(pipeline, kinds):
            on_warning(f"Nodes are not sent for {', '.join(names)}; to check them, give a rule that names Nodes")
        # A rule on Pods or Leases, say, must not keep the webhook's own pod, or the cluster, from running.
        spared = ["kube-system", self.namespace]
        spared += [] if any(_HEARTBEATS in each.rollout.namespaces for each in pipeline.stages) else [_HEARTBEATS]
        for type_, endpoint, sent in (("Mutating", "mutate", mutated), ("Validating", "validate", validated)):
            yield self._configuration(type_, endpoint, {kind: sent(pipeline, kind) for kind in kinds}, spared)

    def _configuration(
        self, type_: str, endpoint: str, sent: Mapping[type[Resource], Sequence[Operation]], spared: Sequence[str]
    ) -> _Document:
        """One with no rules is printed too, so that applying it removes those of an earlier plugin."""
        path = f"/{self.token}/{endpoint}" if self.token else f"/{endpoint}"
        service = {"name": self.name, "namespace": self.namespace, "path": path, "port": 443}
        client: _Document = {"url": self.url.rstrip("/") + path} if self.url else {"service": service}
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
        others = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [*spared]}
        webhooks = []
        for label, selector in (("custom", {}), ("kubernetes", {"namespaceSelector": {"matchExpressions": [others]}})):
            chosen = (kind for kind in sent if is_kubernetes_own(kind) == bool(selector))
            if rules := [rule for kind in chosen for rule in _rules(kind, sent[kind])]:
                webhooks.append({"name": f"{label}.{endpoint}.{self.name}", **common, **selector, "rules": rules})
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

    def _secret(self) -> _Document:
        secret = self._head("v1", "Secret")
        secret["metadata"]["name"] += "-path"
        return secret | {"stringData": {"token": self.token}}

    def _service(self) -> _Document:
        ports = [{"name": "https", "port": 443, "targetPort": "https"}]
        return self._head("v1", "Service") | {"spec": {"selector": self._labels, "ports": ports}}

    def _deployment(self) -> _Document:
        serving = ["--host=0.0.0.0", f"--port={_PORT}", f"--metrics-port={_METRICS_PORT}", f"--lease={self.name}"]
        serving += [f"--tls-cert={_TLS}/tls.crt", f"--tls-key={_TLS}/tls.key", f"--path-token-file={_TOKEN}/token"]
        mounts = {"tls": _TLS, "path": _TOKEN}
        container = {
            "name": "webhook",
            "image": self.image,
            "command": ["admission", "webhook"],
            "args": [*self.arguments, *serving],
            "ports": [{"name": "https", "containerPort": _PORT}, {"name": "metrics", "containerPort": _METRICS_PORT}],
            "readinessProbe": _probe("/readyz") | {"periodSeconds": 2, "failureThreshold": 1},
            "livenessProbe": _probe("/healthz") | {"periodSeconds": 10, "failureThreshold": 6},
            "volumeMounts": [{"name": name, "mountPath": path, "readOnly": True} for name, path in mounts.items()],
            "securityContext": {
                "runAsNonRoot": True,
                "readOnlyRootFilesystem": True,
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        volumes = [{"name": name, "secret": {"secretName": f"{self.name}-{name}"}} for name in mounts]
        pod = {
            "serviceAccountName": self.name,
            "enableServiceLinks": False,  # or the Service's own variables would look like settings
            "containers": [container],
            "volumes": volumes,
        }
        restarts = {"admission/path-digest": hashlib.sha256(f"{self.token}".encode()).hexdigest()}  # on a new token
        spec = {
            "replicas": 1,
            # A new pod is not ready until an old one has let go of the Lease, so no rollout may wait for that.
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "100%", "maxSurge": 1}},
            "selector": {"matchLabels": self._labels},
            "template": {"metadata": {"labels": self._labels, "annotations": restarts}, "spec": pod},
        }
        return self._head("apps/v1", "Deployment") | {"spec": spec}

    @property
    def _labels(self) -> dict[str, str]:
        return {"app.kubernetes.io/name": self.name}

    def _head(self, api_version: str, kind: str, namespaced: bool = True) -> _Document:
        metadata = {"name": self.name} | ({"namespace": self.namespace} if namespaced else {})
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata | {"labels": self._labels}}


def _rules_that_spare_nodes(pipeline: Pipeline, kinds: Sequence[type[Resource]]) -> list[str]:
    writes = [(kind, each) for kind in kinds for each in operations_of(kind) if each not in validated(pipeline, kind)]
    planned = ((stage, kind, each) for kind, each in writes for stage in pipeline.plan(kind.gvk, each))
    return sorted({stage.name for stage, kind, each in planned if spares_nodes(stage.admission, kind, each)})


def _rules(kind: type[Resource], operations: Sequence[Operation]) -> Iterator[_Document]:
    where = {"apiGroups": [kind.gvk.group], "apiVersions": [kind.gvk.version]}
    if verbs := [each.name for each in operations if each is not Operation.UPDATE_STATUS]:
        yield where | {"resources": [plural_of(kind)], "operations": verbs}
    if Operation.UPDATE_STATUS in operations:
        yield where | {"resources": [f"{plural_of(kind)}/status"], "operations": ["UPDATE"]}
    for name, checked_as in subresources_of(kind).items():
        if {*checked_as} & {*operations}:  # in any version, since a CRD may have `scale` in only some
            yield where | {
                "apiVersions": ["*"],
                "resources": [f"{plural_of(kind)}/{name}"],
                "operations": [verb_of(name)],
            }


def _grant(group: str, resource: str, *verbs: str) -> _Document:
    return {"apiGroups": [group], "resources": [resource], "verbs": [*verbs]}


def _probe(path: str) -> _Document:
    return {"httpGet": {"scheme": "HTTPS", "port": "metrics", "path": path}, "timeoutSeconds": 5}
