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


def seconds_for_a_batch(results):
    started = time.perf_counter()
    batch = [*itertools.islice(results, _rewriting.BATCH)]
    assert [each.outcome for each in batch] == ["rewritten"] * _rewriting.BATCH
    return time.perf_counter() - started


def migrate(url, url_of_a_tenth, size):
    """Run in a process of its own. The two stores take turns, so that both meet the same load.

    Returns the seconds of each batch of the one and of the other, and the peak memory in MiB.
    """
    with open_store(url, [New, Note]) as store, open_store(url_of_a_tenth, [New, Note]) as other:
        whole, tenth, times = store._migrate(False, False), other._migrate(False, False), ([], [])
        for _ in range(size // 10 // _rewriting.BATCH):
            times[0].extend(seconds_for_a_batch(whole) for _ in range(10))
            times[1].append(seconds_for_a_batch(tenth))
    return *times, int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def beside_a_writer(new_url, size):
    """What `migrate` returns, and the seconds that each write to the same namespace took meanwhile."""
    fill(url := new_url(), size)
    fill(url_of_a_tenth := new_url(), size // 10)
    with (
        open_store(url, [New, Note]) as store,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        plane, waits = ControlPlane(store, pipeline_for([New, Note])), []
        migration = process.submit(migrate, url, url_of_a_tenth, size)
        while not migration.done():
            started = time.perf_counter()
            plane.apply([make(Note, "a", n=len(waits))])
            waits.append(time.perf_counter() - started)
            time.sleep(0.1)
        return *migration.result(), waits


def milliseconds_at_p99(seconds):
    return statistics.quantiles(seconds, n=100)[-1] * 1e3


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
        numbers = itertools.count()
        urls = {"SQLite": lambda: f"sqlite:///{folder}/{next(numbers)}.db", "PostgreSQL": postgres.database}
        for name, new_url in urls.items():
            batches, of_a_tenth, peak, waits = beside_a_writer(new_url, LARGE)
            work, against = f"migrate {LARGE:,}, {name}", f"ours on {SMALL:,}"
            yield Result(work, sum(batches), sum(of_a_tenth), against, "s", at_most=12)
            yield Result(f"{work}, memory", peak, beside_a_writer(new_url, SMALL)[2], against, "MiB", at_most=1.2)
            slow = map(milliseconds_at_p99, (waits, batches))
            yield Result(f"{work}, a write beside it", *slow, "a batch", "ms", at_most=1.5)
