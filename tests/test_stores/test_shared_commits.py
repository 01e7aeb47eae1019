"""Threads that wait to write to SQLite share a commit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fault
from admission import ControlPlane, Pipeline, builtin, rules
from admission.stores import _shared_commits, _sqlite, open_store
from api_types.v1alpha1 import KINDS, Function
from tests.objects import function


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(_shared_commits, "_LONGEST_GROUP", 60)
    monkeypatch.setattr(_shared_commits, "_LONGEST_DELAY", 60)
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
    assert together(store, first, fail, last)[1].exception().args == (2, ["a"])
    assert names(store) == ["a", "b"]
    assert store.count(Function, "team") == 2


def test_a_write_that_waits_too_long_for_its_turn_is_unavailable_and_never_runs(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/state.db", KINDS, lock_timeout=0.1) as store:
        late, later = creating(store, function("late"), function("later"))
        with store.transaction({"team"}), ThreadPoolExecutor(1) as thread:
            assert thread.submit(late).exception().code == "lock-timeout"
        later()
        assert names(store) == ["later"]


def test_a_rule_that_reads_the_store_itself_sees_the_writes_before_it(store, commits):
    @rules.validator(Function)
    def only_one(request):
        if store.count(Function, "team"):
            yield fault.Forbidden("there is one already")

    plane = ControlPlane(store, Pipeline([only_one]))
    futures = together(store, *(lambda name=name: plane.create(function(name)) for name in "abcde"))
    assert [type(future.exception()) for future in futures] == [type(None), *[fault.Forbidden] * 4]
    assert names(store) == ["a"]
    assert len(commits) == 1


@pytest.mark.parametrize("has_written", [False, True])
def test_a_finished_write_does_not_wait_for_one_that_waits_for_it(store, monkeypatch, has_written):
    monkeypatch.setattr(_shared_commits, "_LONGEST_DELAY", 0.01)
    users_lock, [create] = threading.Lock(), creating(store, function("a"))

    def first():
        with users_lock:
            create()
            return names(store)

    def second():
        with store.transaction({"team"}) as transaction:
            if has_written:
                transaction.put(function("b"))
            before = transaction.count(Function, "team")
            assert users_lock.acquire(timeout=20)
            transaction.put(function("c"))
            return transaction.count(Function, "team") - before

    assert [future.result() for future in together(store, first, second)] == [["a"], 1]
    assert names(store) == (["a", "b", "c"] if has_written else ["a", "c"])
    assert store.count(Function, "team") == len(names(store))


@pytest.mark.parametrize(
    ("namespace", "outcome", "stored"),
    [("team", fault.Unavailable, ["a", "between"]), ("other", type(None), ["between", "a", "b"])],
)
def test_a_write_that_stepped_out_goes_on_only_if_what_it_read_still_holds(
    store, tmp_path, monkeypatch, namespace, outcome, stored
):
    def another_process_comes_first(write):
        with open_store(f"sqlite:///{tmp_path}/state.db", KINDS) as other:
            creating(other, function("between", namespace=namespace))[0]()

    def second():
        with store.transaction({"team"}) as transaction:
            assert transaction.count(Function, "team") == 1
            store._commits._write.step_out_of(store._commits._group)
            transaction.put(function("b"))

    monkeypatch.setattr(_shared_commits._Write, "_begin_if_free", another_process_comes_first)
    futures = together(store, *creating(store, function("a")), second)
    assert [type(future.exception()) for future in futures] == [type(None), outcome]
    assert names(store) == stored


def test_a_write_that_stepped_out_fails_with_the_commit_that_it_had_read_from(store, commits):
    def second():
        with store.transaction({"team"}):
            store._commits._write.step_out_of(store._commits._group)
            commits.clear()

    commits.append(False)
    futures = together(store, *creating(store, function("a")), second)
    assert [type(future.exception()) for future in futures] == [fault.Internal] * 2
    assert names(store) == []


def test_a_quota_holds_however_often_writes_step_out(tmp_path, monkeypatch):
    monkeypatch.setattr(_shared_commits, "_LONGEST_DELAY", 0.0005)

    @rules.validator(Function)
    def pause(request):
        time.sleep(0.002)
        return ()

    url, pipeline = f"sqlite:///{tmp_path}/state.db", Pipeline([rules.Quota(Function, 3), pause])
    with open_store(url, KINDS) as one, open_store(url, KINDS) as two, ThreadPoolExecutor(8) as threads:
        planes = [ControlPlane(one, pipeline), ControlPlane(two, pipeline)]
        objects = [function(f"f{number}", namespace=f"n{number // 10}") for number in range(200)]
        writes = [threads.submit(planes[number % 2].create, obj) for number, obj in enumerate(objects)]
        assert {type(each.exception()) for each in writes} <= {type(None), fault.Forbidden, fault.Unavailable}
        assert {each.result() for each in writes if not each.exception()} == set(one.list(Function, None))
        assert max(one.count(Function, f"n{number}") for number in range(20)) == 3
