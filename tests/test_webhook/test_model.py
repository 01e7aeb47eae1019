"""Random writes, commits, failures and events in any order, also while a rule is in the middle of its reads."""

import os
import random
from collections import Counter

import pytest

from admission import Operation, Request, rules
from admission._storage import ObjectIndex
from admission.kubernetes._webhook._mirror import Mirror
from tests.test_webhook import plugin
from tests.test_webhook.plugin import Broker, Queue, Topic
from tests.test_webhook.simulation import Sent, Simulation, document, key_of

NAMES = "abcd"


class History:
    def __init__(self, seed):
        self.random, self.in_flight = random.Random(seed), []
        self.depth, self.codes, self.states = 0, Counter(), []
        self.is_interrupting = False

        @rules.validator(Broker, Queue, Topic, operations=tuple(Operation))
        def interrupted(request):
            if self.is_interrupting and self.depth < 2 and self.random.random() < 0.15:
                self.step()

        interrupted.handles = lambda gvk, operation: (gvk, operation) != (Topic.gvk, Operation.DELETE)
        self.cluster = Simulation(admissions=[*plugin.admissions[:-3], interrupted, *plugin.admissions[-3:]])
        self.cluster.store(*(document(Broker, "a", each, listeners=[{"name": "x"}]) for each in ("one", "two")))
        self.threads = [self.cluster.another_thread() for _ in range(2)]

    def play(self, steps):
        self.is_interrupting = True
        for _ in range(steps):
            self.step()
        self.is_interrupting = False

    def step(self):
        cluster, kind = self.cluster, self.random.choice([*self.cluster.kinds])
        actions = {
            self.write: 10,
            self.commit: 7,
            self.fail: 0.5,
            self.time_out: 0.5,
            lambda: cluster.deliver(kind): 12,
            lambda: cluster.relist(kind): 0.5,
        }
        self.random.choices([*actions], actions.values())[0]()

    def write(self):
        cluster, pick = self.cluster, self.random.choice
        old, new = cluster.proposal(self.random_document())
        if old and self.random.random() < 0.4:
            new = None
        elif old and old["metadata"].get("deletionTimestamp"):
            new = old | {"metadata": old["metadata"] | {"finalizers": []}}
        if new is None and old["kind"] == "Topic":
            self.admit(Sent(old, None, None))
            return
        first, dry_run = len(self.states), pick([False] * 9 + [True])
        self.states.append(cluster.objects)
        self.depth += 1
        sent = cluster.ask(old, new, self.threads[self.depth - 1], dryRun=dry_run)
        self.depth -= 1
        self.codes[sent.code] += 1
        if sent.code == 200 and not dry_run:
            self.admit(sent)
        elif sent.code not in (200, 429) and "has changed meanwhile" not in sent.message:
            assert sent.code < 500, sent
            assert not all(self.allows(state, sent) for state in self.states[first:]), f"refused in vain: {sent}"

    def random_document(self):
        pick, kind = self.random.choice, self.random.choice([Queue] * 4 + [Topic, Broker])
        specs = {
            Broker: {"listeners": pick([[], [{"name": "x"}]])},
            Topic: {"shadows": pick([None, *NAMES])},
            Queue: {
                "broker": pick("aaab"),
                "listener": pick([None, None, "x"]),
                "deadLetter": pick([None, None, *NAMES]),
                "size": pick([1, 1, 3, 6]),
                "address": pick([None, None, "here"]),
                "role": pick(["worker", "worker", "leader"]),
            },
        }
        metadata = {"finalizers": pick([[], [], [], ["example.com/keep"]])}
        return document(
            kind, pick("ab" if kind is Broker else NAMES), pick(["one"] * 3 + ["two"]), metadata, **specs[kind]
        )

    def admit(self, sent):
        self.in_flight.append(sent)

    def commit(self):
        if self.in_flight and self.cluster.commit(
            sent := self.in_flight.pop(self.random.randrange(len(self.in_flight)))
        ):
            self.states.append(self.cluster.objects)
            assert not [*broken_rules(self.cluster.objects)], f"a rule is broken by {sent}"

    def fail(self):
        del self.in_flight[:1]

    def time_out(self):
        if not self.depth:
            self.in_flight.clear()
            self.cluster.pass_a_lifetime()

    def allows(self, state, sent):
        """What the pipeline says of a write that comes alone."""
        if state.get(key := key_of(sent.new or sent.old)) != sent.old:
            return False
        kind, is_interrupting, self.is_interrupting = self.cluster.kinds[key[0]], self.is_interrupting, False
        old, new = (each and kind.from_dict(each) for each in (sent.old, sent.new))
        operation = Operation.DELETE if new is None else Operation.UPDATE if old else Operation.CREATE
        store = ObjectIndex(self.cluster.decoded(objects=state))
        review = self.cluster.pipeline.review(Request(operation, kind.gvk, new, old, store=store))
        self.is_interrupting = is_interrupting
        return review.allowed


def broken_rules(objects):
    """Worked out from the documents, without the library."""
    addresses = [each["spec"]["address"] for each in objects.values() if each["spec"].get("address")]
    if len(addresses) > 1:
        yield "unique"
    for namespace in ("one", "two"):
        brokers, queues, topics = (
            {key[2]: each["spec"] for key, each in objects.items() if key[:2] == (kind, namespace)}
            for kind in ("Broker", "Queue", "Topic")
        )
        facts = {
            "quota": len(queues) <= 3 and len(topics) <= 2,
            "sum": sum(each["size"] for each in queues.values()) <= 10,
            "leader": sum(each["role"] == "leader" for each in queues.values()) <= 1,
            "shadow": all(each["shadows"] not in queues for each in topics.values()),
        }
        yield from (name for name, holds in facts.items() if not holds)
        for name, spec in queues.items():
            listeners = [each["name"] for each in brokers.get(spec["broker"], {}).get("listeners", ())]
            if spec["broker"] not in brokers or spec["listener"] not in (None, *listeners):
                yield "broker"
            for _ in NAMES:
                name = queues[name]["deadLetter"] if name in queues else name
            if name is not None:
                yield "cycle or dangling dead letter"


def test_no_rule_is_broken_and_no_write_is_refused_that_some_order_admits():
    codes = Counter()
    for seed in range(int(os.environ.get("ADMISSION_TEST_SEEDS", "6"))):
        (history := History(seed)).play(600)
        codes += history.codes
        history.cluster.deliver_all()
        history.time_out()
        assert history.cluster.ledger.holds() == []
    assert all(codes[each] > 10 for each in (200, 403, 409, 422, 429)), codes


def test_the_model_notices_when_nothing_is_held(monkeypatch):
    monkeypatch.setattr(Mirror, "add", lambda mirror, hold: None)
    with pytest.raises(AssertionError, match=r"a rule is broken|refused in vain"):
        History(0).play(600)
