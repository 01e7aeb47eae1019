"""What a watch does when it is interrupted, what it holds, and what it shares."""

import asyncio
import contextlib
import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission import ControlPlane, pipeline_for
from admission._storage import READ_BYTES
from admission.control_plane import _feed
from admission.stores import open_store
from api_types import Version
from tests.objects import kind, make
from tests.test_stores.kinds import run_script
from tests.test_stores.test_log_secrets import Login

Note, Other = (kind(name, {"text": (str, "")}) for name in ("Note", "Other"))
KINDS = (Note, Other, Login)


@contextlib.contextmanager
def opened(url, kinds=KINDS, **options):
    with open_store(url, kinds, **options) as store:
        yield ControlPlane(store, pipeline_for(kinds))


@pytest.fixture
def plane(any_url):
    with opened(any_url) as plane:
        yield plane


def from_now(plane, kind=Note, namespace=None, **options):
    return plane.watch(kind, namespace, after=plane.list(kind).version, timeout=20, **options)


def test_a_version_ahead_of_the_log_is_gone_each_time_it_is_asked(plane):
    watch = plane.watch(Note, after=str(int(plane.list(Note).version) + 1))
    for _ in range(2):
        with pytest.raises(fault.Gone):
            next(watch)


def test_a_version_that_was_lost_in_a_restore_is_gone_however_much_is_written_since(database_url):
    tables = ("admission_objects", "admission_terms", "admission_counts", "admission_log")
    with opened(database_url) as plane:
        kept = plane.create(make(Note, "kept")).metadata.resource_version
        run_script(database_url, ";".join(f"CREATE TABLE saved_{each} AS SELECT * FROM {each}" for each in tables))
        lost = plane.create(make(Note, "lost")).metadata.resource_version
        run_script(database_url, ";".join(f"DELETE FROM {t}; INSERT INTO {t} SELECT * FROM saved_{t}" for t in tables))
        plane.apply(make(Note, name) for name in "abc")
        assert [each.object.metadata.name for each in plane.watch(Note, after=kept, timeout=0)] == ["a", "b", "c"]
        with pytest.raises(fault.Gone):
            next(plane.watch(Note, after=lost, timeout=0))


def test_a_change_in_a_dropped_version_is_gone(database_url):
    old = kind("Disk", {"gigs": int}, version="example.com/v1")
    renamed = Version("example.com/v1", renamed={"spec.gigs": "spec.size"})
    new, last = (kind("Disk", {"size": int}, version="example.com/v2", versions=each) for each in ((renamed,), ()))
    with opened(database_url, [old]) as plane:
        start = plane.list(old).version
        plane.create(make(old, "a", gigs=5))
    with open_store(database_url, [new]) as store:
        store.migrate()
    with opened(database_url, [last]) as plane, pytest.raises(fault.Gone):
        next(plane.watch(last, after=start))


def test_the_version_of_a_waiting_watch_follows_the_log_and_another_thread_can_close_it(any_url):
    with opened(any_url, log_size=10) as plane, ThreadPoolExecutor(1) as pool:
        heard = pool.submit(list, watch := from_now(plane, Note, "quiet"))
        for number in range(14):
            latest = plane.create(make(Note if number % 2 else Other, f"n{number}")).metadata.resource_version
            deadline = time.monotonic() + 10
            while watch.version != latest and time.monotonic() < deadline:
                time.sleep(0.005)
            assert watch.version == latest
        watch.close()
        assert (heard.result(5), watch.version) == ([], latest)


def test_waits_that_are_cancelled_at_random_lose_nothing(plane):
    async def main():
        watch, heard, dice = plane.watch_async(Note, after=plane.list(Note).version), [], random.Random(1)
        writing = asyncio.create_task(asyncio.to_thread(lambda: [plane.create(make(Note, f"n{n}")) for n in range(30)]))
        async with asyncio.timeout(30):
            while len(heard) < 30:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(dice.choice([0, 0.0005, 0.05])):
                        heard.append((await anext(watch)).object)
            waiting = asyncio.ensure_future(anext(watch, "closed"))
            await asyncio.sleep(0.01)
            await watch.aclose()
            assert (heard, await waiting) == (await writing, "closed")

    asyncio.run(main())


