import asyncio
import gc
import multiprocessing
import random
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import attrs
import pytest

import fault
from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from tests.objects import kind, make
from tests.test_control_plane.stores import SmallStore

Disk = kind("Disk", {"size": (int, 0)})
Zone = kind("Zone", namespaced=False)
KINDS = (Disk, Zone)


def plane_on(store):
    return ControlPlane(store, pipeline_for(KINDS))


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return "memory:" if request.param == "memory" else f"sqlite:///{tmp_path}/state.db"


@pytest.fixture
def plane(url):
    with open_store(url, KINDS, log_size=1000) as store:
        yield plane_on(store)


def told(events):
    return [(each.type, each.object.metadata.name) for each in events]


def test_without_a_version_a_watch_starts_with_the_current_objects_oldest_first(plane):
    plane.apply([make(Disk, "b"), make(Disk, "a"), make(Disk, "elsewhere", namespace="other")])
    watch = plane.watch(Disk, "team", timeout=120)
    assert told([next(watch), next(watch)]) == [("ADDED", "b"), ("ADDED", "a")]
    plane.delete(Disk, "other", "elsewhere")
    plane.delete(Disk, "team", "a")
    assert told([next(watch)]) == [("DELETED", "a")]


def test_a_waiting_watcher_hears_of_a_later_write(plane):
    watch = plane.watch(Disk, after=plane.list(Disk).version, timeout=120)
    (timer := threading.Timer(0.1, plane.create, [make(Disk, "a")])).start()
    assert told([next(watch)]) == [("ADDED", "a")]
    timer.join()


def test_leaving_a_selector_shows_the_old_content_under_the_new_version(plane):
    start = plane.create(make(Disk, "a", metadata={"labels": {"tier": "gold"}})).metadata.resource_version
    left = plane.update(make(Disk, "a", size=2))
    [event] = plane.watch(Disk, after=start, labels={"tier": "gold"}, timeout=0)
    assert event.type == "DELETED"
    assert event.object.spec.size == 0
    assert event.object.metadata.resource_version == left.metadata.resource_version


@pytest.mark.parametrize(
    ("fields", "names"),
    [("metadata.name=b,", ["b"]), ("metadata.name!=b", ["a"]), ("metadata.name==a,metadata.name=b", [])],
)
def test_a_list_and_a_watch_select_by_field(plane, fields, names):
    start = plane.list(Disk).version
    plane.apply([make(Disk, "a"), make(Disk, "b")])
    assert [each.metadata.name for each in plane.list(Disk, "team", fields=fields)] == names
    assert [name for _, name in told(plane.watch(Disk, after=start, fields=fields, timeout=0))] == names


def test_the_log_is_bounded_and_a_quiet_watch_keeps_up_with_it(url):
    with open_store(url, KINDS, log_size=20) as store:
        plane = plane_on(store)
        start = version = plane.list(Zone).version
        for size in range(60):
            plane.apply([make(Disk, "a", size=size)])
            watch = plane.watch(Zone, after=version, timeout=0)
            assert not list(watch)
            version = watch.version
        with pytest.raises(fault.Gone, match="list again"):
            next(plane.watch(Zone, after=start))


def test_a_watcher_that_stops_reading_holds_up_no_write_and_is_dropped(plane):
    plane.create(make(Disk, "first"))
    next(watch := plane.watch(Disk, timeout=120))
    plane.apply(make(Disk, f"d{number}") for number in range(1500))
    with pytest.raises(fault.Gone):
        list(watch)


def test_a_watcher_that_lags_reads_every_change_from_the_log(plane):
    plane.create(make(Disk, "first"))
    next(watch := plane.watch(Disk, timeout=120))
    written = plane.apply(make(Disk, f"d{number}") for number in range(700))
    assert [next(watch).object for _ in written] == written


@pytest.mark.parametrize(
    "options",
    [
        {"after": "abc"},
        {"after": "-1"},
        {"after": "9" * 30},
        {"after": 5},
        {"labels": "a in"},
        {"fields": "spec.size=1"},
    ],
)
def test_a_bad_cursor_or_selector_is_refused_at_the_call(options):
    with pytest.raises(fault.BadRequest):
        plane_on(open_store("memory:", KINDS)).watch(Disk, **options)


