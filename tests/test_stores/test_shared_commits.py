"""Threads that wait to write to SQLite share a commit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission import ControlPlane, Pipeline, builtin
from admission.stores import _shared_commits, _sqlite, open_store
from api_types.v1alpha1 import KINDS, Function
from tests.objects import function


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(_shared_commits, "_LONGEST_GROUP", 60)
    with open_store(f"sqlite:///{tmp_path}/state.db", KINDS) as store:
        yield store


@pytest.fixture
def commits(monkeypatch):
    """Counts them. One fails, as on a full disk, if the list starts with False."""
    seen, query = [], _sqlite._Connection.query

    def watched(connection, statement, parameters=()):
        if statement == "COMMIT":
            seen.append(True)
            if not seen[0]:
                return query(connection, "SELECT no_such_function()")
        return query(connection, statement, parameters)

    monkeypatch.setattr(_sqlite._Connection, "query", watched)
    return seen


def together(store, *writes):
    """The future of each write. All are waiting, in this order, by the time that the first one runs."""
    with ThreadPoolExecutor(len(writes) + 1) as threads:
        inside, queued = threading.Event(), threading.Event()

        def hold():
            with store.transaction({"team"}):
                inside.set()
                queued.wait(20)

        threads.submit(hold)
        inside.wait(20)
        futures = []
        for write in writes:
            futures.append(threads.submit(write))
            while len(store._commits._waiting) < len(futures):
                time.sleep(0.001)
        queued.set()
    return futures


def creating(store, *objects):
    plane = ControlPlane(store, Pipeline(builtin.admissions()))
    return [lambda obj=obj: plane.create(obj) for obj in objects]


def names(store):
    return [obj.metadata.name for obj in store.list(Function, None)]


def test_waiting_writes_share_one_commit_and_each_keeps_its_own_verdict(store, commits):
    futures = together(store, *creating(store, function("a"), function("b", "gone"), function("c", "a")))
    assert [type(future.exception()) for future in futures] == [type(None), fault.Invalid, type(None)]
    assert names(store) == ["a", "c"]
    assert len(commits) == 1


def test_if_the_shared_commit_fails_no_write_is_acknowledged_and_the_next_works(store, commits):
    commits.append(False)
    futures = together(store, *creating(store, function("a"), function("a"), function("b", "a")))
    assert [type(future.exception()) for future in futures] == [fault.Internal] * 3
    assert names(store) == []
    commits.clear()
    creating(store, function("a"))[0]()
    assert names(store) == ["a"]


def test_a_write_that_fails_part_of_the_way_takes_only_its_own_rows_back(store):
    def fail():
        with store.transaction({"team"}) as transaction:
            transaction.put(function("lost"))
            raise KeyError(transaction.count(Function, "team"), names(store))

    first, last = creating(store, function("a"), function("b"))
    assert together(store, first, fail, last)[1].exception().args == (2, [])
    assert names(store) == ["a", "b"]
    assert store.count(Function, "team") == 2


def test_a_write_that_waits_too_long_for_its_turn_is_unavailable_and_never_runs(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/state.db", KINDS, lock_timeout=0.1) as store:
        late, later = creating(store, function("late"), function("later"))
        with store.transaction({"team"}), ThreadPoolExecutor(1) as thread:
            assert thread.submit(late).exception().code == "lock-timeout"
        later()
        assert names(store) == ["later"]
