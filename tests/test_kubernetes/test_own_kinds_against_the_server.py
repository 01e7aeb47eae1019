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
