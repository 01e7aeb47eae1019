"""What a pending write does to the others, with the API server's every step under the test's control."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

import fault
from admission import Mode, Rollout, rules
from admission.kubernetes._webhook._ledger import Tenure
from api_types import Reference, Resource
from tests.test_webhook import plugin
from tests.test_webhook.plugin import Broker, Queue, Topic
from tests.test_webhook.simulation import Sent, Simulation, document

KEPT = {"finalizers": ["example.com/keep"]}


def queue(name, namespace="team", metadata=None, **spec):
    return document(Queue, name, namespace, metadata, **{"broker": "main"} | spec)


def with_broker(**options):
    (cluster := Simulation(**options)).store(document(Broker, "main", listeners=[{"name": "x"}]))
    return cluster


@pytest.fixture
def cluster():
    return with_broker()


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        pytest.param(queue("a", deadLetter="b"), queue("b", deadLetter="a"), 422, id="a cycle"),
        pytest.param(queue("a", size=6), queue("b", size=6), 403, id="a sum"),
        pytest.param(queue("a", role="leader"), queue("b", role="leader"), 409, id="a list"),
        pytest.param(queue("c"), queue("d"), 403, id="a count"),
        pytest.param(queue("c"), document(Topic, "t", shadows="c"), 409, id="an absent object"),
        pytest.param(document(Topic, "t", shadows="c"), queue("c"), 409, id="a path with no index"),
        pytest.param(queue("a", listener="x"), document(Broker, "main"), 409, id="an item that gains a referrer"),
        pytest.param(document(Broker, "main"), queue("a", listener="x"), 422, id="an item that is dropped"),
        pytest.param(queue("a", address="x"), queue("a", "other", address="x"), 409, id="across namespaces"),
    ],
)
@pytest.mark.parametrize("commits", [True, False], ids=["commits", "fails"])
def test_a_write_waits_for_the_one_that_decides_its_verdict(cluster, first, second, verdict, commits):
    cluster.store(queue("a"), queue("b"), document(Broker, "main", "other"))
    pending = cluster.put(first)
    assert pending.code == 200
    assert cluster.put(second).code == 429
    if commits:
        cluster.commit(pending)
        assert cluster.put(second).code == 429
        cluster.deliver_all()
    else:
        cluster.pass_a_lifetime()
    assert cluster.put(second).code == (verdict if commits else 200)


def test_a_write_does_not_wait_for_one_that_cannot_change_its_verdict(cluster):
    assert [cluster.put(queue(name)).code for name in "abcd"] == [200, 200, 200, 429]
    assert cluster.put(queue("e", size=11)).code in (403, 429)


def test_a_429_says_when_to_retry_and_names_no_object(cluster):
    cluster.put(queue("secret", size=9))
    status = cluster.put(queue("b", size=9)).answer["status"]
    assert status["details"]["retryAfterSeconds"] == 1
    assert status["message"] == "depends on a write to a Queue that was admitted and may still be stored; try again"


def test_a_rule_that_only_warns_holds_nothing_up():
    cluster = with_broker(rollouts={"queue-quota": Rollout(Mode.WARN)})
    assert [cluster.put(queue(name)).code for name in "abcde"] == [200] * 5


def test_past_thirty_two_possible_states_a_write_waits():
    cluster = with_broker(admissions=[rules.Quota(Queue, 1000)])
    assert [cluster.put(queue(f"q{n}")).code for n in range(34)] == [200] * 32 + [429] * 2


def test_a_waiting_write_goes_on_as_soon_as_the_watch_shows_the_other():
    cluster = with_broker(patience=30)
    cluster.commit(cluster.put(queue("a")))
    threading.Timer(0.05, cluster.deliver_all).start()
    assert cluster.put(queue("b", deadLetter="a")).code == 200


def test_a_rule_runs_again_if_what_it_read_changed_while_it_ran():
    @rules.validator(Queue)
    def overtaken(request):
        request.store.count(Queue, "team")
        if request.name == "slow" and not cluster.ledger.holds():
            cluster.commit(cluster.ask(*cluster.proposal(queue("quick")), cluster.another_thread()))
            cluster.put(document(Broker, "other"), answers=cluster.another_thread())
            cluster.deliver_all()

    cluster = with_broker(admissions=[rules.Quota(Queue, 1), overtaken])
    assert cluster.put(queue("slow")).code == 403


def test_threads_that_race_for_a_quota_get_just_that_many():
    @rules.validator(Queue)
    def dawdles(request):
        time.sleep(0.001)

    cluster = with_broker(admissions=[rules.Quota(Queue, 5), dawdles], patience=0.3)
    with ThreadPoolExecutor(12) as pool:
        codes = [*pool.map(lambda n: cluster.put(queue(f"q{n}"), answers=cluster.another_thread()).code, range(12))]
    assert sorted(codes) == [200] * 5 + [429] * 7


def test_a_remote_rule_runs_once_with_nothing_held_and_the_store_is_read_again_after_it():
    seen = []

    @rules.validator(Queue, remote=True)
    def asks(request):
        seen.append((request.name, len(cluster.ledger.holds())))
        if request.name == "slow":
            cluster.commit(cluster.put(queue("quick")))
            cluster.deliver_all()

    cluster = with_broker(admissions=[rules.Quota(Queue, 1), asks])
    assert cluster.put(queue("slow")).code == 403
    assert seen == [("slow", 0), ("quick", 0)]
    assert cluster.ledger.holds() == []


def test_an_old_object_that_is_newer_than_the_cache_is_counted_once(cluster):
    cluster.store(queue("a", size=1), queue("b", size=2))
    cluster.commit(cluster.put(queue("a", size=5)))
    assert cluster.put(queue("a", size=9)).code == 403
    assert cluster.put(queue("a", size=8)).code == 200
    cluster.deliver_all()
    assert len(cluster.ledger.holds()) == 1


def test_a_write_over_an_outdated_object_is_not_held_and_its_refusal_is_a_conflict(cluster):
    cluster.store(queue("a"))
    small, large = (cluster.proposal(queue("a", size=size)) for size in (2, 11))
    cluster.store(queue("a", size=3))
    assert cluster.ask(*small).code == 200
    assert cluster.ledger.holds() == []
    assert "has changed meanwhile" in cluster.ask(*large).message


def test_the_removal_of_the_last_finalizer_is_held_until_the_object_has_gone(cluster):
    cluster.store(queue("a", metadata=KEPT))
    cluster.commit(cluster.delete(queue("a")))
    cluster.deliver_all()
    assert cluster.delete(queue("a")).code == 200
    assert cluster.ledger.holds() == []
    removal = cluster.put(queue("a"))
    cluster.store(queue("a", metadata=KEPT | {"labels": {"late": "yes"}}))
    assert len(cluster.ledger.holds()) == 1
    assert cluster.commit(removal)
    cluster.deliver_all()
    assert cluster.ledger.holds() == []


def test_a_hold_outlives_its_time_while_the_watch_is_behind(cluster):
    cluster.commit(cluster.put(queue("a")))
    cluster.pass_a_lifetime()
    assert len(cluster.ledger.holds()) == 1


def test_an_object_that_came_and_went_unseen_is_never_taken_for_present(cluster):
    cluster.commit(cluster.put(queue("a")))
    cluster.commit(cluster.delete(queue("a")))
    cluster.pass_a_lifetime()
    cluster.deliver("Queue")
    assert cluster.put(queue("b", deadLetter="a")).code == 429


def test_a_name_may_be_tried_again_after_a_create_that_failed_late(cluster):
    cluster.put(queue("a", size=6))
    assert cluster.put(queue("a", size=6)).code == 200


def test_a_refusal_waits_for_a_write_that_the_webhook_was_not_asked_about():
    cluster = with_broker(patience=30)
    cluster.store(document(Topic, "a"), document(Topic, "b"))
    for gone, new in ("ac", "bb"):
        cluster.commit(Sent(cluster.objects["Topic", "team", gone], None, None))
        threading.Timer(0.05, cluster.deliver_all).start()
        assert cluster.commit(sent := cluster.put(document(Topic, new)))
        assert sent.code == 200
        cluster.deliver_all()


def test_after_a_crash_only_rules_that_read_nothing_run_until_a_later_list(cluster):
    cluster.take_over(Tenure(quiet_from=65))
    assert cluster.put(queue("a")).code == 429
    assert cluster.put(document(Broker, "main", listeners=[{"name": "x"}], capacity=1)).code == 200
    cluster.now = 66
    assert cluster.put(queue("a")).code == 429
    for kind in cluster.kinds:
        cluster.relist(kind)
    assert cluster.put(queue("a")).code == 200


def test_a_replica_that_loses_its_lease_in_the_middle_of_a_rule_admits_nothing():
    paused = threading.Event()
    cluster = with_broker(admissions=[rules.validator(Queue, name="pause")(lambda request: paused.set())])
    cluster.take_over(Tenure(lambda: not paused.is_set()))
    assert cluster.put(queue("a")).code == 503


def test_a_terminating_namespace_lifts_the_protection_but_not_the_gates(cluster):
    cluster.store(queue("a"), queue("b", deadLetter="a"))
    assert cluster.delete(queue("a")).code == 409
    cluster.terminating.add("team")
    assert cluster.delete(queue("a"), userInfo={"username": "eve", "groups": ["guests"]}).code == 403
    assert cluster.delete(queue("a")).code == 200


def test_a_cascading_reference_protects_its_target():
    @attrs.frozen(kw_only=True)
    class Alias(Resource):
        api_version = plugin.API_VERSION
        references = (Reference("spec.shadows", to="Broker", on_delete="cascade"),)
        spec: plugin.TopicSpec

    cluster = with_broker(kinds=[Broker, Alias], admissions=())
    cluster.store(document(Alias, "a", shadows="main"))
    assert cluster.delete(document(Broker, "main")).code == 409


def test_a_gate_comes_before_the_news_that_a_name_is_taken(cluster):
    cluster.store(queue("a"))
    again = queue("a", metadata={"uid": "another"})
    assert cluster.ask(None, again).answer["status"]["reason"] == "AlreadyExists"
    assert cluster.ask(None, again, userInfo={"username": "eve", "groups": ["guests"]}).code == 403


class TestAnObjectThatDoesNotDecode:
    @pytest.fixture
    def cluster(self, cluster):
        cluster.store(queue("bad", metadata=KEPT, size="many"), queue("good"))
        return cluster

    @pytest.mark.parametrize("write", [queue("a"), queue("good", deadLetter="bad"), queue("good", role="leader")])
    def test_fails_the_rules_that_read_it(self, cluster, caplog, write):
        assert cluster.put(write).code == 500
        assert "Queue team/bad does not fit its class" in caplog.text

    def test_leaves_other_writes_alone(self, cluster):
        assert cluster.put(queue("good", address="x")).code == 200

    def test_still_protects_what_it_references(self, cluster):
        assert "bad" in cluster.delete(document(Broker, "main")).message

    @pytest.mark.parametrize(("size", "code"), [(9, 200), (10, 403), ("more", 422)])
    def test_is_replaced_as_if_it_were_created(self, cluster, size, code):
        assert cluster.put(queue("bad", size=size)).code == code

    def test_can_be_deleted(self, cluster):
        for write in (cluster.delete, cluster.put):
            sent = write(queue("bad", size="many"))
            assert sent.code == 200
            cluster.commit(sent)
            cluster.deliver_all()
        assert cluster.put(queue("a")).code == 200


def test_a_rule_that_catches_every_fault_cannot_admit_while_the_store_cannot_be_read():
    @rules.validator(Queue)
    def careless(request):
        with pytest.raises(fault.Fault):
            request.store.count(Queue, "team")

    cluster = Simulation(kinds=[Broker, Queue], admissions=[careless], rollouts={"queue-references": Rollout(Mode.OFF)})
    cluster.take_over(Tenure(quiet_from=65))
    assert cluster.put(queue("a")).code == 429
