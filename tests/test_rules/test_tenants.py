"""Sums, and rules that read across namespaces."""

import random
from collections import Counter
from decimal import Decimal

import pydantic
import pytest

import fault
from admission import ControlPlane, Mode, Operation, Request, Rollout, pipeline_for, rules, testing
from admission.stores import open_store
from api_types import Quantity
from tests.objects import kind, make
from tests.random_writes import key, perform
from tests.test_control_plane.stores import SmallStore


class Spec(pydantic.BaseModel):
    size: Quantity | None = None
    host: str | None = None
    costs: list[Decimal] = []


Disk = kind("Disk", Spec, status_type=dict[str, int], indexes=("spec.size", "spec.host"))
TEN = rules.Sum(Disk, "spec.size", 10, name="ten")
HOSTS = rules.Unique(Disk, "spec.host", across_namespaces=True, name="hosts")


def disks(**sizes):
    return [make(Disk, name, size=size) for name, size in sizes.items()]


def plane(rule, *stored, store=None, **rollout):
    store = store or open_store("memory:", [Disk])
    ControlPlane(store, pipeline_for([Disk])).apply(stored)
    return ControlPlane(store, pipeline_for([Disk], [rule], rollouts={rule.name: Rollout(**rollout)}))


def refused(reviews):
    return [review.request.name for review in reviews if review.denials]


@pytest.mark.parametrize(
    ("limit", "used", "asked", "words"),
    [
        ("10Gi", "9Gi", "1536Mi", "uses 9Gi of at most 10Gi, and this asks for 1536Mi more"),
        (1, "900m", "0.2", "uses 0.9 of at most 1, and this asks for 0.2 more"),
        (0, "0", "1", "uses 0 of at most 0, and this asks for 1 more"),
    ],
)
def test_a_refusal_gives_the_amounts(limit, used, asked, words):
    request = Request.create(*disks(b=asked), store=testing.stored(*disks(a=used)))
    denial = testing.assert_denied(rules.Sum(Disk, "spec.size", limit), request, field="spec.size")
    assert isinstance(denial, fault.Forbidden)
    assert denial.message == f'namespace "team" {words}'


def test_a_sum_is_exact_and_adds_every_item():
    rule = rules.Sum(Disk, "spec.costs[]", 0.3)
    testing.assert_allowed(rule, Request.create(make(Disk, "a", costs=[0.1, 0.2]), store=testing.stored()))
    testing.assert_denied(rule, Request.create(make(Disk, "a", costs=[0.1, 0.21]), store=testing.stored()))


@pytest.mark.parametrize(
    ("stored", "written", "deleted", "blamed"),
    [
        ({"a": 4}, {"b": 6}, {}, []),
        ({"a": 4}, {"b": 3, "c": 3, "d": 1, "e": 1}, {}, ["d", "e"]),
        ({"a": 9}, {"b": 9}, {"a": 9}, []),
        ({"a": 9, "b": 1}, {"b": 9, "a": 1}, {}, []),
        ({"a": 20}, {"a": 15, "b": 5}, {}, []),
        ({"a": 20}, {"a": 15, "b": 6}, {}, ["b"]),
        ({"a": 20}, {"b": 0, "c": None}, {}, []),
        ({"a": 10}, {"b": 5, "c": -5}, {}, ["c"]),
        ({"a": 15, "b": -5}, {}, {"b": -5}, []),
        ({"a": 15, "b": -5}, {"b": None}, {}, ["b"]),
    ],
)
def test_a_batch_is_refused_only_for_what_raises_the_total_past_the_limit(stored, written, deleted, blamed):
    assert refused(plane(TEN, *disks(**stored)).sync(disks(**written), disks(**deleted))) == blamed


def test_a_sum_of_the_status_holds_on_status_writes():
    real = plane(rules.Sum(Disk, "status.used", 10), *disks(a=1, b=1))
    real.patch_status(Disk, "team", "a", {"status": {"used": 6}})
    with pytest.raises(fault.Forbidden, match="uses 6 of at most 10"):
        real.patch_status(Disk, "team", "b", {"status": {"used": 5}})


def test_a_ratchet_lets_a_total_shrink_but_not_grow():
    real = plane(TEN, *disks(a=20), ratchet=True)
    real.update(*disks(a=19))
    with pytest.raises(fault.Forbidden):
        real.update(*disks(a=20))


def test_an_audit_blames_only_the_excess():
    real = plane(TEN, *disks(a=6, b=4, c=1), make(Disk, "d", namespace="other", size=10))
    assert refused(real.audit([Disk])) == ["c"]


