"""Checking several requests as one batch, with no control plane."""

import asyncio

import pytest

import fault
from admission import Lookup, Operation, Outcome, Phase, Request, pipeline_for, rules
from admission.testing import stored
from tests.objects import ListOnly, make
from tests.test_core.kinds import KINDS, Broker, Queue, changing, checking, codes, queue, short_queues


def verdicts(reviews):
    return [codes(each.denials) for each in reviews]


def test_a_batch_is_checked_by_its_end_state():
    pipeline, first, second = pipeline_for(KINDS), queue("a", deadLetter="b"), queue("b")
    assert pipeline.kinds == KINDS
    assert verdicts(pipeline.review_all([Request.create(first), Request.create(second)], ListOnly())) == [[], []]
    held = ListOnly(first, second)
    assert verdicts(pipeline.review_all([Request.delete(second), Request.delete(first)], held)) == [[], []]
    assert verdicts(pipeline.review_all([Request.delete(second)], held)) == [["still-referenced"]]


def test_an_async_store_gives_the_same_verdicts():
    class Slow(ListOnly):
        async def list(self, kind, namespace):
            return super().list(kind, namespace)

    requests = [Request.create(queue(name)) for name in "bc"]
    reviews = asyncio.run(pipeline_for(KINDS, [rules.Quota(Queue, 2)]).review_all_async(requests, Slow(queue("a"))))
    assert verdicts(reviews) == [[], ["quota-exceeded"]]


def test_an_object_may_be_in_a_batch_only_once():
    reviews = pipeline_for(KINDS).review_all([Request.create(queue())] * 2, ListOnly())
    assert verdicts(reviews) == [[], ["defined-twice"]]


def test_only_the_chosen_phases_run():
    pipeline = pipeline_for(KINDS, [changing({"spec": {"maxLength": 9000}}), short_queues])
    [mutated] = pipeline.review_all([Request.create(queue())], None, phases=[Phase.MUTATING])
    assert (mutated.allowed, mutated.object.spec.max_length) == (True, 9000)
    assert [each.admission for each in mutated.steps if each.outcome is not Outcome.SKIPPED] == ["change"]
    [validated] = pipeline.review_all([Request.create(queue())], ListOnly(), phases=[Phase.VALIDATING])
    assert (validated.allowed, validated.object) == (True, queue())


def test_observers_can_be_told_later_that_the_batch_was_committed():
    heard = []
    pipeline = pipeline_for(KINDS, observers=[heard.append])
    reviews = pipeline.review_all([Request.create(queue())], ListOnly(), notify=False)
    assert not heard
    assert pipeline.notify(reviews, committed=True) == heard
    assert [(each.id, each.committed) for each in heard] == [(reviews[0].id, True)]


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="phase"):
        pipeline_for(KINDS).review_all([], None, phase=[Phase.GATE])


def test_a_batch_locks_what_its_rules_read():
    wide = rules.validator(Broker, name="wide", across_namespaces=True)(lambda request: ())
    pipeline, own = pipeline_for(KINDS, [wide]), Request.create(queue())
    assert pipeline.locks([own, Request.delete(make(Broker, "a", namespace="other"))]) == {"team", "other"}
    assert pipeline.locks([own, Request.create(make(Broker, "a"))]) == {"team", None}


def test_the_generic_rules_read_a_batch_in_one_call_of_a_store_that_can():
    class Together:
        def __init__(self, *objects):
            self.inner, self.calls = stored(*objects), []

        def look_up(self, lookups):
            self.calls.append(lookups)
            return {each: getattr(self.inner, each.method)(*each[1:3], *each.arguments) for each in lookups}

        list = get = count = referrers = property(lambda self: lambda *arguments: pytest.fail("read on its own"))

    pipeline = pipeline_for(KINDS, [rules.Quota(Queue, 30), rules.Unique(Queue, "spec.aliases[]")])
    queues = [queue(f"q{n}", broker="main", deadLetter="last", aliases=[f"alias{n}"]) for n in range(30)]
    store = Together(make(Broker, "main"), queue("last", aliases=["alias7"]))
    found = verdicts(pipeline.review_all(map(Request.create, queues), store))
    assert {place: each for place, each in enumerate(found) if each} == {7: ["not-unique"], 29: ["quota-exceeded"]}
    assert len(store.calls) == 1
    assert store.calls[0].count(Lookup("get", Broker, "team", ("main",))) == 1


def test_a_view_that_a_rule_keeps_is_not_widened_by_a_later_rule():
    kept = []
    wide = rules.validator(Queue, name="wide", across_namespaces=True)(lambda request: kept[0].list(Queue, None))
    pipeline = pipeline_for(KINDS, [checking(lambda request: kept.append(request.store)), wide])
    with pytest.raises(fault.Internal, match="outside the request's namespace"):
        pipeline.admit(Request(Operation.CREATE, Queue.gvk, queue(), store=ListOnly()))
