"""How requests and reloads share the process."""

import asyncio
from types import SimpleNamespace

import pytest

from admission.cli._reloads import YieldingToReloads


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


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
