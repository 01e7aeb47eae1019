import itertools
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from admission import ControlPlane, Pipeline, builtin, pipeline_for, rules
from admission._storage._overlay import Overlay
from admission.stores import open_store
from api_types import Reference
from api_types.v1alpha1 import KINDS as PLATFORM_KINDS, Function, KVStore
from fault import Fault
from tests import random_writes
from tests.objects import function, make, without_rules
from tests.test_control_plane.stores import SmallStore, Watched
from tests.test_core.kinds import KINDS, Broker, Queue, Region, changing, checking, queue, short_queues

LIMITS = [rules.Quota(Queue, 4), rules.Unique(Queue, "spec.aliases[]")]
PIPELINE = Pipeline([short_queues, *LIMITS, *rules.integrity(KINDS)])
MAIN = make(Broker, "main")
LONG = 1000  # too deep for a recursive walk, and quadratic work would be far past the bounds below


def refusals(plane, objects, delete=(), **options):
    try:
        plane.apply(objects, delete, **options)
    except Fault as fault:
        return [(leaf.code, leaf.resource.partition("/")[2]) for leaf in fault.leaves()]
    return []


def chain(*names):
    return [queue(name, deadLetter=target) for name, target in itertools.pairwise(names)]


@pytest.mark.parametrize(
    ("before", "objects", "delete", "found"),
    [
        ([], [queue(broker="main"), make(Broker, "main", region="eu"), make(Region, "eu")], [], []),
        ([], chain("a", "b", "c", "d", None), [], []),
        ([], chain("a", "b", "c", "d", "b"), [], ["reference-cycle"]),
        ([], chain("a", "b", "a") + chain("c", "d", "c"), [], ["reference-cycle"] * 2),
        ([], chain("a", "b", "gone"), [], ["reference-not-found"]),
        ([], [*chain("a", "b"), queue("b", maxLength=9000)], [], ["invalid"]),
        (chain("a", "b", "c", None), chain("c", "b", "a", None), [], []),
        (chain("a", "b", "c", None), [], chain("a", "b", "c", None), []),
        (chain("a", "b", "c", None), [], [queue("b"), queue("c")], ["still-referenced"]),
        ([MAIN, queue(broker="main")], [queue()], [MAIN], []),
        ([MAIN], [queue(broker="main")], [MAIN], ["reference-not-found", "still-referenced"]),
        ([*map(queue, "abcd")], [queue("e"), queue("b", maxLength=1)], [queue("a")], []),
        ([*map(queue, "abc")], [*map(queue, "adef")], [], ["quota-exceeded"] * 2),
        ([queue("a", aliases=["x"]), queue("b")], [queue("a"), queue("b", aliases=["x"])], [], []),
        ([], [queue(name, aliases=["x"]) for name in "abc"], [], ["not-unique"] * 2),
        ([], [queue("a"), queue("a")], [], ["defined-twice"]),
        ([queue("a")], [queue("a")], [queue("a"), queue("b")], ["defined-twice", "not-found"]),
    ],
)
def test_a_set_is_judged_by_its_end_state_in_any_order(store, before, objects, delete, found):
    plane = ControlPlane(store, PIPELINE)
    plane.apply(before)
    queues = plane.list(Queue)
    for order in itertools.product(itertools.permutations(objects), itertools.permutations(delete)):
        assert sorted(code for code, _ in refusals(plane, *order, dry_run=True)) == found
    refusals(plane, objects, delete)
    assert (plane.list(Queue) == queues) == bool(found)


def test_only_the_later_excess_is_blamed(store):
    plane = ControlPlane(store, PIPELINE)
    plane.apply([queue("old", aliases=["x"]), queue("older")])
    many = [queue("z"), queue("far", namespace="far"), queue("y"), queue("b"), queue("old"), queue("a")]
    assert refusals(plane, many) == [("quota-exceeded", "b"), ("quota-exceeded", "a")]
    twins = [queue("z", aliases=["y", "x"]), queue("a", aliases=["y"]), queue("old", aliases=["x"], maxLength=1)]
    assert refusals(plane, twins) == [("not-unique", "z"), ("not-unique", "a")]


def test_mutual_references_load_and_are_deleted_together(store):
    plane = ControlPlane(store, pipeline_for(PLATFORM_KINDS, builtin.admissions()))
    user = function("f", kv=[{"alias": "a", "store": "s", "table": "t"}])
    pair = plane.apply([user, make(KVStore, "s", tables=[{"name": "t", "owner": "f"}])])
    assert refusals(plane, [], pair[1:]) == [("still-referenced", "s")]
    assert refusals(plane, [], pair[::-1]) == plane.list(Function) == []