def test_a_store_with_no_log_says_so():
    plane = plane_on(SmallStore())
    assert plane.list(Disk).version is None
    with pytest.raises(fault.Internal, match="no change log"):
        plane.watch(Disk)


def test_every_page_of_a_list_has_the_version_of_the_first(plane):
    plane.apply([make(Disk, "a"), make(Disk, "b")])
    first = plane.list(Disk, limit=1)
    plane.delete(Disk, "team", "a")
    assert plane.list(Disk, limit=1, after=first.next).version == first.version


def test_a_hundred_async_watchers_share_one_reader_and_leave_nothing_behind(plane, monkeypatch):
    def readers():
        return sum(each.name == "admission-watch" for each in threading.enumerate())

    async def hear(version):
        events = plane.watch_async(Disk, after=version, timeout=120)
        return told([await anext(events) for _ in range(3)])

    async def main():
        version = plane.list(Disk).version
        listeners = asyncio.gather(*(hear(version) for _ in range(100)))
        for name in "abc":
            await asyncio.sleep(0.1)
            await asyncio.to_thread(plane.create, make(Disk, name))
            assert name == "c" or 0 < readers() <= others + 1
        return await listeners

    others = readers()
    assert asyncio.run(main()) == [[("ADDED", name) for name in "abc"]] * 100
    gc.collect()
    for _ in range(200):
        if not readers():
            break
        time.sleep(0.05)
    assert not readers()


def write_at_random(url, seed):
    dice = random.Random(seed)
    with open_store(url, KINDS, lock_timeout=60) as store:
        plane = plane_on(store)
        for _ in range(80):
            namespace, labels = dice.choice(["one", "two", "three"]), dice.choice([{}, {"hot": "yes"}])
            disks = [
                make(Disk, name, namespace=namespace, metadata={"labels": labels}, size=dice.randrange(9))
                for name in dice.sample("abcde", 2)
            ]
            if dice.random() < 0.2:
                plane.delete_all(Disk, namespace, fields=f"metadata.name!={dice.choice('abcde')}")
            else:
                plane.apply(disks)


def assert_events_lead_to_each_list(lists, events):
    def by_key(objects):
        return {(obj.metadata.namespace, obj.metadata.name): obj for obj in objects}

    state, events = by_key(lists[0]), events[::-1]
    assert len(lists) > 3
    for later in lists[1:]:
        while events and int(events[-1].object.metadata.resource_version) <= int(later.version):
            [(key, obj)] = by_key([(event := events.pop()).object]).items()
            assert (state.pop(key, None) is None) == (event.type == "ADDED")
            state |= {} if event.type == "DELETED" else {key: obj}
        assert state == by_key(later)


def test_a_list_plus_its_events_equals_every_later_list(database_url):
    with open_store(database_url, KINDS) as store, ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        plane, writers = plane_on(store), [pool.submit(write_at_random, database_url, seed) for seed in range(4)]
        by_labels, are_done = {labels: [plane.list(Disk, labels=labels)] for labels in ("", "hot")}, False
        while not are_done:
            time.sleep(0.01)
            are_done = all(each.done() for each in writers)
            for labels, lists in by_labels.items():
                if (page := plane.list(Disk, labels=labels)).version != lists[-1].version:
                    lists.append(page)
        assert [each.result() for each in writers] == [None] * 4
        for labels, lists in by_labels.items():
            events = [*plane.watch(Disk, after=lists[0].version, labels=labels, timeout=0)]
            assert_events_lead_to_each_list(lists, events)


def test_a_watch_shows_nothing_of_a_kind_that_only_inherits_from_its_own(url):
    fast = attrs.frozen(kw_only=True)(type("FastDisk", (Disk,), {}))
    with open_store(url, [Disk, fast]) as store:
        plane = ControlPlane(store, pipeline_for([Disk, fast]))
        disks, fast_disks = (plane.watch(each, after=plane.list(each).version, timeout=120) for each in (Disk, fast))
        for name in "abc":  # the later rounds are served by the reader that the watchers share
            plane.apply([make(fast, f"fast-{name}"), make(Disk, name)])
            assert told([next(fast_disks), next(disks)]) == [("ADDED", f"fast-{name}"), ("ADDED", name)]
            time.sleep(0.06)
