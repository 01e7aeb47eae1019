"""Valid objects of Kubernetes' own kinds and random edits of them, put to a real kube-apiserver as dry runs."""

import copy
import os
import random
from pathlib import Path

import pytest
import yaml

from admission.kubernetes import Cluster
from api_types._internal import at

pytestmark = pytest.mark.slow

SEED, SCALE = int(os.environ.get("SEED", "0")), int(os.environ.get("SCALE", "1"))
OBJECTS = yaml.safe_load(Path(__file__).with_name("own_objects.yaml").read_text())
NAMESPACE, REMOVED = "own-kinds", object()
OTHER_VALUES = {
    str: ["", "Not Valid", "a.b", "1a", "x" * 64, 1],
    int: [0, -1, 70_000, 1 << 31, "1"],
    float: [0, -1, "1 Gi"],
    bool: [False, "true"],
    list: [[], [None]],
    dict: [{}],
}
# What the server allocates or generates, and what its admission plugins add.
NOT_DEFAULTS = {
    "Pod": "priority preemptionPolicy serviceAccount serviceAccountName tolerations",
    "Service": "clusterIP clusterIPs ipFamilies ipFamilyPolicy ports.0.nodePort ports.1.nodePort",
    "Job": "selector template.metadata.labels",
}


@pytest.fixture(scope="module")
def cluster(kube):
    version = kube.request("GET", "/version").body
    kube.request("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})
    return Cluster([], kubernetes_version=f"{version['major']}.{version['minor']}")


def collection_of(cluster, document):
    kind = cluster.kind(api_version := document["apiVersion"], document["kind"])
    path = f"/{'apis' if kind.gvk.group else 'api'}/{api_version}{f'/namespaces/{NAMESPACE}' * kind.namespaced}"
    return f"{path}/{kind.plural}"


@pytest.fixture(scope="module")
def compare(kube, cluster):
    """Gives what the server and we make of an object, which is None where it is refused."""
    account = {"metadata": {"name": "default"}, "automountServiceAccountToken": False}
    kube.request("POST", f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", account)

    def both(document):
        answer = kube.request("POST", f"{collection_of(cluster, document)}?dryRun=All&fieldValidation=Strict", document)
        review = cluster.review(document)
        theirs = comparable(answer.body) if answer.status == 201 else None
        return theirs, comparable(review.object.to_dict()) if review.allowed else None

    return both


def comparable(document):
    """A null, an empty list and no value are alike here, since the server's storage does not tell them apart."""
    for path in NOT_DEFAULTS.get(document["kind"], "").split():
        *above, key = (int(each) if each.isdigit() else each for each in path.split("."))
        (at(document, ("spec", *above)) or {}).pop(key, None)
    labels = None if document["kind"] == "Job" else document["metadata"].get("labels")
    return without_nulls(document | {"metadata": labels, "status": None})


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each not in (None, [])}
    return [*map(without_nulls, value)] if isinstance(value, list) else value


def edits(value, path=()):
    if path in (("apiVersion",), ("kind",)):
        return
    if path:
        repeated = [[*value, value[0]]] if isinstance(value, list) else []
        yield from ((path, each) for each in (REMOVED, None, *OTHER_VALUES.get(type(value), ()), *repeated))
    for key, each in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from edits(each, (*path, key))


def edited(document, path, value):
    document = copy.deepcopy(document)
    if value is REMOVED:
        del at(document, path[:-1])[path[-1]]
    else:
        at(document, path[:-1])[path[-1]] = value
    return document


@pytest.mark.parametrize("document", OBJECTS, ids=lambda each: f"{each['kind']}-{each['metadata']['name']}")
def test_a_valid_object_gets_the_servers_form_and_defaults(compare, document):
    theirs, ours = compare(document)
    assert theirs is not None
    assert ours == theirs


def test_no_edit_that_the_server_allows_is_refused_and_most_others_are(compare):
    cases = [(document, *edit) for document in OBJECTS for edit in edits(document)]
    caught = []
    for document, path, value in random.Random(SEED).sample(cases, min(400 * SCALE, len(cases))):
        theirs, ours = compare(edited(document, path, value))
        if theirs is None:
            caught.append(ours is None)
        else:
            assert ours == theirs, (document["kind"], path, value)
    assert sum(caught) > 0.8 * len(caught)


POD, CONTAINER = "spec.template.spec", "spec.template.spec.containers.0"
FIELDS = "metadata.uid metadata.labels['a.test/b'] spec.host spec.serviceAccountName status.hostIP status.podIPs"
GOOD_AND_BAD = [
    (
        "CronJob spec.schedule",
        ["*/90 0-23 ? jan,Feb MON-fri", "5/10 1-5/2,7, 31 12 0", "@every 90m", "@midnight"],
        [
            *("60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 * 13 *", "0 0 * * 7", "0 22-2 * * *", "0 0 L * *"),
            *("*/0 * * * *", "0 0 0 * * *", "@reboot"),
        ],
    ),
    ("Job metadata.name", ["a" * 63], ["a" * 64]),
    (
        f"Deployment {CONTAINER}.env.1.valueFrom.fieldRef.fieldPath",
        FIELDS.split(),
        ["metadata.labels", "metadata.labels.app", "metadata.nodeName", "status.podIp"],
    ),
    (f"Deployment {CONTAINER}.envFrom.0.configMapRef.name", ["a.b", "a-"], ["A_b"]),
    (f"Deployment {CONTAINER}.envFrom.1.secretRef.name", ["a.b", "a-"], ["A_b"]),
    (
        f"Deployment {CONTAINER}.resources",
        [{"requests": {"a.test/b": 1}, "limits": {"a.test/b": "1000m"}}, {"requests": {"kubernetes.io/b": 1}}],
        [{"requests": {"a.test/b": 1}}, {"requests": {"a.test/b": 1}, "limits": {"a.test/b": 2}}],
    ),
    (
        f"Deployment {CONTAINER}.securityContext",
        [{"privileged": False, "allowPrivilegeEscalation": False}],
        [{"privileged": True, "allowPrivilegeEscalation": False}],
    ),
    (
        f"Deployment {POD}.initContainers",
        [[{"name": "a", "image": "a", "startupProbe": {"grpc": {"port": 1}}, "restartPolicy": "Always"}]],
        [[{"name": "a", "image": "a", "startupProbe": {"grpc": {"port": 1}}}]],
    ),
    (f"Deployment {POD}.hostAliases", [[{"ip": "010.0.0.1"}, {"ip": "fd00::1"}]], [[{"ip": "a.test"}], [{}]]),
    (f"Deployment {POD}.dnsConfig", [{"nameservers": ["10.0.0.1"]}], [{"nameservers": ["a.test"]}]),
    (f"Deployment {POD}.runtimeClassName", ["a.b"], [""]),
    (
        f"DaemonSet {POD}.tolerations.0",
        [{"key": "a", "effect": "NoExecute", "tolerationSeconds": 0}],
        [{"key": "a", "tolerationSeconds": 0}],
    ),
    (
        "DaemonSet spec.updateStrategy",
        [
            {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": "0%"}},
            {"type": "OnDelete", "rollingUpdate": {"maxSurge": 1}},
        ],
        [{"rollingUpdate": {"maxSurge": 1}}, {"rollingUpdate": {"maxUnavailable": 0}}],
    ),
    ("StatefulSet spec.updateStrategy", [{"type": "OnDelete"}], [{"type": "OnDelete", "rollingUpdate": {}}]),
    (
        "PodTemplate template.spec.volumes.5.projected",
        [{"defaultMode": 0o644, "sources": [{}]}],
        [{"defaultMode": 644}, {"sources": [{"secret": {"name": "a"}, "configMap": {"name": "a"}}]}],
    ),
    ("Service spec.loadBalancerSourceRanges", [[" 10.0.0.1/8 ", "::/0"]], [["10.0.0.1"], ["10.0.0.0/33"]]),
    (
        "Service spec",
        [{"clusterIP": "None", "externalIPs": ["192.0.2.1"], "externalTrafficPolicy": "Local"}],
        [
            {"ports": [{"port": 80}], key: value}
            for key, value in {
                "allocateLoadBalancerNodePorts": False,
                "clusterIP": "none",
                "externalIPs": ["a.test"],
                "externalTrafficPolicy": "Cluster",
                "loadBalancerClass": "a",
                "loadBalancerSourceRanges": ["10.0.0.0/8"],
            }.items()
        ],
    ),
    ("Endpoints subsets.0.addresses.0.ip", ["fd00::1"], ["a.test"]),
    ("Ingress spec.tls.0.hosts", [["*.a.test"]], [[""], ["A.test"]]),
    ("Ingress spec.ingressClassName", ["a.b"], [""]),
    (
        "NetworkPolicy spec.ingress.0.from.0",
        [{"podSelector": {}, "namespaceSelector": {}}],
        [{}, {"podSelector": None}, {"podSelector": {}, "ipBlock": {"cidr": "10.0.0.0/8"}}],
    ),
    ("NetworkPolicy spec.egress.0.to.0.ipBlock.except", [["10.0.0.1/32"]], [["10.0.0.1"]]),
    ("HorizontalPodAutoscaler spec.metrics.0.resource.target", [], [{"type": "Utilization"}]),
    ("PersistentVolumeClaim spec.storageClassName", ["", "a.b"], ["-"]),
    (
        "PersistentVolume spec",
        [],
        [{"accessModes": ["ReadWriteOnce"], "capacity": {"storage": 1}, "local": {"path": "/a"}}],
    ),
    ("ConfigMap data", [{"a": "a" * 1_000_000}], [{"a": "a" * 600_000, "b": "a" * 600_000}]),
]


@pytest.mark.parametrize(("place", "good", "bad"), GOOD_AND_BAD, ids=[each[0] for each in GOOD_AND_BAD])
def test_a_common_mistake_is_refused_by_both_and_its_neighbours_by_neither(compare, place, good, bad):
    kind, path = place.split()
    sample = next(each for each in OBJECTS if each["kind"] == kind)
    steps = tuple(int(each) if each.isdigit() else each for each in path.split("."))
    for value in (*good, *bad):
        verdicts = [each is not None for each in compare(edited(sample, steps, value))]
        assert verdicts == [value in good] * 2, value
