"""How writes, reads and reloads share the process."""

import asyncio
import threading
import time
from types import SimpleNamespace

import pytest
from admission.server._writers import Writers

import fault
from admission.cli._reloads import YieldingToReloads
from admission.stores import open_store
from api_types.v1alpha1 import KINDS


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def test_a_crowd_in_one_namespace_has_32_writes_in_flight_and_leaves_threads_for_others():
    running, go, writers = [], threading.Event(), Writers()

    async def main():
        crowd = asyncio.gather(*(writers.run("a", lambda: running.append(1) or go.wait(60)) for _ in range(300)))
        await until(lambda: len(running) >= 32)
        in_flight = await writers.run("b", lambda: len(running))
        go.set()
        assert all(await crowd)
        return in_flight

    assert asyncio.run(main()) == 32


def test_time_in_the_queue_counts_towards_the_lock_timeout(monkeypatch):
    monkeypatch.setattr("admission.server._writers._MOST_IN_A_NAMESPACE", 1)
    store, writers, offered = open_store("memory:", KINDS, lock_timeout=0.05), Writers(), []
    store._writer = SimpleNamespace(acquire=lambda timeout: offered.append(timeout))

    async def main():
        await asyncio.gather(
            writers.run("a", lambda: time.sleep(0.2)), writers.run("a", store.transaction({"a"}).__enter__)
        )

    with pytest.raises(fault.Unavailable, match="held the lock"):
        asyncio.run(main())
    assert offered == [0]


@pytest.mark.parametrize("reloading", [False, True])
def test_during_a_reload_requests_wait_for_those_before_them_but_probes_do_not(reloading):
    async def main():
        started, answer = [], asyncio.Event()

        async def inner(scope, receive, send):
            started.append(scope["path"])
            await answer.wait()
            await send({})

        async def never_read(message):
            await asyncio.Event().wait()

        app = YieldingToReloads(inner, SimpleNamespace(running=reloading))
        paths = [*(f"/{number}" for number in range(10)), "/readyz"]
        requests = [asyncio.create_task(app({"path": path}, None, never_read)) for path in paths]
        await until(lambda: "/3" in started)
        await asyncio.sleep(0.05)
        assert started == (["/readyz", *paths[:4]] if reloading else paths)
        answer.set()
        await until(lambda: len(started) == len(requests))

    asyncio.run(main())
