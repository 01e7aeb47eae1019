"""Writes that wait together share a commit, and nothing else about them changes."""

import asyncio
import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission import AsyncControlPlane, ControlPlane, pipeline_for, rules
from admission.control_plane import _combining, _queue
from admission.stores import open_store
from admission.stores._row_writer import RowWriter
from api_types import Reference
from tests.objects import kind, make

Disk = kind("Disk", {"size": (int, 0), "base": (str | None, None)}, references=(Reference("spec.base", to="Disk"),))


@pytest.fixture
def store(database_url):
    with open_store(database_url, [Disk], lock_timeout=20) as opened:
        yield opened


@pytest.fixture
def patient(monkeypatch):
    """So that a busy machine splits no group."""
    monkeypatch.setattr(_combining, "_LONGEST_GROUP", 60)
    monkeypatch.setattr(_queue._Group, "gathers", property(lambda group: group.turns[0].scope == "hold"))
    monkeypatch.setattr(_queue.WriteQueue, "_note_speed", lambda queue, turn: None)


@pytest.fixture
def commits(monkeypatch, patient):
    """How many changes each commit had."""
    sizes, finish = [], RowWriter.finish
    monkeypatch.setattr(_combining.Combination, "cut_off", lambda *arguments, **options: False)
    monkeypatch.setattr(
        RowWriter, "finish", lambda rows, *rest: sizes.append(len(rows._entries)) or finish(rows, *rest)
    )
    return sizes


def plane_on(store, *admissions, **options):
    return ControlPlane(store, pipeline_for([Disk], admissions, **options))


def rule(body):
    return rules.validator(Disk, name="own")(body)


def together(plane, *writes):
    """The outcome of each write. All are waiting, in this order, by the time that the first is checked."""
    inside, queued = threading.Event(), threading.Event()

    def hold(old):
        inside.set()
        queued.wait(20)
        return old

    with plane._store.transaction({"hold"}) as transaction:
        transaction.put(make(Disk, "hold", namespace="hold"))
    with ThreadPoolExecutor(len(writes) + 1) as threads:
        threads.submit(plane.patch, Disk, "hold", "hold", hold)
        inside.wait(20)
        futures = []
        for write in writes:
            futures.append(threads.submit(write))
            while len(plane._queue._waiting) < len(futures):
                time.sleep(0.001)
        queued.set()
    return [each.exception() or each.result() for each in futures]


def creating(plane, *objects):
    return [lambda obj=obj: plane.create(obj) for obj in objects]


def codes(outcomes):
    return [getattr(each, "code", "stored") for each in outcomes]


def names(store):
    return [each.metadata.name for each in store.list(Disk, None) if each.metadata.name != "hold"]


