"""The cost of a write among 100,000 objects, against among 100."""

import contextlib
import statistics
import tempfile
import time

import pytest

import fault
from admission import ControlPlane, Pipeline, builtin
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Function, KVStore
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.objects import make
from tests.postgres import running_postgres

ROUNDS = 200
TABLES = [{"name": "used"}, {"name": "spare"}]


def filled(store, size):
    """Half are Functions that all link to one and use one table, and half are KVStores, as many as the quota allows."""
    plane = ControlPlane(store, Pipeline(builtin.admissions(max_kv_stores=size // 2)))
    functions = [function("base"), *(function(f"fn-{index}", "base") for index in range(size // 2 - 1))]
    for each in functions:
        each["spec"]["kv"] = [{"alias": "data", "store": "kv-0", "table": "used"}]
    stores = (make(KVStore, f"kv-{index}", namespace="default", tables=TABLES) for index in range(size // 2))
    plane.apply([*map(Function.from_dict, functions), *stores])
    return plane


def linked_create(plane):
    assert plane.create(Function.from_dict(function("new", "base"))).metadata.uid
    return lambda: plane.delete(Function, "default", "new")


def refused_delete(plane):
    with pytest.raises(fault.Conflict):
        plane.delete(Function, "default", "base")


def quota_check(plane):
    with pytest.raises(fault.Forbidden):
        plane.create(make(KVStore, "new", namespace="default"))


def dropping_an_unused_table(plane):
    plane.patch(KVStore, "default", "kv-0", {"spec": {"tables": TABLES[:1]}})
    return lambda: plane.patch(KVStore, "default", "kv-0", {"spec": {"tables": TABLES}})


def microseconds(write, plane):
    started = time.perf_counter()
    undo = write(plane)
    elapsed = time.perf_counter() - started
    if undo:
        undo()
    return elapsed * 1e6


def run(names=("memory", "SQLite", "PostgreSQL")):
    with tempfile.TemporaryDirectory() as folder, running_postgres(durable=True) as postgres:
        urls = {
            "memory": lambda size: "memory:",
            "SQLite": lambda size: f"sqlite:///{folder}/{size}.db",
            "PostgreSQL": lambda size: postgres.database(),
        }
        for name, url in ((each, urls[each]) for each in names):
            with contextlib.ExitStack() as stack:
                planes = [filled(stack.enter_context(open_store(url(size), KINDS)), size) for size in (100_000, 100)]
                for write in (linked_create, refused_delete, quota_check, dropping_an_unused_table):
                    rounds = [[microseconds(write, plane) for plane in planes] for _ in range(ROUNDS)]
                    large, small = map(statistics.median, zip(*rounds, strict=True))
                    work = f"{write.__name__.replace('_', ' ')} among 100,000, {name}"
                    yield Result(work, large, small, "among 100", "µs", at_most=1.2)
