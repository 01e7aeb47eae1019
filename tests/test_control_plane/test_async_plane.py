import asyncio
import contextlib
import contextvars
import inspect
import random
import threading
import time

import pytest

import fault
from admission import AsyncControlPlane, ControlPlane, Request, pipeline_for, rules
from admission.stores import open_store
from tests.objects import ListOnly, kind, make
from tests.test_control_plane.stores import SmallStore

Disk = kind("Disk", {"size": (int, 0)}, status_type=dict[str, str])


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def start(request, tmp_path):
    urls = {"memory": "memory:", "sqlite": f"sqlite:///{tmp_path}/state.db"}
    with open_store(urls.get(request.param) or request.getfixturevalue("postgres_url"), [Disk]) as store:
        yield lambda *admissions, **options: AsyncControlPlane(store, pipeline_for([Disk], admissions, **options))


def rule(body, **options):
    return rules.validator(Disk, name="remote" if options else "local", **options)(body)


async def most_threads_during(*calls):
    before, most, all_done = threading.active_count(), 0, asyncio.gather(*calls, return_exceptions=True)
    while not all_done.done():
        most = max(most, threading.active_count() - before)
        await asyncio.sleep(0.002)
    return most, all_done.result()


def test_it_has_every_method_of_the_blocking_plane_with_the_same_parameters():
    names = {name for name, _ in inspect.getmembers(ControlPlane, inspect.isfunction) if name[0] != "_"}
    for name in names - {"watch_async"}:
        blocking, own = (inspect.signature(getattr(each, name)) for each in (ControlPlane, AsyncControlPlane))
        assert own.parameters == blocking.parameters


def test_every_verb_works_on_a_store_of_your_own():
    async def main(plane):
        disk = await plane.create(make(Disk, "a"))
        disk = await plane.update(disk.patch({"spec": {"size": 1}}))
        await plane.update_status(disk.patch({"status": {"phase": "new"}}))
        await plane.patch(Disk, "team", "a", {"spec": {"size": 2}})
        disk = await plane.patch_status(Disk, "team", "a", {"status": {"phase": "ready"}})
        assert (disk.spec.size, disk.status["phase"], disk) == (2, "ready", await plane.get(Disk, "team", "a"))
        assert len(await plane.apply([make(Disk, "b"), make(Disk, "c")])) == 2
        assert [each.committed for each in await plane.sync([make(Disk, "d")], dry_run=True)] == [False]
        assert [each.allowed async for each in plane.audit([Disk])] == [True] * 3
        assert await plane.namespaces(Disk) == ["team"]
        assert await plane.delete(Disk, "team", "a") == disk
        assert len(await plane.delete_all(Disk, "team")) == 2
        assert (await plane.list(Disk), await plane.apply([])) == ([], [])
        with pytest.raises(fault.NotFound):
            await plane.patch(Disk, "team", "a", {})

    asyncio.run(main(AsyncControlPlane(SmallStore(), pipeline_for([Disk]))))


@pytest.mark.parametrize("remote", [False, True])
def test_many_writes_keep_a_quota_on_few_threads(start, remote):
    plane = start(rules.Quota(Disk, 50), *[rule(lambda request: asyncio.sleep(0.005), remote=True)] * remote)
    most, outcomes = asyncio.run(most_threads_during(*(plane.create(make(Disk, f"d{n}")) for n in range(200))))
    assert [type(each) for each in outcomes if not isinstance(each, fault.Forbidden)] == [Disk] * 50
    assert most < 45


def test_many_calls_of_admit_async_use_few_threads_even_if_they_nest():
    inner = pipeline_for([Disk])

    class Slow(ListOnly):
        async def list(self, kind, namespace):
            await inner.admit_async(Request.create(make(Disk, "inner")))
            return []

    pipeline = pipeline_for([Disk], [rules.Quota(Disk, 1)])
    calls = (pipeline.admit_async(Request.create(make(Disk, "a"), store=Slow())) for _ in range(300))
    most, outcomes = asyncio.run(most_threads_during(*calls))
    assert outcomes == [make(Disk, "a")] * 300
    assert most < 100


def test_rules_and_observers_run_in_the_callers_context_and_only_awaitables_on_its_loop(start):
    caller, seen = contextvars.ContextVar("caller"), set()

    async def on_the_loop(name):
        seen.add(("awaited", caller.get() == name, threading.current_thread() is threading.main_thread()))

    def off_the_loop(request):
        seen.add(("called", caller.get() == request.name, threading.current_thread() is threading.main_thread()))

    local = rule(lambda request: off_the_loop(request) or request.wait(on_the_loop(request.name)))
    remote = rule(lambda request: on_the_loop(request.name), remote=True)
    plane = start(local, remote, observers=[lambda review: off_the_loop(review.request)])

    async def write(name):
        caller.set(name)
        return await plane.create(make(Disk, name))

    _, outcomes = asyncio.run(most_threads_during(*(write(f"d{n}") for n in range(20))))
    assert {type(each) for each in outcomes} == {Disk}
    assert seen == {("awaited", True, True), ("called", True, False)}


def test_a_write_that_is_cancelled_during_its_checks_is_not_stored(start):
    inside, cancelled = threading.Event(), threading.Event()
    plane = start(rule(lambda request: inside.set() or [] * cancelled.wait(20)))

    async def main():
        checked, waiting, kept = (asyncio.create_task(plane.create(make(Disk, name))) for name in "abc")
        await asyncio.to_thread(inside.wait, 20)
        checked.cancel(), waiting.cancel()
        await asyncio.wait([checked, waiting])
        cancelled.set()
        assert [await kept] == await plane.list(Disk)

    asyncio.run(main())


def test_a_batch_that_is_cancelled_at_any_moment_is_stored_whole_or_not_at_all(start):
    plane, chance = start(rule(lambda request: time.sleep(0.0002))), random.Random(1)

    async def write(number):
        with contextlib.suppress(TimeoutError):
            batch = [make(Disk, f"d{number}-{part}", namespace=f"n{number % 3}") for part in "abc"]
            return await asyncio.wait_for(plane.apply(batch), chance.random() * 0.02 * (1 + number // 24))

    async def main():
        answered = [each for at in range(0, 96, 6) for each in await asyncio.gather(*map(write, range(at, at + 6)))]
        for number in range(3):  # which would time out if a lock were still held
            await plane.create(make(Disk, "last", namespace=f"n{number}"), dry_run=True)
        stored = await plane.list(Disk)
        assert {obj for batch in answered for obj in batch or ()} <= {*stored}
        assert len(stored) == 3 * len({each.metadata.name[:-2] for each in stored})

    asyncio.run(main())
