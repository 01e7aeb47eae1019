"""Updates of Kubernetes' own kinds, with the verdicts of a real kube-apiserver."""

import json
import subprocess

import pytest
import yaml

from admission import rules
from admission.kubernetes import Cluster
from api_types._internal import merge_patch
from tests.kube import eventually, program
from tests.test_kubernetes.test_own_kinds_against_the_server import NAMESPACE, OBJECTS, cluster, collection_of
from tests.test_webhook.simulation import Simulation

__all__ = ["cluster"]
pytestmark = pytest.mark.slow

POD = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1", "env": [{"name": "A", "value": "1"}]}]}
VERSION = "{name: %s, served: true, storage: %s, schema: {openAPIV3Schema: {type: object}}}"
SAMPLES = {each["kind"]: each for each in reversed(OBJECTS)} | yaml.safe_load(f"""
Pod: {{apiVersion: v1, spec: {POD}}}
Job: {{apiVersion: batch/v1, spec: {{template: {{spec: {POD}}}}}}}
Service: {{apiVersion: v1, spec: {{ports: [{{port: 80}}]}}}}
Event:
  apiVersion: events.k8s.io/v1
  <<: {{type: Normal, action: a, reason: b, reportingController: a.test/c, reportingInstance: d}}
  eventTime: "2024-01-01T00:00:00.000000Z"
  regarding: {{namespace: {NAMESPACE}}}
CSIStorageCapacity: {{apiVersion: storage.k8s.io/v1, storageClassName: a}}
VolumeAttributesClass: {{apiVersion: storage.k8s.io/v1, driverName: a.test, parameters: {{a: b}}}}
VolumeAttachment:
  apiVersion: storage.k8s.io/v1
  spec: {{attacher: a, nodeName: a, source: {{persistentVolumeName: a}}}}
ResourceClaim: {{apiVersion: resource.k8s.io/v1, spec: {{}}}}
ResourceClaimTemplate: {{apiVersion: resource.k8s.io/v1, spec: {{spec: {{}}}}}}
CustomResourceDefinition:
  apiVersion: apiextensions.k8s.io/v1
  spec: {{scope: Namespaced, names: {{kind: Disk, plural: disks}}, versions: [{VERSION % ("v1", "true")}]}}
""")


def in_spec(text):
    return f"{{spec: {{{text}}}}}"


def container(text, pod="%s"):
    return in_spec(pod % f"containers: [{{name: a, env: [{{name: A, value: '1'}}], {text}}}]")


def claims(*sizes, more=""):
    claim = "{metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}, %s}}"
    listed = (claim % (name, size, more) for name, size in zip(("data", "more"), sizes, strict=False))
    return in_spec(f"volumeClaimTemplates: [{', '.join(listed)}]")


def versions(*storage):
    return in_spec(f"versions: [{', '.join(VERSION % each for each in storage)}]")


