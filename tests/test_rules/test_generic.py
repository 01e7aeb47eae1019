import pytest

from admission import Pipeline, Request, rules
from admission.testing import assert_allowed, assert_denied, assert_idempotent, assert_mutated, assert_skipped, stored
from api_types.v1alpha1 import Function
from fault import Conflict, Forbidden, Invalid
from tests.objects import ListOnly, make
from tests.test_core.kinds import Broker, Queue, Region, queue

either_reader = pytest.mark.parametrize("reader", [ListOnly, stored])


@either_reader
def test_quota_admits_the_last_slot_then_denies(reader):
    quota, others = rules.Quota(Queue, 2), [queue("a"), queue("b", namespace="far"), make(Broker, "c")]
    assert_allowed(quota, Request.create(queue(), store=reader(*others)))
    full = reader(*others, queue("b"))
    assert type(assert_denied(quota, Request.create(queue(), store=full), match="2 of at most 2")) is Forbidden
    assert_skipped(quota, Request.update(queue("a"), queue("a"), store=full))


def test_a_quota_on_a_cluster_scoped_kind_counts_them_all():
    assert_denied(rules.Quota(Region, 1), Request.create(make(Region, "us"), store=ListOnly(make(Region, "eu"))))


@pytest.mark.parametrize(
    ("path", "old", "new", "fields"),
    [
        ("spec.broker", {"broker": "a"}, {"broker": "a", "maxLength": 1}, []),
        ("spec.broker", {"broker": "a"}, {"broker": "b"}, ["spec.broker"]),
        ("spec.broker", {"broker": "a"}, {}, ["spec.broker"]),
        ("spec.broker", {}, {"broker": "a"}, ["spec.broker"]),
        ("spec.options", {"options": {"a": [1]}}, {"options": {"a": [True]}}, ["spec.options"]),
        ("spec.options", {"options": {"a": 1, "b": 2}}, {"options": {"b": 2, "a": 1}}, []),
        ("spec.aliases[]", {"aliases": ["a", "b"]}, {"aliases": ["a", "c"]}, ["spec.aliases[1]"]),
        ("metadata.labels.tier", {"metadata": {"labels": {"tier": "a"}}}, {}, ["metadata.labels.tier"]),
    ],
)
def test_an_immutable_value_is_not_set_changed_or_removed(path, old, new, fields):
    review = Pipeline([rules.Immutable(Queue, path)]).review(Request.update(queue(**new), queue(**old)))
    assert [(type(fault), fault.field) for fault in review.denials] == [(Invalid, field) for field in fields]


def test_size_is_that_of_compact_utf8_json_and_the_limit_itself_passes():
    request, size = Request.create(queue(options={"a": ["é", 1]})), len('{"a":["é",1]}'.encode())
    assert_allowed(rules.MaxSize(Queue, "spec.options", size), request)
    fault = assert_denied(rules.MaxSize(Queue, "spec.options", size - 1), request, field="spec.options")
    assert type(fault) is Invalid


@either_reader
@pytest.mark.parametrize(
    ("path", "theirs", "ours", "fields"),
    [
        ("spec.broker", {"broker": "a"}, {"broker": "a"}, ["spec.broker"]),
        ("spec.broker", {"broker": "a"}, {"broker": "b"}, []),
        ("spec.broker", {"broker": "a", "namespace": "far"}, {"broker": "a"}, []),
        ("spec.broker", {}, {}, []),
        ("spec.aliases[]", {"aliases": ["a", "b"]}, {"aliases": ["c", "a"]}, ["spec.aliases[1]"]),
        ("spec.options", {"options": {"a": 1, "b": 2}}, {"options": {"b": 2.0, "a": 1}}, ["spec.options"]),
        ("spec.options", {"options": 1}, {"options": True}, []),
        ("spec.options", {"options": 1}, {"options": "1"}, []),
    ],
)
def test_a_unique_value_is_held_by_one_object_of_a_namespace(reader, path, theirs, ours, fields):
    request = Request.create(queue(**ours), store=reader(queue("other", **theirs)))
    denials = Pipeline([rules.Unique(Queue, path)]).review(request).denials
    assert [(type(fault), fault.field) for fault in denials] == [(Conflict, field) for field in fields]
    assert all("team/other" in fault.message for fault in denials)


def test_an_object_does_not_clash_with_its_stored_self():
    old = queue(broker="a")
    assert_allowed(rules.Unique(Queue, "spec.broker"), Request.update(queue(broker="a"), old, store=ListOnly(old)))


@either_reader
@pytest.mark.parametrize(("name", "other"), [("a", "b"), ("b", "a"), ("c", "a"), ("new", "a")])
def test_a_value_with_several_holders_is_one_denial_that_names_the_first_other(reader, name, other):
    holders, obj = {each: queue(each, broker="main") for each in "cab"}, queue(name, broker="main")
    store = reader(*holders.values())
    request = Request.update(obj, holders[name], store=store) if name in holders else Request.create(obj, store=store)
    [denial] = Pipeline([rules.Unique(Queue, "spec.broker")]).review(request).denials
    assert denial.code == "not-unique"
    assert f"team/{other}" in denial.message


def test_no_generic_rule_quotes_a_secret():
    path, (old, new, other) = "spec.password", (make(Broker, n, password=f"hunter{p}") for n, p in ("a1", "a2", "b2"))
    pipeline = Pipeline([rules.Immutable(Broker, path), rules.Unique(Broker, path), rules.MaxSize(Broker, path, 1)])
    review = pipeline.review(Request.update(new, old, store=ListOnly(old, other)))
    assert len(review.denials) == 3
    assert "hunter" not in repr((review, review.steps))


def test_defaults_fill_in_only_what_is_missing():
    patch = {"metadata": {"labels": {"a": "1", "b": "2"}}, "spec": {"broker": "main", "aliases": ["x"]}}
    defaults, request = rules.Defaults(Queue, patch), Request.create(queue(broker="", metadata={"labels": {"a": "0"}}))
    assert_mutated(defaults, request, to={"metadata": {"labels": {"b": "2"}}, "spec": {"aliases": ["x"]}})
    assert_idempotent(defaults, request)


def test_defaults_keep_false_and_zero():
    defaults = rules.Defaults(Queue, {"spec": {"options": {"a": True, "b": 1, "c": 1}}})
    assert_mutated(defaults, Request.create(queue(options={"a": False, "b": 0})), to={"spec": {"options": {"c": 1}}})


def test_rules_are_named_after_their_kind_and_field_or_function():
    @rules.validator(Queue)
    def no_long_queues(request):
        pass

    made = [rules.Quota(Queue, 1), rules.Immutable(Queue, "spec.maxLength"), rules.Quota(Queue, 1, name="few")]
    names = ["queue-quota", "queue-max-length-immutable", "few", "no-long-queues"]
    assert [rule.name for rule in (*made, no_long_queues)] == names


def test_one_instant_in_two_zones_is_not_unique():
    def seen(name, time):
        return make(
            Function, name, status={"conditions": [{"type": "A", "status": "True", "lastTransitionTime": time}]}
        )

    request = Request.create(seen("b", "2030-01-01T01:00:00+01:00"), store=stored(seen("a", "2030-01-01T00:00:00Z")))
    review = Pipeline([rules.Unique(Function, "status.conditions[].lastTransitionTime")]).review(request)
    assert [denial.code for denial in review.denials] == ["not-unique"]
