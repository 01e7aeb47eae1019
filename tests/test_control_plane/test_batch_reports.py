"""What a batch tells its caller and its observers, and what a pipeline that one of its rules runs can see."""

import contextlib

import pytest

from admission import ControlPlane, Mode, Pipeline, Request, Rollout, pipeline_for, rules
from fault import Conflict, Internal
from tests.objects import make, without_rules
from tests.test_control_plane.stores import SmallStore
from tests.test_core.kinds import KINDS, Broker, Queue, checking, codes, queue, short_queues


class NoBrokers(SmallStore):
    def list(self, kind, namespace):
        if kind is Broker:
            raise OSError("disk on fire")
        return super().list(kind, namespace)


class FullAtB(SmallStore):
    def put(self, obj):
        if obj.metadata.name == "b":
            raise OSError("disk full")
        super().put(obj)


def read_brokers_for_b(request):
    if request.name == "b":
        with contextlib.suppress(Internal):
            request.store.list(Broker, request.namespace)


@pytest.mark.parametrize("mode", [Mode.ENFORCE, Mode.WARN])
@pytest.mark.parametrize(
    ("rule", "unchecked"),
    [
        (rules.mutator(Queue, name="read")(lambda request: read_brokers_for_b(request) or request.object), "abc"),
        (rules.validator(Queue, name="read")(read_brokers_for_b), "bc"),
    ],
    ids=["mutator", "validator"],
)
def test_a_read_that_fails_in_a_batch_refuses_every_member_that_is_not_yet_validated(rule, unchecked, mode):
    store, reviews = NoBrokers(), []
    plane = ControlPlane(
        store, pipeline_for(KINDS, [rule], rollouts={"read": Rollout(mode)}, observers=[reviews.append])
    )
    with pytest.raises(Internal) as caught:
        plane.apply(map(queue, "abc"))
    assert set(codes(caught.value.leaves())) == {"store-failed"}
    assert [leaf.resource for leaf in caught.value.leaves()] == [f"Queue team/{name}" for name in unchecked]
    assert [review.request.name for review in reviews if not review.allowed] == [*unchecked]
    assert plane.list(Queue) == []


def test_a_put_that_fails_in_a_batch_stores_no_member():
    plane = ControlPlane(FullAtB(), without_rules(KINDS))
    with pytest.raises(Internal) as caught:
        plane.apply(map(queue, "abc"))
    assert caught.value.code == "store-failed"
    assert plane.list(Queue) == []


def test_a_warning_names_its_object_only_in_a_batch(store):
    plane = ControlPlane(store, pipeline_for(KINDS, [short_queues], rollouts={"short-queues": Rollout(Mode.WARN)}))
    batch, single = [], []
    plane.apply([queue("a", maxLength=9000), queue("b"), queue("c", maxLength=9000)], on_warning=batch.append)
    plane.create(queue("d", maxLength=9000), on_warning=single.append)
    assert [warning.resource for warning in batch] == ["Queue team/a", "Queue team/c"]
    assert [warning.resource for warning in single] == [None]


@pytest.mark.parametrize(
    "inner_request",
    [lambda request: request, lambda request: Request.create(request.object, store=request.store)],
    ids=["the same request", "a new request"],
)
def test_a_pipeline_that_a_rule_runs_sees_the_other_changes_of_the_batch(store, inner_request):
    inner, found = Pipeline(rules.integrity(KINDS)), {}

    def delegate(request):
        found[request.name] = codes(inner.review(inner_request(request)).denials)

    off = {each.name: Rollout(Mode.OFF) for each in inner.stages}
    plane = ControlPlane(store, pipeline_for(KINDS, [checking(delegate)], rollouts=off))
    _, gone = plane.apply([make(Broker, "kept"), make(Broker, "gone")])
    plane.apply([*(queue(name, broker=name) for name in ("kept", "gone", "new")), make(Broker, "new")], [gone])
    assert found == {"kept": [], "gone": ["reference-not-found"], "new": []}


@pytest.mark.parametrize(
    ("before", "batch", "blamed"),
    [
        ("", "cba", {"b": "c", "a": "c"}),
        ("yz", "ab", {"a": "y", "b": "y"}),
        ("xyz", "ax", {"a": "x", "x": "y"}),
        ("xyz", "zyx", {"z": "x", "y": "x", "x": "y"}),
    ],
)
def test_each_holder_that_a_batch_refuses_is_told_of_the_first_other_holder(store, before, batch, blamed):
    ControlPlane(store, without_rules(KINDS)).apply(queue(name, aliases=["same"]) for name in before)
    plane = ControlPlane(store, pipeline_for(KINDS, [rules.Unique(Queue, "spec.aliases[]")]))
    with pytest.raises(Conflict) as caught:
        plane.apply(queue(name, aliases=["same"]) for name in batch)
    assert [leaf.resource for leaf in caught.value.leaves()] == [f"Queue team/{name}" for name in blamed]
    for leaf, other in zip(caught.value.leaves(), blamed.values(), strict=True):
        assert f"team/{other}" in leaf.message
