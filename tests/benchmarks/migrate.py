"""`admission migrate` on 100,000 objects against 10,000, and what versions cost."""

import itertools
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from admission import ControlPlane, pipeline_for
from admission.stores import _rewriting, open_store
from api_types import Version
from tests.benchmarks.results import Result
from tests.objects import kind, make
from tests.postgres import running_postgres

LARGE, SMALL = 100_000, 10_000
FIELDS = {"gib": (int, 1), "engine": (str, "postgres"), "tags": (tuple[str, ...], ())}
VERSIONS = (Version("example.com/v1", renamed={"spec.deletionProtection": "spec.protected"}),)
Old = kind("Cluster", FIELDS | {"deletionProtection": (bool, False)})
New = kind("Cluster", FIELDS | {"protected": (bool, False)}, "example.com/v2", versions=VERSIONS)
Plain = kind("Cluster", FIELDS | {"protected": (bool, False)}, "example.com/v2")
Note = kind("Note", {"n": int})


def fill(url, size):
    with open_store(url, [Old, Note]) as store:
        for first in range(0, size, 1000):
            with store.transaction({"team"}) as transaction:
                for number in range(first, first + 1000):
                    transaction.put(make(Old, f"c{number}", deletionProtection=True, metadata={"uid": str(number)}))


def migrate(url, size):
    """Run in a process of its own. Returns its seconds, its peak memory in MiB, and the seconds of its median batch."""
    with open_store(url, [New, Note]) as store:
        ends, counter = [time.perf_counter()], itertools.count(1)

        def note_time(result):
            if next(counter) % _rewriting.BATCH == 0:
                ends.append(time.perf_counter())

        assert store.migrate(on_object=note_time)["rewritten"] == size
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return ends[-1] - ends[0], peak, statistics.median(b - a for a, b in itertools.pairwise(ends))


def beside_a_writer(url, size):
    """What `migrate` returns, and the seconds that each write to the same namespace took meanwhile."""
    fill(url, size)
    with (
        open_store(url, [New, Note]) as store,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        plane, waits = ControlPlane(store, pipeline_for([New, Note])), []
        migration = process.submit(migrate, url, size)
        while not migration.done():
            started = time.perf_counter()
            plane.apply([make(Note, "a", n=len(waits))])
            waits.append(time.perf_counter() - started)
            time.sleep(0.1)
        return *migration.result(), waits


def microseconds_to_patch(folder):
    """The two take turns, so that both meet the same load."""
    with open_store(f"sqlite:///{folder}/a.db", [New]) as one, open_store(f"sqlite:///{folder}/b.db", [Plain]) as other:
        planes = {each: ControlPlane(store, pipeline_for([each])) for each, store in ((New, one), (Plain, other))}
        times = {each: [] for each in planes}
        for each, plane in planes.items():
            plane.create(make(each, "a"))
        for number, (each, plane) in itertools.product(range(1000), planes.items()):
            started = time.perf_counter()
            plane.patch(each, "team", "a", {"spec": {"gib": number}})
            times[each].append((time.perf_counter() - started) * 1e6)
        return [statistics.median(each) for each in times.values()]


def run():
    with tempfile.TemporaryDirectory() as folder, running_postgres(durable=True) as postgres:
        versioned, plain = microseconds_to_patch(folder)
        yield Result("patch of a kind with a version, SQLite", versioned, plain, "with none", "µs", at_most=1.1)
        urls = {"SQLite": lambda size: f"sqlite:///{folder}/{size}.db", "PostgreSQL": lambda size: postgres.database()}
        for name, url in urls.items():
            small, (seconds, peak, batch, waits) = (beside_a_writer(url(size), size) for size in (SMALL, LARGE))
            work, against = f"migrate {LARGE:,}, {name}", f"ours on {SMALL:,}"
            yield Result(work, seconds, small[0], against, "s", at_most=12)
            yield Result(f"{work}, memory", peak, small[1], against, "MiB", at_most=1.2)
            slow = statistics.quantiles(waits, n=100)[-1]
            yield Result(f"{work}, a write beside it at p99", slow * 1e3, batch * 1e3, "a batch", "ms", at_most=1.5)