def test_a_validator_sees_the_mutated_end_state_less_its_own_change(store):
    seen = {}

    def look(request):
        lengths = {each.metadata.name: each.spec.max_length for each in request.store.list(Queue, "team")}
        assert request.store.count(Queue, "team") == len(lengths)
        assert all(bool(request.store.get(Queue, "team", name)) == (name in lengths) for name in "abc")
        short = {each.metadata.name for each in request.store.referrers(Queue, "team", "spec.maxLength", 1)}
        assert short == {name for name in lengths if lengths[name] == 1}
        seen[(request.object or request.old).metadata.name] = lengths

    ControlPlane(store, without_rules(KINDS)).apply([queue("b"), queue("c")])
    plane = ControlPlane(store, pipeline_for(KINDS, [checking(look), changing({"spec": {"maxLength": 1}})]))
    plane.apply([queue("a"), queue("b")], [queue("c")])
    assert seen == {"a": {"b": 1}, "b": {"a": 1, "b": 1000}, "c": {"a": 1, "b": 1, "c": 1000}}


def test_a_set_over_many_namespaces_gives_no_rule_a_wider_view(store):
    plane = ControlPlane(
        store, pipeline_for(KINDS, [checking(lambda request: request.store.list(Queue, "far") and None)])
    )
    assert refusals(plane, [queue("a"), queue("b", namespace="far")]) == [("cross-namespace-read", "a")]


@pytest.fixture
def work(monkeypatch):
    """Counts reads of a set's end state, which never reach the store, and the references that are gone through."""
    counts = Counter()

    def count(owner, name, weigh):
        def counted(*arguments):
            counts[name] += weigh(result := original(*arguments))
            return result

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, counted)

    for name in ("get", "list", "count", "referrers"):
        count(Overlay, name, lambda result: 1)
    count(Reference, "mentions", len)
    return counts


@pytest.fixture(scope="module")
def long_chain():
    return [function(f"f{n}", f"f{n + 1}") for n in range(LONG - 1)] + [function(f"f{LONG - 1}")]


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_chain_loads_with_linear_work_in_either_order(memory, long_chain, work, step):
    plane = ControlPlane(watched := Watched(memory), pipeline_for(PLATFORM_KINDS, builtin.admissions()))
    plane.apply(long_chain[::step])
    assert memory.count(Function, "team") == watched.calls["put"] == LONG
    assert watched.calls["list"] == work["list"] == 0
    assert watched.calls.total() + work.total() < 20 * LONG


def test_a_long_ring_is_one_short_denial(memory, long_chain, work):
    ring = [*long_chain[:-1], function(f"f{LONG - 1}", "f0")]
    with pytest.raises(Fault, match="cycle") as caught:
        ControlPlane(memory, pipeline_for(PLATFORM_KINDS, [builtin.LinkValidity()])).apply(ring)
    assert len(str(caught.value)) < 1000
    assert work.total() < 20 * LONG


def test_a_hub_with_many_links_loads_with_linear_work(memory, work):
    spokes = [f"f{n}" for n in range(500)]
    objects = [function("hub", *spokes), *(function(name, "end") for name in spokes), function("end")]
    ControlPlane(memory, pipeline_for(PLATFORM_KINDS, [builtin.LinkValidity()])).apply(objects)
    assert work.total() < 30 * 500


def test_a_create_that_nothing_links_to_reads_the_same_however_long_the_chain(memory, long_chain):
    ControlPlane(memory, without_rules(memory.kinds)).apply(long_chain[-300:])
    ControlPlane(watched := Watched(memory), pipeline_for(PLATFORM_KINDS, builtin.admissions())).create(
        function("new", f"f{LONG - 300}")
    )
    assert watched.calls == {"get": 2, "referrers": 1, "assign_versions": 1, "put": 1}


@pytest.mark.parametrize("new_store", [SmallStore, lambda: open_store("memory:", random_writes.KINDS)])
def test_exactly_the_valid_writes_are_admitted(new_store):
    verdicts = Counter()
    for seed in range(10):
        verdicts += random_writes.check_against_model(ControlPlane(new_store(), random_writes.PIPELINE), seed)
    kinds = ("allowed", "reference-not-found", "reference-cycle", "quota-exceeded", "still-referenced")
    assert min(verdicts[kind] for kind in kinds) >= 20


def test_racing_writers_break_no_rule(memory):
    plane = ControlPlane(memory, random_writes.PIPELINE)

    def writer(seed):
        for write in random_writes.random_writes(seed, 150, ["red"]):
            random_writes.perform(plane, *write)
            for kind in random_writes.KINDS:
                assert not random_writes.violations({random_writes.key(obj): obj for obj in plane.list(kind)})

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(writer, range(4)))
    finally:
        sys.setswitchinterval(interval)