NARROWER = in_spec("selector: {matchExpressions: [{key: app, operator: Exists}]}")
IN_TEMPLATE, CLAIM, SIZE = "template: {spec: {%s}}", "spec.volumeClaimTemplates[0].spec", "resources.requests.storage"
BALANCED, DEVICE = "type: LoadBalancer, loadBalancerClass: a", "{name: a, exactly: {deviceClassName: a}}"
INDEXED = "completionMode: Indexed, completions: %d, parallelism: %d"
SCOPES, LOCAL = ["Terminating", "NotBestEffort"], "type: LoadBalancer, externalTrafficPolicy: Local"
UPDATES = [
    *((kind, "{}", NARROWER, "spec.selector") for kind in ("Deployment", "DaemonSet", "ReplicaSet", "StatefulSet")),
    *((kind, "{}", "roleRef: {name: other}", "roleRef") for kind in ("RoleBinding", "ClusterRoleBinding")),
    ("RoleBinding", "{}", "roleRef: {apiGroup: rbac.authorization.k8s.io}", ""),
    ("Deployment", "{}", in_spec("replicas: 3"), ""),
    ("StatefulSet", "{}", in_spec("serviceName: other"), "spec.serviceName"),
    ("StatefulSet", in_spec("serviceName: null"), in_spec("serviceName: db"), "spec.serviceName"),
    ("StatefulSet", "{}", in_spec("podManagementPolicy: null"), "spec.podManagementPolicy"),
    ("StatefulSet", "{}", in_spec("replicas: 2, revisionHistoryLimit: 1, minReadySeconds: 1"), ""),
    ("StatefulSet", "{}", claims("2G"), f"{CLAIM}.{SIZE}"),
    ("StatefulSet", claims("1Gi"), claims(1 << 30, more="volumeMode: Filesystem"), ""),
    ("StatefulSet", "{}", claims("1G", more="storageClassName: fast"), f"{CLAIM}.storageClassName"),
    ("StatefulSet", "{}", claims("1G", "1G"), "spec.volumeClaimTemplates"),
    ("Job", "{}", container("image: 'a:2'", IN_TEMPLATE), "spec.template.spec.containers[0].image"),
    ("Job", "{}", container("image: 'a:1', args: [b]", IN_TEMPLATE), "spec.template.spec.containers[0].args"),
    ("Job", "{}", container("image: 'a:1', resources: {}, args: [], imagePullPolicy: IfNotPresent", IN_TEMPLATE), ""),
    ("Job", "{}", in_spec("template: {metadata: {labels: {a: b}}}"), "spec.template.metadata.labels.a"),
    ("Job", "{}", in_spec("completions: 2"), "spec.completions"),
    ("Job", "{}", in_spec("parallelism: 2, backoffLimit: 1, activeDeadlineSeconds: 9, suspend: true"), ""),
    ("Job", "{}", in_spec("ttlSecondsAfterFinished: 9, podReplacementPolicy: Failed"), ""),
    ("Job", in_spec(INDEXED % (2, 2)), in_spec(INDEXED % (3, 3)), ""),
    ("Job", in_spec("suspend: true"), in_spec(IN_TEMPLATE % "nodeSelector: {a: b}"), ""),
    ("Pod", "{}", container("image: 'a:latest'"), ""),
    ("Pod", "{}", container("image: 'a:1', command: [b]"), "spec.containers[0].command"),
    ("Pod", "{}", in_spec("activeDeadlineSeconds: 9, serviceAccountName: default"), ""),
    ("Pod", "{}", in_spec("nodeSelector: {a: b}"), "spec.nodeSelector.a"),
    ("Pod", in_spec("schedulingGates: [{name: a}]"), in_spec("schedulingGates: null, nodeSelector: {a: b}"), ""),
    ("PersistentVolumeClaim", "{}", in_spec("accessModes: [ReadOnlyMany]"), "spec.accessModes"),
    ("PersistentVolumeClaim", "{}", in_spec("storageClassName: fast"), "spec.storageClassName"),
    ("PersistentVolumeClaim", in_spec("storageClassName: null"), in_spec("storageClassName: fast"), ""),
    ("PersistentVolumeClaim", "{}", in_spec("volumeMode: Block"), "spec.volumeMode"),
    ("PersistentVolumeClaim", "{}", in_spec("volumeName: a"), ""),
    ("PersistentVolumeClaim", in_spec("volumeName: a"), in_spec("volumeName: b"), "spec.volumeName"),
    ("PersistentVolumeClaim", "{}", in_spec("resources: {requests: {storage: 1Mi}}"), f"spec.{SIZE}"),
    ("PersistentVolume", "{}", in_spec("nfs: {server: other}"), "spec.nfs.server"),
    ("PersistentVolume", "{}", in_spec("capacity: {storage: 1Gi}, mountOptions: [ro], storageClassName: a"), ""),
    ("PersistentVolume", "{}", in_spec("accessModes: [ReadOnlyMany], persistentVolumeReclaimPolicy: Delete"), ""),
    ("Service", in_spec("clusterIP: 10.0.0.8"), in_spec("clusterIP: 10.0.0.9"), "spec.clusterIP"),
    ("Service", "{}", in_spec("clusterIP: None"), "spec.clusterIP"),
    ("Service", in_spec("clusterIP: None"), in_spec("clusterIP: null"), ""),
    ("Service", in_spec("type: ExternalName, externalName: a"), in_spec("type: ClusterIP, clusterIP: None"), ""),
    ("Service", "{}", in_spec(BALANCED), ""),
    ("Service", in_spec(BALANCED), in_spec("loadBalancerClass: b"), "spec.loadBalancerClass"),
    (
        "Service",
        in_spec(f"{LOCAL}, healthCheckNodePort: 30001"),
        in_spec("healthCheckNodePort: 30002"),
        "spec.healthCheckNodePort",
    ),
    ("CustomResourceDefinition", "{}", in_spec("scope: Cluster"), "spec.scope"),
    ("CustomResourceDefinition", "{}", in_spec("names: {kind: Drive}"), "spec.names.kind"),
    ("CustomResourceDefinition", "{}", versions(("v2", "true")), "spec.versions"),
    ("CustomResourceDefinition", "{}", versions(("v1", "false"), ("v2", "true")), ""),
    ("IngressClass", "{}", in_spec("controller: example.com/other"), "spec.controller"),
    ("PriorityClass", "{}", "value: 1", "value"),
    ("PriorityClass", "{}", "preemptionPolicy: Never", "preemptionPolicy"),
    ("StorageClass", "{}", "provisioner: example.com/other", "provisioner"),
    ("StorageClass", "{}", "reclaimPolicy: Retain", "reclaimPolicy"),
    ("StorageClass", "{}", "volumeBindingMode: WaitForFirstConsumer", "volumeBindingMode"),
    ("StorageClass", "{}", "parameters: {a: b}", "parameters"),
    ("StorageClass", "{}", "{allowVolumeExpansion: true, mountOptions: [ro]}", ""),
    ("VolumeAttributesClass", "{}", "{driverName: b.test, parameters: {a: c}}", "driverName parameters"),
    ("VolumeAttachment", "{}", in_spec("nodeName: b"), "spec.nodeName"),
    ("CSIDriver", "{}", in_spec("attachRequired: false"), "spec.attachRequired"),
    ("CSIDriver", "{}", in_spec("volumeLifecycleModes: [Ephemeral]"), "spec.volumeLifecycleModes"),
    ("CSIDriver", "{}", in_spec("podInfoOnMount: true, fsGroupPolicy: File"), ""),
    ("CSIStorageCapacity", "{}", "storageClassName: b", "storageClassName"),
    ("ResourceClaim", "{}", in_spec(f"devices: {{requests: [{DEVICE}]}}"), "spec.devices.requests"),
    ("ResourceQuota", "{}", in_spec("scopes: [Terminating]"), "spec.scopes"),
    ("ResourceQuota", in_spec(f"scopes: {SCOPES}"), in_spec(f"scopes: {SCOPES[::-1]}"), ""),
    ("RuntimeClass", "{}", "handler: other", "handler"),
    ("EndpointSlice", "{}", "{addressType: IPv6, endpoints: []}", "addressType"),
    ("Secret", "{}", "type: example.com/other", "type"),
    ("Secret", "immutable: true", "stringData: {password: other}", "data"),
    ("ConfigMap", "{}", "{data: {a.txt: b}, immutable: true}", ""),
    ("ConfigMap", "immutable: true", "{binaryData: null, immutable: false}", "binaryData immutable"),
]


