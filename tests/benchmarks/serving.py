"""Durable creates of linked Functions over TLS, against kube-apiserver."""

import statistics

from tests.benchmarks import servers
from tests.benchmarks.load import PATH, creates_per_second, request
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.postgres import running_postgres

COUNT = 600


def rates(replicas, kube, connections, rounds, namespaces=("default",)):
    """Ours and theirs. They take turns, one idle while the other works, so that noise falls on both alike."""
    sides = [([each.endpoint for each in replicas], namespaces), ([kube.endpoint], ("default",))]
    for endpoints, names in sides:
        for namespace in names:
            assert request(endpoints[0], "POST", PATH.format(namespace), function("base")) in (201, 409)
        creates_per_second(endpoints, names, connections, COUNT // 4)  # to warm up
    measured = [[creates_per_second(*side, connections, COUNT) for side in sides] for _ in range(rounds)]
    return map(statistics.median, zip(*measured, strict=True))


def run(workers=(1, 2)):
    with servers.kube_apiserver() as kube:
        yield from on_sqlite(kube)
        yield from on_postgres(kube, workers)


def on_sqlite(kube):
    with servers.ours() as server:
        for connections, label, target in ((1, "1 connection", 1), (16, "16 connections", 1.5)):
            measured = rates([server], kube, connections, rounds=9)
            yield Result(f"creates on SQLite, {label}", *measured, "kube-apiserver", "/s", at_least=target)
        assert request(server.endpoint, "POST", PATH.format("default"), function("dangling", "gone")) == 422
        work, peak = "server memory, at its peak", server.peak_mebibytes()
        yield Result(work, peak, 100, "the goal", "MiB", at_most=1)
        yield Result(work, peak, kube.peak_mebibytes(), "kube-apiserver and etcd", "MiB")


def on_postgres(kube, worker_counts):
    teams = [f"team-{index}" for index in range(16)]
    loads = {
        "1 connection": (0.75, 1, 5),
        "16 connections in 16 namespaces": (1.4, 16, 5, teams),
        "16 connections in one": (None, 16, 5),
    }
    with running_postgres(durable=True) as postgres:
        for workers in worker_counts:
            label = f", {workers} workers" if workers > 1 else ""
            with servers.ours(postgres.database(), f"--workers={workers}") as server:
                for load, (target, *arguments) in loads.items():
                    measured = rates([server], kube, *arguments)
                    work = f"creates on PostgreSQL{label}, {load}"
                    yield Result(work, *measured, "kube-apiserver", "/s", at_least=target)
