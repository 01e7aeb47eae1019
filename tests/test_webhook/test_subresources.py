"""A write through a subresource meets the rules of its object."""

import base64
import json

import pytest

from admission import Operation, rules
from admission.kubernetes._webhook._question import Question
from tests.test_webhook.simulation import Sent, Simulation, document, review_of
from tests.test_webhook.test_jams import OWN, POD, WORKLOAD

Deployment, Pod = OWN.kind("apps/v1", "Deployment"), OWN.kind("v1", "Pod")


def deployment(name, replicas):
    return document(Deployment, name, replicas=replicas, **WORKLOAD)


def scaling(cluster, name, replicas):
    metadata = cluster.objects["Deployment", "team", name]["metadata"]
    old = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": {"replicas": 1}}
    new = old | {"spec": {"replicas": replicas} if replicas else {}}
    resource = {"group": "apps", "version": "v1", "resource": "deployments"}
    return Question(review_of(old, new, resource=resource, subResource="scale", namespace="team"))


def code_of(answer):
    return Sent(None, None, answer).code


def test_a_scale_is_held_as_an_update_is():
    cluster = Simulation([Deployment], [rules.Sum(Deployment, "spec.replicas", 5)])
    cluster.store(deployment("a", 1), deployment("b", 1))
    asked = [("a", 5), ("a", 4), ("b", 4), ("b", 0)]
    assert [code_of(cluster.answers.validate(scaling(cluster, *each))) for each in asked] == [403, 200, 429, 200]


def test_a_scale_that_the_object_has_overtaken_leaves_no_hold():
    cluster = Simulation([Deployment], [rules.Sum(Deployment, "spec.replicas", 5)])
    cluster.store(deployment("a", 1))
    late = scaling(cluster, "a", 4)
    cluster.store(deployment("a", 2))
    assert code_of(cluster.answers.validate(late)) == 200
    assert not cluster.ledger.holds()


@pytest.mark.parametrize(
    ("replicas", "patch"), [(9, [{"op": "add", "path": "/spec", "value": {"replicas": 5}}]), (0, [])]
)
def test_of_a_mutation_a_scale_takes_only_the_replicas(replicas, patch):
    @rules.mutator(Deployment)
    def capped(request):
        spec = {"replicas": min(request.object.spec.replicas, 5)}
        return request.object.patch({"metadata": {"labels": {"a": "b"}}, "spec": spec})

    (cluster := Simulation([Deployment], [capped])).store(deployment("a", 1))
    answer = cluster.answers.mutate(scaling(cluster, "a", replicas))
    assert answer["allowed"]
    assert json.loads(base64.b64decode(answer.get("patch", "")) or "[]") == patch


def test_an_eviction_is_held_until_its_pod_is_being_deleted_whatever_else_changes():
    (cluster := Simulation([Pod], [rules.Quota(Pod, 1, operations=[Operation.CREATE])])).store(
        pod := document(Pod, "a", metadata={"finalizers": ["a.io/b"]}, **POD)
    )

    def evict(name, **fields):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}} | fields
        return cluster.ask(None, eviction, resource={"resource": "pods"}, subResource="eviction", namespace="team").code

    assert evict("other") == 404
    assert evict("a", deleteOptions={"dryRun": ["All"]}) == 200
    assert not cluster.ledger.holds()
    assert evict("a") == 200
    cluster.store(pod | {"status": {"phase": "Running"}})
    assert cluster.ledger.holds()
    cluster.commit(Sent(cluster.objects["Pod", "team", "a"], None, None))
    cluster.deliver_all()
    assert not cluster.ledger.holds()