def test_they_share_one_commit_and_each_keeps_its_own_verdict(store, commits):
    plane = plane_on(store, rules.Quota(Disk, 2), rule(lambda request: [] * (1 // (1 - request.object.spec.size))))
    disks = [make(Disk, "a"), make(Disk, "b", base="gone"), make(Disk, "c", size=1), make(Disk, "d"), make(Disk, "e")]
    outcomes = together(plane, *creating(plane, *disks, make(Disk, "f", namespace="other")))
    assert codes(outcomes) == [
        "stored",
        "reference-not-found",
        "admission-crashed",
        "stored",
        "quota-exceeded",
        "stored",
    ]
    assert commits[-1] == 3
    assert [each for each in outcomes if isinstance(each, Disk)] == [
        *plane.list(Disk, "team"),
        *plane.list(Disk, "other"),
    ]


def test_every_verb_can_be_combined(store, commits):
    a, _, _ = (plane := plane_on(store)).apply(make(Disk, name) for name in "abc")
    outcomes = together(
        plane,
        lambda: plane.update(a.patch({"spec": {"size": 1}})),
        lambda: plane.patch(Disk, "team", "b", {"spec": {"size": 2}}),
        lambda: plane.delete(Disk, "team", "c"),
        lambda: plane.apply([make(Disk, "d"), make(Disk, "e", base="d")]),
        lambda: plane.create(make(Disk, "f"), dry_run=True),
    )
    assert (codes(outcomes), commits[-1]) == (["stored"] * 5, 5)
    assert {each.metadata.name: each.spec.size for each in plane.list(Disk, "team")} == {"a": 1, "b": 2, "d": 0, "e": 0}


def test_a_later_write_sees_the_earlier_ones_with_their_versions(store, commits):
    seen = {}
    plane = plane_on(store, rule(lambda request: seen.update({request.name: request.store.get(Disk, "team", "a")})))
    a, _ = plane.apply(make(Disk, name) for name in "ab")
    outcomes = together(
        plane,
        lambda: plane.update(a.patch({"spec": {"size": 1, "base": "b"}})),
        lambda: plane.update(a.patch({"spec": {"size": 2}})),
        lambda: plane.delete(Disk, "team", "b"),
        lambda: plane.create(make(Disk, "c")),
    )
    assert codes(outcomes) == ["stored", "stale-version", "still-referenced", "stored"]
    assert seen["c"] == outcomes[0]


def test_a_rule_that_reads_the_store_itself_sees_the_writes_before_it(store, commits):
    plane = plane_on(store, rule(lambda request: [fault.Forbidden("full")] * store.count(Disk, "team")))
    assert codes(together(plane, *creating(plane, make(Disk, "a"), make(Disk, "b"))))[:1] == ["stored"]
    assert names(store) == ["a"]


def test_a_rule_runs_on_its_callers_thread_and_in_its_context(store, commits):
    caller, seen = contextvars.ContextVar("caller", default=None), set()
    plane = plane_on(
        store, rule(lambda request: seen.add(caller.get() in (None, (request.name, threading.get_ident()))))
    )

    def write(name):
        caller.set((name, threading.get_ident()))
        return plane.create(make(Disk, name))

    assert codes(together(plane, *(lambda name=name: write(name) for name in "abc"))) == ["stored"] * 3
    assert (seen, commits[-1]) == ({True}, 3)


def test_a_write_that_cannot_be_put_takes_no_other_with_it(store, commits, monkeypatch):
    plane, row_for = plane_on(store), RowWriter.row_for
    monkeypatch.setattr(
        RowWriter, "row_for", lambda rows, obj, **rest: 1 // (1 - obj.spec.size) and row_for(rows, obj, **rest)
    )
    outcomes = together(plane, *creating(plane, make(Disk, "a"), make(Disk, "b", size=1), make(Disk, "c")))
    assert (codes(outcomes), names(store)) == (["stored", "store-failed", "stored"], ["a", "c"])


def test_if_the_commit_fails_no_write_is_acknowledged_and_the_next_works(store, commits, monkeypatch):
    heard, finish = [], RowWriter.finish
    monkeypatch.setattr(
        RowWriter, "finish", lambda rows, *rest: 1 // (2 - len(rows._entries)) * 0 or finish(rows, *rest)
    )
    plane = plane_on(store, observers=[heard.append])
    outcomes = together(plane, *creating(plane, make(Disk, "a"), make(Disk, "b", base="gone"), make(Disk, "c")))
    assert (codes(outcomes), names(store)) == (["store-failed"] * 3, [])
    assert not any(each.committed for each in heard if each.request.name != "hold")
    assert plane.create(make(Disk, "a")).metadata.resource_version


@pytest.mark.parametrize("other_namespace", ["team", "other"])
def test_a_finished_write_does_not_wait_for_a_slow_one_after_it(store, patient, other_namespace):
    first_is_done = threading.Event()
    plane = plane_on(store, rule(lambda request: [] if request.name != "slow" or first_is_done.wait(20) else [1 / 0]))
    first, slow = creating(plane, make(Disk, "first", namespace=other_namespace), make(Disk, "slow", base="first"))
    outcomes = together(plane, lambda: (first(), first_is_done.set())[0], slow)
    assert codes(outcomes) == ["stored", "stored" if other_namespace == "team" else "reference-not-found"]


def test_on_postgres_a_slow_rule_holds_up_only_its_own_namespace(postgres_url, patient):
    other_is_done = threading.Event()
    with open_store(postgres_url, [Disk]) as store:
        plane = plane_on(
            store, rule(lambda request: [] if request.name != "slow" or other_is_done.wait(20) else [1 / 0])
        )
        slow, other = creating(plane, make(Disk, "slow"), make(Disk, "quick", namespace="other"))
        assert codes(together(plane, slow, lambda: (other(), other_is_done.set())[0])) == ["stored"] * 2


def test_on_postgres_a_namespace_that_another_replica_has_locked_holds_up_no_other(postgres_url, patient):
    with open_store(postgres_url, [Disk], lock_timeout=1) as store, open_store(postgres_url, [Disk]) as replica:
        plane = plane_on(store)
        with replica.transaction({"team"}):
            outcomes = together(plane, *creating(plane, make(Disk, "a"), make(Disk, "b", namespace="other")))
    assert codes(outcomes) == ["lock-timeout", "stored"]


def test_a_write_that_waits_too_long_in_the_queue_is_unavailable_and_never_runs(database_url):
    seen, go_on = [], threading.Event()

    async def main(plane):
        slow = asyncio.create_task(plane.create(make(Disk, "slow")))
        await asyncio.sleep(0)
        with pytest.raises(fault.Unavailable, match="held the lock"):
            await plane.create(make(Disk, "late"))
        go_on.set()
        await slow

    with open_store(database_url, [Disk], lock_timeout=0.2) as store:
        waits = rule(lambda request: seen.append(request.name) or [] * go_on.wait(20))
        asyncio.run(main(AsyncControlPlane(store, pipeline_for([Disk], [waits]))))
        assert seen == names(store) == ["slow"]


def test_rules_hold_however_often_a_check_is_cut_off(store, monkeypatch):
    monkeypatch.setattr(_queue, "_SLOW", 0.001)
    monkeypatch.setattr(_queue.WriteQueue, "_note_speed", lambda queue, turn: None)
    plane = plane_on(store, rule(lambda request: time.sleep(request.object.spec.size / 250)), rules.Quota(Disk, 20))
    with ThreadPoolExecutor(8) as threads:
        disks = (make(Disk, f"d{number}", namespace=f"n{number % 3}", size=number % 2) for number in range(120))
        futures = [threads.submit(plane.create, each) for each in disks]
    stored = [each.result() for each in futures if not isinstance(each.exception(), fault.Forbidden)]
    assert len(stored) == 60
    assert {*stored} == {*plane.list(Disk)}