@pytest.fixture(scope="module")
def create(kube, cluster):
    """Applies a sample under a new name. Gives it, its path, and a function that applies a manifest."""
    kube.request("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", {"metadata": {"name": "default"}})
    command = [program("kubectl"), f"--kubeconfig={kube.kubeconfig()}", f"--cache-dir={kube.folder}/cache"]
    numbers = iter(range(1000))

    def apply(document):
        arguments = ["apply", "--validate=false", "--openapi-patch=false", "-f", "-"]
        return subprocess.run([*command, *arguments], input=json.dumps(document), capture_output=True, text=True)

    def created(kind, start):
        document = merge_patch(SAMPLES[kind], yaml.safe_load(start)) | {"kind": kind}
        name = f"updated-{next(numbers)}"
        if is_crd := kind == "CustomResourceDefinition":
            document, name = merge_patch(document, {"spec": {"group": f"{name}.test"}}), f"disks.{name}.test"
        document["metadata"] = {"name": name, "namespace": NAMESPACE}
        assert (done := apply(document)).returncode == 0, done.stderr
        path = f"{collection_of(cluster, document)}/{name}"
        eventually(lambda: not is_crd or "InitialNamesAccepted" in str(kube.request("GET", path).body), "no CRD")
        return document, path, apply

    return created