def test_a_limit_of_none_is_no_limit_and_any_other_oddity_fails():
    request = Request.create(*disks(a=99), store=testing.stored())
    testing.assert_allowed(rules.Sum(Disk, "spec.size", lambda request: None), request)
    testing.assert_failed(rules.Sum(Disk, "spec.size", lambda request: "lots"), request)


@pytest.mark.parametrize(("path", "limit"), [("spec.sise", 1), ("spec.costs", 1), ("spec.size", "1GB")])
def test_a_sum_that_cannot_work_fails_at_construction(path, limit):
    with pytest.raises(ValueError, match=path):
        rules.Sum(Disk, path, limit)


def test_a_value_that_is_taken_elsewhere_is_refused_without_its_holder():
    real = plane(HOSTS, make(Disk, "hidden", namespace="rival", host="x"))
    with pytest.raises(fault.Conflict) as refusal:
        real.create(make(Disk, "a", host="x"))
    assert str(refusal.value) == "spec.host: must be unique, but the value is taken"


@pytest.mark.parametrize("decorator", [rules.validator, rules.gate])
def test_only_a_rule_that_says_so_reads_other_namespaces(decorator):
    def only_one(request):
        if request.store.count(Disk, None):
            yield fault.Forbidden("there is one already")

    request = Request.create(make(Disk, "a"), store=testing.stored(make(Disk, "b", namespace="other")))
    wide, narrow = decorator(Disk, across_namespaces=True, name="wide")(only_one), decorator(Disk)(only_one)
    testing.assert_denied(wide, request)
    testing.assert_failed(narrow, request, code="cross-namespace-read")
    empty = Request.create(make(Disk, "a"), store=testing.stored())
    testing.assert_failed([wide, narrow], empty, by="only-one", code="cross-namespace-read")


@pytest.mark.parametrize(("mode", "scope"), [(Mode.ENFORCE, None), (Mode.WARN, None), (Mode.OFF, "team")])
def test_only_the_writes_that_such_a_rule_handles_lock_every_namespace(mode, scope):
    pipeline = pipeline_for([Disk], [HOSTS], rollouts={"hosts": Rollout(mode)})
    assert pipeline.lock_scope(Disk.gvk, Operation.CREATE, "team") == scope
    assert pipeline.lock_scope(Disk.gvk, Operation.DELETE, "team") == "team"
    real = ControlPlane(store := SmallStore(), pipeline)
    real.create(make(Disk, "a"))
    real.delete(Disk, "team", "a")
    assert store.locked == [{scope}, {"team"}]


def totals(state):
    return Counter({at: sum(int(o.spec.size or 0) for k, o in state.items() if k[1] == at) for at in ("red", "blue")})


def must_refuse(before, after):
    hosts = [obj.spec.host for obj in after.values() if obj.spec.host]
    return len(hosts) > len(set(hosts)) or any(now > max(10, totals(before)[at]) for at, now in totals(after).items())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("url", ["memory:", "sqlite:///{}/state.db", "postgres"])
def test_exactly_the_writes_that_keep_the_sum_and_the_uniqueness_pass(url, seed, tmp_path, request):
    url = request.getfixturevalue("postgres_url") if url == "postgres" else url.format(tmp_path)
    rng, places, verdicts = random.Random(seed), [(at, name) for at in ("red", "blue") for name in "abcd"], Counter()
    sizes, hosts = [None, 0, 1, "2000m", 4, 6, 9], [None, None, None, *"uvwxyz"]
    with open_store(url, [Disk]) as store:
        ControlPlane(store, pipeline_for([Disk])).create(full := make(Disk, "a", namespace="red", size=14))
        real, state = ControlPlane(store, pipeline_for([Disk], [TEN, HOSTS])), {key(full): full}
        for _ in range(150):
            chosen = rng.sample(places, rng.choice([1, 1, 2, 3]))
            objects = [make(Disk, n, namespace=at, size=rng.choice(sizes), host=rng.choice(hosts)) for at, n in chosen]
            gone = [obj for obj in objects if key(obj) in state and rng.random() < 0.3]
            written = [obj for obj in objects if obj not in gone]
            verb = "apply" if chosen[1:] else "delete" if gone else "update" if key(written[0]) in state else "create"
            after = {at: obj for at, obj in state.items() if at not in map(key, gone)} | {key(o): o for o in written}
            verdicts[verdict := perform(real, verb, written, gone)] += 1
            assert (verdict != "allowed") == must_refuse(state, after), (verb, chosen, verdict)
            state = after if verdict == "allowed" else state
            assert {key(obj): obj.spec for obj in real.list(Disk)} == {at: obj.spec for at, obj in state.items()}
    assert verdicts.keys() == {"allowed", "quota-exceeded", "not-unique"}
