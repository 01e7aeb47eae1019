from collections.abc import Mapping

import attrs
import pytest

from admission import ControlPlane, Mode, Pipeline, Request, Rollout, rules
from admission.stores import open_store
from admission.testing import stored
from api_types import Reference, Resource
from fault import Conflict, Invalid
from tests.objects import ListOnly, make
from tests.test_core import kinds
from tests.test_core.kinds import Broker, Counting, Queue, Region, codes, queue


@attrs.frozen
class Sink:
    type: str
    name: str
    partition: str | None = None


@attrs.frozen
class TopicSpec:
    partitions: tuple[str, ...] = ()
    feed: str | None = None


@attrs.frozen(kw_only=True)
class Topic(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.feed", to="Feed", acyclic=True),)
    spec: TopicSpec


@attrs.frozen
class FeedSpec:
    owner: str | None = None
    sinks: tuple[Sink, ...] = ()
    watches: Mapping[str, str] = attrs.field(factory=dict)
    after: str | None = None
    hint: str | None = None


@attrs.frozen(kw_only=True)
class Feed(Resource):
    api_version = "example.com/v1"
    references = (
        Reference("spec.owner", to=Broker, by_uid=True),
        Reference("spec.sinks[].name", to=Queue, when={"type": "queue"}),
        Reference(
            "spec.sinks[].name", to=Topic, when={"type": "topic"}, acyclic=True, item=("partition", "spec.partitions[]")
        ),
        Reference("spec.watches[]", to=Queue, unless_contains="*"),
        Reference("spec.after", to="Feed", acyclic=True, may_dangle=True),
        Reference("spec.hint", to=Queue, protects=False),
    )
    spec: FeedSpec


KINDS = (*kinds.KINDS, Topic, Feed)
PIPELINE = Pipeline(rules.integrity(KINDS))
BROKER, JOBS = make(Broker, "main", metadata={"uid": "u1"}), queue()
TOPIC = make(Topic, "news", partitions=["p", "q"])


def feed(name="rss", **spec):
    return make(Feed, name, **spec)


def sinks(*words):
    return {"sinks": [dict(zip(("type", "name", "partition"), words, strict=False))]}


@pytest.fixture(params=[ListOnly, stored])
def reader(request):
    return request.param


@pytest.mark.parametrize(
    ("obj", "field", "quoted"),
    [
        (queue("q", broker="main"), None, None),
        (queue("q", broker="gone"), "spec.broker", '"gone"'),
        (queue("q", broker="main", namespace="far"), "spec.broker", '"main"'),
        (queue("q", broker=""), "spec.broker", '""'),
        (make(Broker, "b", region="eu"), None, None),
        (make(Broker, "b", region="us"), "spec.region", '"us"'),
        (feed(owner="u1"), None, None),
        (feed(owner="main"), "spec.owner", 'uid "main"'),
        (feed(**sinks("queue", "jobs")), None, None),
        (feed(**sinks("queue", "news")), "spec.sinks[0].name", 'Queue "news"'),
        (feed(**sinks("topic", "jobs")), "spec.sinks[0].name", 'Topic "jobs"'),
        (feed(**sinks("file", "anything")), None, None),
        (feed(**sinks("topic", "news", "p")), None, None),
        (feed(**sinks("topic", "news", "z")), "spec.sinks[0]", '"z"'),
        (feed(watches={"a": "gone-*", "b": "jobs"}), None, None),
        (feed(watches={"a.b": "gone"}), 'spec.watches["a.b"]', '"gone"'),
        (feed(after="gone"), None, None),
        (feed(hint="gone"), "spec.hint", '"gone"'),
    ],
)
def test_what_is_named_must_exist(reader, obj, field, quoted):
    denials = PIPELINE.review(Request.create(obj, store=reader(BROKER, JOBS, TOPIC, make(Region, "eu")))).denials
    assert [(type(fault), fault.field) for fault in denials] == ([(Invalid, field)] if field else [])
    assert all(quoted in fault.message for fault in denials)


@pytest.mark.parametrize(
    ("target", "other", "blocked"),
    [
        (BROKER, queue(broker="main"), True),
        (BROKER, queue(broker="main", namespace="far"), False),
        (BROKER, feed(owner="u1"), True),
        (BROKER, feed(owner="u0"), False),
        (make(Region, "eu"), make(Broker, "b", region="eu", namespace="far"), True),
        (JOBS, feed(**sinks("queue", "jobs")), True),
        (JOBS, feed(**sinks("topic", "jobs")), False),
        (JOBS, feed(watches={"a": "jobs"}), True),
        (JOBS, feed(watches={"a": "job*"}), False),
        (JOBS, feed(hint="jobs"), False),
        (feed(), feed("next", after="rss"), True),
        (queue(deadLetter="jobs"), BROKER, False),
    ],
)
def test_what_another_object_names_cannot_be_deleted(reader, target, other, blocked):
    denials = PIPELINE.review(Request.delete(target, store=reader(target, other))).denials
    assert [type(fault) for fault in denials] == [Conflict] * blocked
    assert all(f"{other.kind} {other.metadata.namespace}/{other.metadata.name}" in f.message for f in denials)


@pytest.mark.parametrize(("count", "rest"), [(7, "and 2 more"), (500, "and at least 46 more")])
def test_a_refusal_names_a_few_blockers_and_counts_the_rest(count, rest):
    store = stored(BROKER, *(queue(f"q{n}", broker="main") for n in range(count)))
    [fault] = PIPELINE.review(Request.delete(BROKER, store=store)).denials
    assert (fault.message.count("Queue"), rest in fault.message) == (5, True)


@pytest.mark.parametrize(("kept", "found"), [(["p"], []), (["q"], ["still-referenced"])])
def test_an_item_that_is_named_cannot_be_dropped(reader, kept, found):
    store = reader(TOPIC, feed(**sinks("topic", "news", "p")), feed("other", **sinks("topic", "sport", "q")))
    assert (
        codes(PIPELINE.review(Request.update(make(Topic, "news", partitions=kept), TOPIC, store=store)).denials)
        == found
    )


@pytest.mark.parametrize(
    ("new", "others", "cycle"),
    [
        (queue("a", deadLetter="a"), [], "a -> a"),
        (
            queue("a", deadLetter="b"),
            [queue("a"), queue("b", deadLetter="c"), queue("c", deadLetter="a")],
            "a -> b -> c -> a",
        ),
        (feed("a", after="b"), [feed("b", after="a")], "a -> b -> a"),
        (queue("a", deadLetter="b"), [queue("b", deadLetter="a")], "a -> b -> a"),
        (
            make(Topic, "news", feed="rss"),
            [TOPIC, feed(**sinks("topic", "news"))],
            "Topic news -> Feed rss -> Topic news",
        ),
    ],
)
def test_a_cycle_is_spelled_out(reader, new, others, cycle):
    store = reader(*others)
    old = next((each for each in store.list(type(new), "team") if each.metadata.name == new.metadata.name), None)
    [fault] = PIPELINE.review(
        Request.update(new, old, store=store) if old else Request.create(new, store=store)
    ).denials
    assert (type(fault), fault.code) == (Invalid, "reference-cycle")
    assert f"cycle: {cycle};" in fault.message


def test_namesakes_of_two_kinds_make_no_cycle(reader):
    store = reader(feed("a"), feed("b", **sinks("topic", "a")))
    assert PIPELINE.review(Request.create(make(Topic, "a", feed="a"), store=store)).allowed


def test_a_stored_cycle_elsewhere_neither_hangs_nor_blames_the_write(reader):
    store = reader(feed("x", after="y"), feed("y", after="x"), feed("first", after="rss"))
    assert PIPELINE.review(Request.create(feed(after="x"), store=store)).allowed


@pytest.mark.parametrize("lenient", ["topic-references", "feed-references"])
def test_a_warning_for_one_kind_does_not_excuse_a_cycle_for_the_other(lenient):
    pipeline = Pipeline(rules.integrity(KINDS), rollouts={lenient: Rollout(Mode.WARN)})
    way_in = [feed("f0", after="f1"), feed("f1", **sinks("topic", "t")), make(Topic, "t", feed="rss")]
    cycle = [make(Topic, "news", feed="rss"), feed(**sinks("topic", "news"))]
    with pytest.raises(Invalid, match="cycle"):
        ControlPlane(open_store("memory:", KINDS), pipeline).apply(way_in + cycle)


@pytest.mark.parametrize(
    ("new", "old", "calls"),
    [
        (queue("new", deadLetter="q0"), None, {"get": 1, "referrers": 1}),
        (queue("q5", deadLetter="q6", maxLength=1), queue("q5", deadLetter="q6"), {"get": 1}),
    ],
)
def test_no_graph_is_walked_without_a_new_edge_out_and_some_edge_in(new, old, calls):
    store = Counting(stored(*(queue(f"q{n}", deadLetter=f"q{n + 1}") for n in range(50))))
    PIPELINE.admit(Request.update(new, old, store=store) if old else Request.create(new, store=store))
    assert store.calls == calls