@pytest.mark.parametrize(("kind", "start", "change", "fields"), UPDATES, ids=lambda each: each[:24])
def test_an_update_gets_the_verdict_of_kubectl_apply(kube, cluster, create, kind, start, change, fields):
    old, path, apply = create(kind, start)
    new, stored = merge_patch(old, yaml.safe_load(change)), kube.request("GET", path).body
    done = apply(new)
    assert bool(done.returncode) == bool(fields), done.stderr
    assert cluster.review(new).allowed
    for before in (old, stored):
        denials = cluster.review(new, before).denials
        assert [(each.code, each.field) for each in denials] == [("immutable", each) for each in fields.split()]
    assert cluster.review(old, stored).allowed


def test_a_claim_can_grow_and_an_expansion_that_failed_can_be_reduced(kube, cluster, create):
    kube.request(
        "POST", "/apis/storage.k8s.io/v1/storageclasses", SAMPLES["StorageClass"] | {"allowVolumeExpansion": True}
    )
    manifest, path, apply = create("PersistentVolumeClaim", in_spec("storageClassName: fast, volumeName: a"))
    status = {"phase": "Bound", "capacity": {"storage": "512Mi"}}
    assert kube.request("PUT", f"{path}/status", kube.request("GET", path).body | {"status": status}).status == 200
    for size, is_allowed in (("9Gi", True), ("2Gi", True), ("512Mi", False)):
        new = merge_patch(manifest, {"spec": {"resources": {"requests": {"storage": size}}}})
        assert cluster.review(new, kube.request("GET", path).body).allowed == is_allowed
        assert (apply(new).returncode == 0) == is_allowed


@pytest.mark.parametrize(
    ("kind", "start", "defaults", "is_possible"),
    [
        ("Pod", "{}", in_spec("securityContext: {runAsNonRoot: true}"), False),
        ("Job", "{}", in_spec(IN_TEMPLATE % "priorityClassName: a"), False),
        ("CronJob", "{}", in_spec("timeZone: Etc/UTC"), True),
        ("ReplicaSet", "{}", NARROWER, False),
        ("StatefulSet", container("image: a", f"volumeClaimTemplates: null, {IN_TEMPLATE}"), claims("1G"), False),
        ("Service", in_spec("type: LoadBalancer"), in_spec("loadBalancerClass: a"), False),
        ("PersistentVolume", "{}", in_spec("nfs: {readOnly: true}"), False),
        ("PersistentVolumeClaim", "{}", in_spec("selector: {matchLabels: {a: b}}"), False),
        ("ResourceQuota", in_spec("scopes: null"), in_spec("scopes: [Terminating]"), False),
        ("ResourceClaimTemplate", "{}", in_spec("metadata: {labels: {a: b}}"), False),
        ("StorageClass", "{}", "parameters: {a: b}", False),
        ("StorageClass", "{}", "allowVolumeExpansion: true", True),
        ("VolumeAttributesClass", "{}", "parameters: {c: d}", False),
        ("CSIStorageCapacity", "{}", "nodeTopology: {matchLabels: {a: b}}", False),
        ("CSIDriver", "{}", in_spec("tokenRequests: [{audience: a}]"), True),
        ("Event", "{}", "note: a", False),
        ("ConfigMap", "immutable: true", "data: {c: d}", False),
        ("Secret", "immutable: true", "data: {c: ZA==}", False),
        ("Secret", "{}", "immutable: true", True),
    ],
)
def test_the_webhook_gives_an_older_object_only_defaults_that_the_server_takes(
    kube, cluster, create, kind, start, defaults, is_possible
):
    manifest, path, _ = create(kind, start)
    stored, defaults = kube.request("GET", path).body, yaml.safe_load(defaults)
    filled, cls = merge_patch(stored, defaults), cluster.kind(manifest["apiVersion"], kind)
    assert kube.request("PUT", f"{path}?dryRun=All", filled).status == (200 if is_possible else 422)
    _, mutated = Simulation([cls], [rules.Defaults(cls, defaults)]).mutate(stored, stored)
    assert mutated == (filled if is_possible else stored)


@pytest.mark.parametrize(
    ("subresource", "change"),
    [
        ("ephemeralcontainers", {"ephemeralContainers": [{"name": "debug", "image": "b"}]}),
        ("resize", {"containers": [{"name": "a", "image": "a", "resources": {"limits": {"cpu": "2"}}}]}),
    ],
)
def test_a_pod_may_change_by_a_subresource(subresource, change):
    containers = [{"name": "a", "image": "a", "resources": {"limits": {"cpu": "1"}}}]
    old = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": containers}}
    assert Cluster([]).review(merge_patch(old, {"spec": change}), old, subresource=subresource).denials == ()
