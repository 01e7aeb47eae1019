"""The round trips of a large batch on PostgreSQL, and a list by label against a full list."""

import tempfile
import time

from admission import ControlPlane, Pipeline, builtin
from admission.stores import open_store
from api_types.v1alpha1 import KINDS, Function
from tests.benchmarks.results import Result
from tests.benchmarks.workload import function
from tests.postgres import running_postgres
from tests.round_trips import SHAPES, Part, round_trips

COUNT = 10_000


def run(shapes=SHAPES):
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        yield by_label("SQLite", f"sqlite:///{folder}/state.db")
        yield by_label("PostgreSQL", postgres.database())
        for shape in shapes:
            with open_store(postgres.database(), [Part]) as store:
                counts = round_trips(store, shape, COUNT)
            for verb, count in (("apply", max(counts[:-1])), ("delete", counts[-1])):
                work = f"{verb} 10,000 on PostgreSQL, {shape.__name__.replace('_', ' ')}"
                yield Result(work, count, 100, "the goal", "round trips", at_most=1)


def by_label(name, url):
    documents = [function(f"fn-{index}") for index in range(COUNT)]
    for index, each in enumerate(documents):
        each["metadata"]["labels"] = {"group": str(index % (COUNT // 10))}
    with open_store(url, KINDS) as store:
        with store.transaction({"default"}) as transaction:
            for each in documents:
                transaction.put(Function.from_dict(each))
        plane = ControlPlane(store, Pipeline(builtin.admissions()))

        def milliseconds(labels, expected):
            started = time.perf_counter()
            assert len(plane.list(Function, "default", labels=labels)) == expected
            return (time.perf_counter() - started) * 1e3

        rounds = [(milliseconds("group=7", 10), milliseconds(None, COUNT)) for _ in range(3)]
    few, everything = map(min, zip(*rounds, strict=True))
    return Result(f"list 10 of 10,000 by label, {name}", few, everything, "a full list", "ms", at_most=1 / 7)
