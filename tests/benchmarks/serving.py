"""Durable creates of linked Functions over TLS, against kube-apiserver. One server runs at a time."""

import contextlib
import statistics

from tests.benchmarks import servers
from tests.benchmarks.load import PATH, creates_per_second, request
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.postgres import running_postgres

COUNT, ROUNDS = 1500, 3


def rate(running, connections, namespaces=("default",)):
    endpoints = [server.endpoint for server in running]
    for namespace in namespaces:
        assert request(endpoints[0], "POST", PATH.format(namespace), function("base")) in (201, 409)
    creates_per_second(endpoints, namespaces, connections, COUNT // 10)  # to warm up
    return statistics.median(creates_per_second(endpoints, namespaces, connections, COUNT) for _ in range(ROUNDS))


def run():
    with servers.kube_apiserver() as kube:
        theirs = {connections: rate([kube], connections) for connections in (1, 16)}
        their_memory = kube.peak_mebibytes()

    with servers.ours() as server:
        for connections, reference in theirs.items():
            work = f"creates on SQLite, {connections} connection{'s' * (connections > 1)}"
            yield Result(work, rate([server], connections), reference, "kube-apiserver", "/s", at_least=2)
        assert request(server.endpoint, "POST", PATH.format("default"), function("dangling", "gone")) == 422
        yield Result("server memory, at its peak", server.peak_mebibytes(), 100, "the goal", "MiB", at_most=1)
        yield Result(
            "server memory, at its peak", server.peak_mebibytes(), their_memory, "kube-apiserver and etcd", "MiB"
        )

    with running_postgres(durable=True) as postgres, contextlib.ExitStack() as stack:
        url, replicas = postgres.database(), []
        for label in ("1 replica", "2 replicas"):
            replicas.append(stack.enter_context(servers.ours(url)))
            work = f"creates on PostgreSQL, {label}"
            if len(replicas) == 1:
                yield Result(f"{work}, 1 connection", rate(replicas, 1), theirs[1], "kube-apiserver", "/s")
            yield Result(f"{work}, 16 connections", rate(replicas, 16), theirs[16], "kube-apiserver", "/s")
            spread = rate(replicas, 16, [f"team-{index}" for index in range(16)])
            yield Result(f"{work}, 16 connections in 16 namespaces", spread, theirs[16], "kube-apiserver", "/s")
