"""What the change log costs a write, and how a cascade grows."""

import contextlib
import statistics
import tempfile
import time
from unittest import mock

from admission import ControlPlane, Pipeline, builtin, pipeline_for
from admission._storage import MemoryLog
from admission.stores import open_store
from admission.stores._row_writer import RowWriter
from api_types import Reference
from api_types.v1alpha1 import KINDS, Function
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.objects import kind, make
from tests.postgres import running_postgres

Node = kind(
    "Node", {"parent": (str | None, None)}, references=(Reference("spec.parent", to="Node", on_delete="cascade"),)
)


@contextlib.contextmanager
def without_log():
    """No store offers this. With no entries, a SQL store writes its rows as it would if it had no log."""

    def finish(rows, *arguments, real=RowWriter.finish):
        rows._entries.clear()
        return real(rows, *arguments)

    with (
        mock.patch.object(RowWriter, "finish", finish),
        mock.patch.object(MemoryLog, "append", lambda _, old, new: new),
    ):
        yield


def creates(plane, prefix):
    times = []
    for index in range(100):
        started = time.perf_counter()
        plane.create(Function.from_dict(function(f"{prefix}-{index}", "base")))
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1e6


def log_cost(url):
    with open_store(url, KINDS) as store:
        (plane := ControlPlane(store, Pipeline(builtin.admissions()))).create(Function.from_dict(function("base")))
        rounds = []
        for number in range(15):
            logged = creates(plane, f"a{number}")
            with without_log():
                rounds.append((logged, creates(plane, f"b{number}")))
    return map(statistics.median, zip(*rounds, strict=True))


def cascade_seconds(url, size):
    """Half of the objects form one chain, and the others hang from it."""
    with open_store(url, [Node]) as store:
        plane = ControlPlane(store, pipeline_for([Node]))
        parents = (None, *(f"n{min(index - 1, index % (size // 2))}" for index in range(1, size)))
        plane.apply(make(Node, f"n{index}", parent=parent) for index, parent in enumerate(parents))
        started = time.perf_counter()
        plane.delete(Node, "team", "n0")
        seconds = time.perf_counter() - started
        assert not plane.list(Node)
    return seconds


def run():
    with tempfile.TemporaryDirectory() as folder, running_postgres(durable=True) as postgres:
        files = (f"sqlite:///{folder}/{number}.db" for number in range(100))
        for name, url in {
            "memory": lambda: "memory:",
            "SQLite": lambda: next(files),
            "PostgreSQL": postgres.database,
        }.items():
            yield Result(f"create with the change log, {name}", *log_cost(url()), "without", "µs", at_most=1.15)
            large, small = (min(cascade_seconds(url(), size) for _ in range(2)) for size in (10_000, 1000))
            yield Result(f"cascade over 10,000 objects, {name}", large, small, "over 1,000", "s", at_most=12)
