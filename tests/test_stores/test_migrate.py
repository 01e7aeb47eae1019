"""Migrations beside other writers, and killed at any point."""

import contextlib
import itertools
import json
import multiprocessing
import os
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from admission import ControlPlane, pipeline_for
from admission.stores import _rewriting, lock_postgres, open_store
from api_types import Reference, Version
from tests.objects import kind, make
from tests.releases import PROD, V1, V2, Processes, label, refused
from tests.test_stores.kinds import KINDS, connection_to, run_script
from tests.test_stores.test_format import assert_whole, documents_in, format_of, load_format

Zone = kind("Zone")
Old = kind("Cluster", {"gib": int, "site": str, "legacy": (str | None, None)})
New = kind(
    "Cluster",
    {"mib": int, "zone": str},
    V2,
    references=(Reference("spec.zone", to=Zone),),
    indexes=("spec.mib",),
    versions=(
        Version(
            V1,
            renamed={"spec.site": "spec.zone", "spec.gib": "spec.mib"},
            up=lambda given: given | {"spec": given["spec"] | {"gib": given["spec"]["gib"] * 1024}},
        ),
    ),
)
SIZE = 40
DRIVER_CALLS = ("Connection.execute", "Connection.executemany", "Connection._send")  # SQLite's, then PostgreSQL's


@pytest.fixture
def start(database_url):
    with Processes(database_url) as processes:
        clusters = (make(Old, f"c{n:02}", gib=n, site="north", legacy="x" if n % 2 else None) for n in range(SIZE))
        processes(Zone, Old).apply([make(Zone, "north"), *clusters, make(Old, "prod", gib=0, site="north")])
        yield processes


def test_a_migration_changes_no_generation_and_only_a_drop_changes_a_version(start):
    plane = start(Zone, New)
    before = plane.list(New)
    assert start.store(Zone, New).migrate() == {"current": 1, "rewritten": SIZE + 1}
    assert plane.list(New) == before
    assert [*plane.watch(New, after=before.version, timeout=0)] == []
    assert start.store(Zone, New).migrate(drop_unknown=True)["rewritten"] == SIZE // 2
    assert len([*plane.watch(New, after=before.version, timeout=0)]) == SIZE // 2
    assert {each.metadata.generation for each in plane.list(New)} == {1}


def test_no_lock_is_held_between_batches_and_a_write_after_the_read_is_not_undone(start, monkeypatch):
    monkeypatch.setattr(_rewriting, "BATCH", 7)
    other = ControlPlane(start.store(Zone, New, lock_timeout=0), pipeline_for([Zone, New]))

    def up(document):
        """The migration has read the row, and not yet taken the lock."""
        if document["metadata"]["name"] == "prod" and not next(calls):
            other.patch(New, *PROD, {"spec": {"mib": 5}})
            other.delete(New, "team", "c39")
        return New.versions[0].up(document)

    versions, calls = (Version(V1, renamed=New.versions[0].renamed, up=up),), itertools.count()
    same = kind(
        "Cluster", {"mib": int, "zone": str}, V2, references=New.references, indexes=New.indexes, versions=versions
    )
    start.store(Zone, same).migrate(on_object=lambda each: other.patch(Zone, "team", "north", label(each.name)))
    assert other.get(New, *PROD).spec.mib == 5
    assert len(other.list(New)) == SIZE


def test_a_read_only_store_refuses_to_migrate(start):
    with refused("read-only"):
        start.store(Zone, New, read_only=True).migrate()


def die_after(statements, url, migrates):
    """Run in a process of its own. It is killed just before it calls the database once more than this."""
    _rewriting.BATCH, left = 3, itertools.count(statements, -1)

    def count(frame, event, function):
        name = function.__qualname__ if event == "c_call" else frame.f_code.co_qualname if event == "call" else ""
        if name in DRIVER_CALLS and not next(left):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)
    with open_store(url, [Zone, New] if migrates else KINDS) as store:
        if migrates:
            store.migrate(drop_unknown=True)


def is_killed(*arguments):
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload([__name__])
    (process := context.Process(target=die_after, args=arguments)).start()
    process.join(60)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