def test_a_read_is_bounded_in_bytes_and_reads_in_turn_give_every_change(any_url):
    with open_store(any_url, KINDS) as store:
        plane, dice = ControlPlane(store, pipeline_for(KINDS)), random.Random(2)
        after, heard = store.change_log.version(), []
        sizes = [dice.choice([0, 100_000, 300_000]) for _ in range(24)]
        written = [plane.create(make(dice.choice(KINDS[:2]), f"n{n}", text="x" * size)) for n, size in enumerate(sizes)]
        while after < store.change_log.version():
            events, after = store.change_log.read([Note], after, 3)
            assert len(events) <= 3 and sum(len(each.object.spec.text) for each in events[1:]) <= READ_BYTES
            heard += [each.object for each in events]
        assert heard == [each for each in written if type(each) is Note]


def test_the_log_is_bounded_in_bytes(any_url, monkeypatch):
    for module in ("_storage._log", "stores._row_writer"):
        monkeypatch.setattr(f"admission.{module}.log_bytes", lambda size: 550_000)
    with opened(any_url) as plane:
        written = [plane.apply([make(Note, "a", text=str(turn) * 100_000)])[0] for turn in range(9)]
        assert len([*plane.watch(Note, after=written[3].metadata.resource_version, timeout=0)]) == 5
        with pytest.raises(fault.Gone):
            next(plane.watch(Note, after=written[2].metadata.resource_version))


def test_a_quiet_watch_survives_a_burst_that_the_shared_cache_cannot_hold(monkeypatch):
    monkeypatch.setattr(_feed, "_CACHED_BYTES", 1000)
    with opened("memory:", log_size=20) as plane:
        watch = from_now(plane)
        assert plane.create(make(Note, "first")) == next(watch).object
        for number in range(24):
            time.sleep(0.03 if number else 0.3)
            plane.create(make(Other, f"n{number}"))
        written = plane.apply(make(Note, f"n{number}", text="x" * 500) for number in range(5))
        time.sleep(0.2)
        assert _feed.feed_of(plane._store.change_log)._cached_bytes <= 1000
        assert [next(watch).object for _ in written] == written


def test_a_write_wakes_only_the_watchers_of_its_kind_and_namespace():
    with opened("memory:") as plane:
        places, woken = [(Note, "team"), (Note, None), (Note, "else"), (Other, "team")], set()
        feed, cursors = _feed.feed_of(plane._store.change_log), [_feed.Cursor(0) for _ in places]

        def settle(expected):
            deadline = time.monotonic() + 10
            while woken != expected and time.monotonic() < deadline:
                time.sleep(0.01)
            time.sleep(0.1)
            assert woken == expected
            woken.clear()

        for cursor, place in zip(cursors, places, strict=True):
            cursor.wake = lambda place=place: woken.add(place)
            feed.follow(cursor, *place)
        settle({*places})
        plane.create(make(Note, "a"))
        settle({*places[:2]})


def test_watchers_share_an_event_with_a_secret_but_not_once_it_is_replaced(plane):
    first, second, late = (from_now(plane, Login) for _ in range(3))
    plane.create(make(Login, "a", password="old"))
    assert (held := next(first)) is next(second)
    plane.update(make(Login, "a", password="new"))
    assert [each.object.spec.password for each in (held, next(late), next(late))] == ["old", "", "new"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_of_a_fork_hears_through_a_new_watch_and_through_one_that_it_inherits(plane):
    def hear(name, *watches):
        with ThreadPoolExecutor() as pool:
            heard = pool.map(next, watches)
            time.sleep(0.2)
            plane.create(make(Note, name))
            assert {each.object.metadata.name for each in heard} == {name}

    hear("parent", inherited := from_now(plane))
    child = multiprocessing.get_context("fork").Process(target=lambda: hear("child", inherited, from_now(plane)))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
    hear("later", from_now(plane))
