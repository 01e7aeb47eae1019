"""How soon watchers hear of a write, against kube-apiserver, and what watchers cost in CPU, memory and disk."""

import asyncio
import contextlib
import json
import resource
import secrets
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks import servers
from tests.benchmarks.load import PATH, connect, creates_per_second, exchange, request
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.postgres import running_postgres

FUNCTIONS = PATH.format("default")
OTHER_KINDS = [FUNCTIONS.replace("functions", each) for each in ("configmaps", "secrets", "buckets", "workflows")]
ROUNDS, WRITES, CREATES = 5, 30, 300
STALLED, UPDATES = 1000, 200


@contextlib.asynccontextmanager
async def watchers(endpoint, paths, stalled=False):
    """A connection for writes, and for each path a reader of the body of a watch from now."""
    with contextlib.ExitStack() as stack:
        stack.callback((first := await connect(endpoint))[1].close)
        listed, readers = json.loads((await exchange(first, endpoint, "GET", f"{FUNCTIONS}?limit=1"))[1]), []

        async def start(path):
            reader, writer = await connect(endpoint, cramped=stalled)
            stack.callback(writer.close)
            query = f"watch=true&timeoutSeconds=120&resourceVersion={listed['metadata']['resourceVersion']}"
            writer.write(f"GET {path}?{query} HTTP/1.1\r\nHost: 127.0.0.1\r\n".encode())
            writer.write(f"Authorization: Bearer {endpoint.token}\r\n\r\n".encode())
            assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
            if stalled:
                writer.transport.pause_reading()
                stack.callback(writer.transport.abort)
            return reader

        for first_of_batch in range(0, len(paths), 100):
            readers += await asyncio.gather(*map(start, paths[first_of_batch : first_of_batch + 100]))
        await asyncio.sleep(0.3)  # for the server to settle
        stack.callback((own := await connect(endpoint))[1].close)  # only now, since an idle one is soon closed
        yield own, readers


async def delay(endpoint, count):
    """The median of the milliseconds from sending a create until the last of `count` watchers has its event."""
    delays = []
    async with asyncio.timeout(120), watchers(endpoint, [FUNCTIONS] * count) as (own, readers):
        for name in (f"fn-{secrets.token_hex(6)}" for _ in range(WRITES)):
            body, started = json.dumps(function(name, "base")).encode(), time.perf_counter()
            creating = asyncio.create_task(exchange(own, endpoint, "POST", FUNCTIONS, body))
            events = [await reader.readuntil(b"}\n") for reader in readers]
            delays.append((time.perf_counter() - started) * 1000)
            assert (await creating)[0] == 201 and all(b"ADDED" in each and name.encode() in each for each in events)
            await asyncio.sleep(0.005)
    return statistics.median(delays)


async def rate_beside(endpoint, count):
    async with watchers(endpoint, (OTHER_KINDS * count)[:count]):
        rate = await asyncio.to_thread(creates_per_second, [endpoint], ["default"], 1, CREATES)
    await asyncio.sleep(1.5 if count else 0)  # until the server has stopped reading its log
    return rate


async def cpu_of_a_create(server, paths):
    """The milliseconds of the server's CPU for each, until every watcher of its namespace has its event."""
    async with asyncio.timeout(120), watchers(server.endpoint, paths) as (own, readers):
        concerned = [reader for reader, path in zip(readers, paths, strict=True) if path == FUNCTIONS]
        started = server.cpu_seconds()
        for name in (f"fn-{secrets.token_hex(6)}" for _ in range(CREATES // 3)):
            body = json.dumps(function(name, "base")).encode()
            assert (await exchange(own, server.endpoint, "POST", FUNCTIONS, body))[0] == 201
            assert all([name.encode() in await reader.readuntil(b"}\n") for reader in concerned])
        spent = server.cpu_seconds() - started
    await asyncio.sleep(1.5 if len(paths) > 100 else 0.2)  # until the server has closed them all
    return spent * 1000 / (CREATES // 3)


def cpu(store, server, kube):
    spent = in_turns(*((cpu_of_a_create, each, [FUNCTIONS] * 100) for each in (server, kube)))
    yield Result(f"CPU of a create with 100 watchers, {store}", *spent, "kube-apiserver and etcd", "ms", at_most=1)
    elsewhere = [PATH.format(f"other-{number}") for number in range(1000)]
    spent = in_turns((cpu_of_a_create, server, elsewhere), (cpu_of_a_create, server, []))
    yield Result(f"CPU of a create with 1,000 watchers elsewhere, {store}", *spent, "with none", "ms", at_most=1.5)


async def update_beside_stalled(endpoint):
    """No watcher reads, and one ConfigMap of 1 MB changes again and again."""
    path = OTHER_KINDS[0]
    async with asyncio.timeout(600), watchers(endpoint, [path] * STALLED, stalled=True) as (own, _):
        for turn in range(UPDATES):
            document = {"metadata": {"name": "large"}, "spec": {"data": {"A": f"{turn:05}" * 200_000}}}
            body = json.dumps({"apiVersion": "funcd.io/v1alpha1", "kind": "ConfigMap", **document}).encode()
            status, answer = await exchange(
                own, endpoint, *(("PUT", f"{path}/large") if turn else ("POST", path)), body
            )
            assert status in (200, 201), answer[:300]


def bounds():
    work = f"{UPDATES} updates of 1 MB beside {STALLED:,} stalled watchers"
    with tempfile.TemporaryDirectory() as folder, servers.ours(f"sqlite:///{folder}/state.db") as server:
        asyncio.run(update_beside_stalled(server.endpoint))
        disk = sum(each.stat().st_size for each in Path(folder).iterdir()) / 2**20
        yield Result(f"peak memory, {work}, SQLite", server.peak_mebibytes(), 1536, "the bound", "MiB", at_most=1)
        yield Result(f"disk, {work}, SQLite", disk, 128, "the bound", "MiB", at_most=1)


def in_turns(*measures):
    """The median of each. They take turns, so that noise falls on all alike."""
    rounds = [[asyncio.run(measure(*arguments)) for measure, *arguments in measures] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def on(store, url, kube):
    with servers.ours(url) as server:
        ours = server.endpoint
        for endpoint in (ours, kube.endpoint):
            assert request(endpoint, "POST", FUNCTIONS, function("base")) in (201, 409)
            creates_per_second([endpoint], ["default"], 1, CREATES // 3)  # to warm up
        yield from cpu(store, server, kube)
        rates = in_turns((rate_beside, ours, 100), (rate_beside, ours, 0))
        yield Result(f"creates beside 100 idle watchers, {store}", *rates, "with none", "/s", at_least=0.9)
        for count, label in ((1, "1 watcher"), (100, "100 watchers")):
            delays = in_turns((delay, ours, count), (delay, kube.endpoint, count))
            yield Result(f"from a write to its event, {label}, {store}", *delays, "kube-apiserver", "ms", at_most=2)


def run():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    yield from bounds()
    with servers.kube_apiserver() as kube:
        yield from on("SQLite", "", kube)
        with running_postgres(durable=True) as postgres:
            yield from on("PostgreSQL", postgres.database(), kube)