@contextlib.contextmanager
def repeating(*writes):
    """Each is called with 1, 2, 3 and so on, in a thread of its own."""

    def repeat(write):
        for number in itertools.count(1):
            write(number)
            if done.wait(0.01):
                return

    done = threading.Event()
    with ThreadPoolExecutor(len(writes)) as threads:
        running = [threads.submit(repeat, write) for write in writes]
        try:
            yield
        finally:
            done.set()
    for each in running:
        each.result()


def test_a_migration_that_is_killed_beside_writers_leaves_every_object_whole(start):
    store, points = start.store(Zone, New), random.Random(14)
    plane = ControlPlane(store, pipeline_for([Zone, New]))
    expected = {obj.metadata.name: obj for obj in plane.list(New)}

    def writer(names):
        def write(number):
            name = names[-number % len(names)]
            expected[name] = plane.patch(New, "team", name, {"spec": {"mib": number}})

        return write

    def content(obj):
        return obj.spec, obj.metadata.uid, obj.metadata.generation

    def assert_as_expected():
        assert {obj.metadata.name: content(obj) for obj in plane.list(New)} == {
            name: content(obj) for name, obj in expected.items()
        }
        assert len([*store.referrers(New, "team", "spec.zone", "north")]) == store.count(New, None) == SIZE + 1
        assert store.indexed_total(New, "team", "spec.mib") == sum(obj.spec.mib for obj in expected.values())

    writers, left = (writer([*expected][0::8]), writer([*expected][3::8])), []
    for kills in itertools.count():
        with repeating(*writers):
            if not is_killed(points.randrange(15, 50) + 2 * kills, start.url, True):
                break
        assert_as_expected()
        left.append(store.migrate(dry_run=True, drop_unknown=True)["rewritten"])
    assert len(set(left)) > 3, "the kills did not fall in the middle of the work"
    assert_as_expected()
    assert store.migrate(drop_unknown=True) == {"current": SIZE + 2}


def write_as_format_1(url, number):
    """As the release of that format does: lock, look at the format, write. Returns whether it could."""
    with connection_to(url) as connection:
        is_sqlite = url.startswith("sqlite")
        connection.execute("BEGIN IMMEDIATE" if is_sqlite else "BEGIN")
        if not is_sqlite:
            lock_postgres(lambda statement: connection.execute(statement).fetchone()[0], {"team"})
        if connection.execute("SELECT format FROM admission_meta").fetchone()[0] != 1:
            return False
        seat = """kind = 'example.com/Seat' AND document LIKE '%"name":"s0"%'"""
        document = json.loads(connection.execute(f"SELECT document FROM admission_objects WHERE {seat}").fetchone()[0])
        document["metadata"]["tags"] = {"write": str(number)}
        text = json.dumps(document, separators=(",", ":"))
        connection.execute(f"UPDATE admission_objects SET document = '{text}' WHERE {seat}")
        connection.execute("COMMIT")
        return True


def test_a_change_of_format_that_is_killed_beside_a_writer_happens_wholly_or_not_at_all(database_url):
    load_format(1, database_url)
    if database_url.startswith("sqlite"):
        run_script(database_url, "PRAGMA journal_mode = WAL")
    points, written, statements = random.Random(14), [], 0

    def identities():
        return {each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in documents_in(database_url)}

    def write(number):
        if write_as_format_1(database_url, len(written)):
            written.append(len(written))

    saved = identities()
    kills = 0
    while True:
        with repeating(write):
            if not is_killed(statements := statements + points.randrange(1, 16), database_url, False):
                break
        kills += 1
        assert identities() == saved
        with open_store(database_url, KINDS, read_only=True) as store:
            assert [store.count(each, None) for each in KINDS] == [1, 4, 3]
    assert kills > 3
    assert format_of(database_url) == 3
    assert identities() == saved
    with open_store(database_url, KINDS) as store:
        assert store.get(KINDS[2], "team", "s0").metadata.tags == {"write": str(written[-1])}
        assert store.migrate() == {"current": len(saved)}
        assert_whole(store)
