"""Writes that share a commit on SQLite."""

import asyncio
import functools
import threading

import pytest

import fault
from admission import ControlPlane, Pipeline, builtin
from admission.server._writers import writers_for
from admission.stores import _sqlite, open_store
from api_types.v1alpha1 import KINDS, Function
from tests.objects import function


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("admission.server._writers._LONGEST_GROUP", 60)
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


def create_together(store, *objects):
    """The outcome of each create. All are waiting by the time that the first one runs."""
    plane, writers, queued = ControlPlane(store, Pipeline(builtin.admissions())), writers_for(store), threading.Event()

    def create(obj):
        assert queued.wait(20)
        try:
            return plane.create(obj).metadata.name
        except fault.Invalid as refusal:
            return refusal.code

    async def main():
        writes = [asyncio.create_task(writers.run(functools.partial(create, obj))) for obj in objects]
        await asyncio.sleep(0)
        queued.set()
        return await asyncio.gather(*writes, return_exceptions=True)

    return asyncio.run(main())


def names(store):
    return [obj.metadata.name for obj in store.list(Function, None)]


def test_waiting_writes_share_one_commit_and_each_keeps_its_own_verdict(store, commits):
    outcomes = create_together(store, function("a"), function("b", "gone"), function("c", "a"))
    assert (outcomes, names(store), len(commits)) == (["a", "reference-not-found", "c"], ["a", "c"], 1)


def test_if_the_shared_commit_fails_no_write_is_acknowledged_and_the_next_works(store, commits):
    commits.append(False)
    outcomes = create_together(store, function("a"), function("b", "a"))
    assert ([type(outcome) for outcome in outcomes], names(store)) == ([fault.Internal] * 2, [])
    commits.clear()
    assert create_together(store, function("a")) == ["a"]


def test_a_write_that_fails_part_of_the_way_takes_only_its_own_rows_back(store):
    with store._one_commit():
        with store.transaction({"team"}) as transaction:
            transaction.put(function("kept"))
        with pytest.raises(KeyError), store.transaction({"team"}) as transaction:
            transaction.put(function("lost"))
            assert transaction.count(Function, "team") == 2
            raise KeyError
        assert names(store) == []
    assert (names(store), store.count(Function, "team")) == (["kept"], 1)


def test_a_write_that_waits_too_long_for_its_turn_is_unavailable_and_never_runs(tmp_path):
    release, ran = threading.Event(), []

    async def main(writers):
        slow = asyncio.create_task(writers.run(lambda: release.wait(20)))
        await asyncio.sleep(0)
        with pytest.raises(fault.Unavailable):
            await writers.run(lambda: ran.append(True))
        release.set()
        assert await slow
        await writers.run(lambda: None)

    with open_store(f"sqlite:///{tmp_path}/state.db", KINDS, lock_timeout=0.5) as store:
        asyncio.run(main(writers_for(store)))
    assert ran == []


def test_a_write_that_crashes_harms_no_other_of_its_group(store, commits):
    first, crashed, last = create_together(store, function("a"), None, function("b"))
    assert (first, type(crashed), last, names(store), len(commits)) == ("a", AttributeError, "b", ["a", "b"], 1)
