import contextlib
from types import SimpleNamespace

import pytest

from admission import Mode, Pipeline, Request, Rollout
from admission.testing import stored
from fault import Internal, NotFound, Unavailable
from tests.objects import ListOnly, make
from tests.test_core.kinds import BrokenStore, Broker, Counting, Queue, Region, checking, codes, queue, reads_brokers

OBJECTS = (queue("a", broker="x"), queue("b", maxLength=1), queue("c", namespace="far", broker="x"), make(Region, "eu"))
READS = {
    "get": lambda store, namespace: store.get(Queue, namespace, "a"),
    "list": lambda store, namespace: store.list(Queue, namespace),
    "count": lambda store, namespace: store.count(Queue, namespace),
    "referrers": lambda store, namespace: list(store.referrers(Queue, namespace, "spec.broker", "x")),
}


@pytest.mark.parametrize("reader", [ListOnly, stored])
def test_any_store_offers_all_four_reads(reader):
    store, (a, b, _, eu) = Request.create(queue(), store=reader(*OBJECTS)).store, OBJECTS
    assert [read(store, "team") for read in READS.values()] == [a, [a, b], 2, [a]]
    assert list(store.referrers(Queue, "team", "spec.maxLength", 1)) == [b]
    assert store.get(Queue, "team", "c") is None
    assert store.get(Region, None, "eu") == store.get(Region, "team", "eu") == eu


@pytest.mark.parametrize(
    ("reader", "calls"), [(ListOnly, {"list": 1}), (stored, {"get": 1, "list": 1, "count": 1, "referrers": 1})]
)
def test_gaps_are_filled_from_one_list_a_kind(reader, calls):
    def read_all(request):
        for read in READS.values():
            read(request.store, "team")

    store = Counting(reader(*OBJECTS))
    Pipeline([checking(read_all, "one"), checking(read_all, "two")]).admit(Request.create(queue(), store=store))
    assert store.calls == calls


@pytest.mark.parametrize("reader", [ListOnly, stored])
@pytest.mark.parametrize(("broker", "names"), [("x", ["a"]), ("unused", [])])
def test_referrers_are_true_only_if_there_are_some_and_asking_loses_none(reader, broker, names):
    found = Request.create(queue(), store=reader(*OBJECTS)).store.referrers(Queue, "team", "spec.broker", broker)
    assert bool(found) == bool(found) == bool(names)
    assert [each.metadata.name for each in found] == names
    assert bool(found) == bool(names)


def test_a_request_that_is_run_again_sees_the_store_as_it_is_then():
    store, seen = ListOnly(), []
    pipeline = Pipeline([checking(lambda request: seen.append(request.store.count(Queue, "team")))])
    pipeline.admit(request := Request.create(queue(), store=store))
    store.objects = OBJECTS
    pipeline.admit(request)
    assert seen == [0, 2]


@pytest.mark.parametrize("namespace", ["far", None])
@pytest.mark.parametrize("read", READS)
def test_a_namespaced_write_may_not_read_another_namespace(read, namespace):
    rule = checking(lambda request: READS[read](request.store, namespace))
    [fault] = Pipeline([rule]).review(Request.create(queue(), store=stored(*OBJECTS))).denials
    assert (type(fault), fault.code) == (Internal, "cross-namespace-read")


def test_a_cluster_scoped_write_reads_every_namespace():
    store = Request.create(make(Region, "us"), store=ListOnly(*OBJECTS)).store
    assert (store.count(Queue, None), store.count(Queue, "far")) == (3, 1)


def test_a_request_over_another_requests_store_has_its_own_namespace():
    outer = Request.create(make(Region, "us"), store=ListOnly(*OBJECTS))
    inner = Request.create(queue(), store=outer.store)
    assert (inner.namespace, inner.store.count(Queue, "team")) == ("team", 2)


@pytest.mark.parametrize("mode", [Mode.ENFORCE, Mode.WARN, Mode.AUDIT])
@pytest.mark.parametrize("swallowed", [(), Exception])
@pytest.mark.parametrize("error", [OSError("hunter2"), NotFound("hunter2")])
def test_a_failing_store_refuses_the_write_whatever_the_rule_makes_of_it(mode, swallowed, error):
    def validate(request):
        with contextlib.suppress(swallowed):
            request.store.get(Broker, "team", "main")

    pipeline = Pipeline([checking(validate), reads_brokers], rollouts={"check": Rollout(mode)})
    [fault] = pipeline.review(Request.create(queue(), store=BrokenStore(error))).denials
    assert (type(fault), fault.code, fault.admission, fault.__cause__) == (Internal, "store-failed", "check", error)
    assert "hunter2" not in str(fault)


def half_a_list(*arguments):
    yield OBJECTS[0]
    raise OSError


@pytest.mark.parametrize(
    ("read", "method"),
    [
        ("list", half_a_list),
        ("referrers", half_a_list),
        ("list", lambda *arguments: None),
        ("list", lambda *arguments: [{"kind": "Queue"}]),
        ("get", lambda *arguments: {"kind": "Queue"}),
        ("count", lambda *arguments: None),
    ],
)
def test_half_an_answer_or_nonsense_is_a_store_failure(read, method):
    rule = checking(lambda request: READS[read](request.store, "team") and None)
    request = Request.create(queue(), store=SimpleNamespace(**{read: method}))
    assert codes(Pipeline([rule], rollouts={"check": Rollout(Mode.WARN)}).review(request).denials) == ["store-failed"]


def test_a_store_may_say_that_it_is_unavailable():
    with pytest.raises(Unavailable):
        Pipeline([reads_brokers]).admit(Request.create(queue(), store=BrokenStore(Unavailable("busy"))))


def test_no_store_is_not_an_empty_store():
    with pytest.raises(Internal, match="store="):
        Pipeline([reads_brokers]).admit(Request.create(queue()))
