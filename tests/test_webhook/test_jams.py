"""What the webhook lets pass so that a cluster keeps working, and where that ends."""

import pytest

import fault
from admission import Operation, rules
from admission.kubernetes import Cluster
from admission.kubernetes._webhook._question import Question
from tests.test_webhook.plugin import Broker, Topic
from tests.test_webhook.simulation import Simulation, document, review_of
from tests.test_webhook.test_holds import queue, with_broker

OWN = Cluster([])
POD = {"containers": [{"name": "a", "image": "a:1"}]}
SAFE = {"securityContext": {"runAsNonRoot": True}}
WORKLOAD = {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": POD}}


def custom(**keywords):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}, "tier": {"type": "string"}}, **keywords}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    names = {"kind": "Disk", "plural": "disks"}
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    spec = {"group": "a.test", "scope": "Namespaced", "names": names, "versions": [version]}
    return Cluster([head | {"metadata": {"name": "disks.a.test"}, "spec": spec}]).kinds[0]


@pytest.mark.parametrize(
    ("stored", "change", "code"),
    [
        ({"broker": "gone"}, {"size": 2}, 200),
        ({"listener": "gone"}, {"size": 2}, 200),
        ({"deadLetter": "a"}, {"size": 2}, 200),
        ({"broker": "gone"}, {"broker": "other"}, 422),
        ({"broker": "gone"}, {"deadLetter": "gone"}, 422),
        ({"listener": "x"}, {"listener": "y"}, 422),
    ],
)
def test_an_update_answers_only_for_the_references_that_it_changes(stored, change, code):
    (cluster := with_broker()).store(queue("a", **stored))
    assert cluster.put(queue("a", **stored | change)).code == code


@pytest.mark.parametrize("spec", [{"broker": "new"}, {"listener": "new"}])
def test_on_a_dry_run_a_missing_target_is_a_warning(spec):
    cluster = with_broker()
    dry = cluster.put(queue("a", **spec), dryRun=True)
    assert dry.code == 200
    assert cluster.put(queue("a", **spec)).message.partition(": ")[2].split(";")[0] in dry.answer["warnings"][0]


def test_a_dry_run_is_still_refused_for_a_cycle():
    assert with_broker().put(queue("a", deadLetter="a"), dryRun=True).code == 422


@pytest.mark.parametrize(
    ("kind", "spec", "defaults", "is_filled"),
    [
        (OWN.kind("v1", "Pod"), POD, SAFE, False),
        (OWN.kind("batch/v1", "Job"), WORKLOAD, {"template": {"spec": SAFE}}, False),
        (OWN.kind("apps/v1", "Deployment"), WORKLOAD, {"template": {"spec": SAFE}}, True),
        (custom(**{"x-kubernetes-validations": [{"rule": "self == oldSelf"}]}), {"size": 1}, {"tier": "a"}, False),
        (custom(), {"size": 1}, {"tier": "a"}, True),
    ],
)
def test_defaults_leave_an_older_objects_immutable_spec_alone(kind, spec, defaults, is_filled):
    cluster = Simulation([kind], [rules.Defaults(kind, {"metadata": {"labels": {"c": "d"}}, "spec": defaults})])
    older = document(kind, "a", **spec)
    _, created = cluster.mutate(older)
    _, updated = cluster.mutate(older, older)
    assert created["spec"] != spec
    assert updated["spec"] == (created["spec"] if is_filled else spec)
    assert updated["metadata"]["labels"] == {"c": "d"}
    assert cluster.mutate(older, created)[1] == created, "a replace must not lose them"


def test_a_kind_that_is_not_served_stops_only_the_writes_that_need_it():
    (cluster := with_broker()).store(queue("a"))
    assert cluster.put(document(Topic, "pending")).code == 200
    cluster.ledger[Topic].is_current, cluster.ledger[Topic].refusal = False, "the API server answered 404"
    assert cluster.put(queue("a", size=2)).code == 200
    assert cluster.put(document(Broker, "other")).code == 200
    for needs_it in (queue("b"), document(Topic, "t")):
        assert (refused := cluster.put(needs_it)).code == 503
        assert "cannot list the topics" in refused.message
    cluster.relist("Topic")
    assert cluster.put(queue("b")).code == 200


@pytest.mark.parametrize(
    ("old", "sent", "subresource", "allowed"),
    [
        (None, queue("a") | {"status": {"depth": "x"}}, "", True),
        (queue("a"), queue("a") | {"status": {"depth": "x"}}, "", True),
        (queue("a"), queue("a", size="x") | {"status": {"depth": 1}}, "status", True),
        (queue("a"), queue("a") | {"status": {"depth": "x"}}, "status", False),
        (queue("a"), queue("a", size="x"), "", False),
    ],
)
def test_before_the_mutators_only_what_the_server_will_keep_must_fit(old, sent, subresource, allowed):
    question = Question(review_of(old, sent, subResource=subresource))
    assert Simulation().answers.mutate(question)["allowed"] is allowed


def test_no_validator_keeps_a_namespace_from_being_finalized():
    @rules.validator(kind := OWN.kind("v1", "Namespace"), operations=[Operation.UPDATE])
    def never(request):
        yield fault.Invalid("is refused")

    cluster = Simulation([kind], [never])
    old = document(kind, "a", None, {"deletionTimestamp": "2030-01-01T00:00:00Z"}, finalizers=["kubernetes"])
    labelled = old | {"metadata": old["metadata"] | {"labels": {"a": "b"}}}
    assert cluster.ask(old, old | {"spec": {}}, subResource="finalize").code == 200
    assert cluster.ask(old, labelled, subResource="finalize").code == 422
