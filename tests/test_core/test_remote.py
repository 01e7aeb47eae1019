"""Remote rules, timeouts and failing open."""

import asyncio
import itertools
import threading
import time

import pytest

import fault
from admission import ControlPlane, Operation, Request, Rollout, pipeline_for, rules, testing
from admission._core import _step
from admission.stores import open_store
from tests.objects import kind, make

Disk = kind("Disk", {"size": (int, 1)})
CREATE = Request.create(make(Disk, "a"), store=testing.stored())


def remote(function, **options):
    return rules.validator(Disk, name="billing", remote=True, **options)(function)


def pipeline(*admissions, **rollout):
    return pipeline_for([Disk], admissions, rollouts={admissions[0].name: Rollout(**rollout)})


def plane(*admissions, **rollout):
    return ControlPlane(open_store("memory:", [Disk], lock_timeout=1), pipeline(*admissions, **rollout))


def test_it_is_asked_once_about_the_object_that_is_stored():
    seen, reviews = [], []
    grow = rules.mutator(Disk, name="grow")(lambda request: request.object.patch({"spec": {"size": 2}}))
    real = plane(remote(lambda request: seen.append(request.object) or request.warn("billed")), grow)
    stored = real.create(make(Disk, "", metadata={"generateName": "d-"}), on_review=reviews.append)
    assert [(each.metadata.name, each.metadata.uid, each.spec.size) for each in seen] == [
        (stored.metadata.name, stored.metadata.uid, 2)
    ]
    assert [[each.message for each in review.warnings] for review in reviews] == [["billed"]]


def test_it_is_not_asked_about_a_batch_that_another_rule_refuses():
    seen = []
    with pytest.raises(fault.Forbidden):
        plane(remote(seen.append), rules.Quota(Disk, 1)).apply([make(Disk, "a"), make(Disk, "b")])
    assert not seen


@pytest.mark.parametrize("dry_run", [False, True])
def test_its_denial_stores_nothing(dry_run):
    real = plane(remote(lambda request: [fault.Forbidden("unpaid")]))
    with pytest.raises(fault.Forbidden):
        real.create(make(Disk, "a"), dry_run=dry_run)
    assert not real.list(Disk)


def test_it_has_no_store():
    rule = remote(lambda request: request.store.list(Disk, "team"))
    testing.assert_failed(rule, CREATE, code="no-store")


@pytest.mark.parametrize(("interruptions", "calls"), [(1, 2), (99, 3)])
def test_a_write_starts_over_if_the_old_object_changed_meanwhile(interruptions, calls):
    store, sizes, olds = open_store("memory:", [Disk], lock_timeout=1), itertools.count(10), []
    other = ControlPlane(store, pipeline_for([Disk]))
    other.create(make(Disk, "a"))

    def billing(request):
        olds.append(request.old.spec.size)
        if len(olds) <= interruptions:
            other.update(make(Disk, "a", size=next(sizes)))

    real = ControlPlane(store, pipeline(remote(billing, operations=[Operation.UPDATE])))
    try:
        assert real.update(make(Disk, "a", size=2)).spec.size == 2
    except fault.Conflict as conflict:
        assert interruptions > calls and conflict.code == "kept-changing"
    assert olds == [1, 10, 11][:calls]


def test_an_async_rule_keeps_one_loop_and_takes_the_callers_if_there_is_one():
    loops = []

    async def billing(request):
        loops.append(asyncio.get_running_loop())
        yield fault.Forbidden("unpaid")

    async def admit(timeout):
        with pytest.raises(fault.Forbidden):
            await pipeline(remote(billing), timeout=timeout).admit_async(CREATE)
        assert loops[-1] is asyncio.get_running_loop()

    for timeout in (None, 30):
        testing.assert_denied(pipeline(remote(billing), timeout=timeout), CREATE)
    assert loops[0] is loops[1]
    for timeout in (None, 30):
        asyncio.run(admit(timeout))


def test_a_hung_rule_is_abandoned_and_an_async_one_is_cancelled():
    release, cancelled = threading.Event(), threading.Event()

    async def waits(request):
        try:
            await asyncio.sleep(100)
        finally:
            cancelled.set()

    for rule in (remote(lambda request: release.wait(100) and ()), remote(waits)):
        testing.assert_failed(pipeline(rule, timeout=0.05), CREATE, by="billing", code="admission-timeout")
        testing.assert_failed(pipeline(rule, timeout=0.05, fail_open=True), CREATE, fail_open=True)
    release.set()
    assert cancelled.wait(10)


@pytest.mark.parametrize("reads", [False, True])
def test_a_local_rule_times_out_at_its_next_read_or_its_end(reads):
    reached = []

    @rules.validator(Disk)
    def slow(request):
        time.sleep(0.03)
        reached.append(reads and request.store.count(Disk, "team"))

    with pytest.raises(fault.Unavailable, match="slow"):
        plane(slow, timeout=0.01).create(make(Disk, "a"))
    assert bool(reached) != reads


def denies_then_crashes(request):
    yield fault.Forbidden("no")
    raise KeyError


def denies_late(request):
    time.sleep(0.03)
    yield fault.Forbidden("no")


@pytest.mark.parametrize("body", [denies_then_crashes, denies_late])
def test_failing_open_lets_no_denial_through(body):
    with pytest.raises(fault.Forbidden):
        plane(rules.validator(Disk)(body), timeout=0.01, fail_open=True).create(make(Disk, "a"))


def test_failing_open_does_not_cover_the_store():
    class Broken:
        def list(self, kind, namespace):
            raise OSError

    request = Request.create(make(Disk, "a"), store=Broken())
    testing.assert_failed(pipeline(rules.Quota(Disk, 1), fail_open=True), request, code="store-failed")


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "2", True])
def test_a_timeout_must_be_a_positive_number(timeout):
    with pytest.raises(ValueError, match="timeout"):
        Rollout(timeout=timeout)


def test_it_has_a_timeout_by_default(monkeypatch):
    monkeypatch.setattr(_step, "REMOTE_TIMEOUT", 0.05)
    with pytest.raises(fault.Unavailable, match="took more than"):
        plane(remote(lambda request: asyncio.sleep(600))).create(make(Disk, "a"))


@pytest.mark.parametrize(("fail_open", "stored"), [(False, 0), (True, 20)])
def test_a_batch_waits_for_one_timeout_only(fail_open, stored):
    asked = []
    real = plane(remote(lambda request: asked.append(1) or asyncio.sleep(600)), timeout=0.05, fail_open=fail_open)
    real.sync(make(Disk, f"d{number}") for number in range(20))
    assert (len(asked), len(real.list(Disk))) == (1, stored)


def test_a_rule_that_exits_fails_only_its_own_write():
    async def exits_once(request):
        if request.name == "first":
            raise SystemExit

    with pytest.raises(fault.Internal, match="crashed"):
        (real := plane(remote(exits_once))).create(make(Disk, "first"))
    assert real.create(make(Disk, "second")).metadata.uid
