"""The cost of a write, and the memory of an audit, do not grow with the store."""

import re
import tracemalloc
from collections import Counter

import pytest

import fault
from admission import ControlPlane
from admission._storage import Reads, _index, _paging
from admission.control_plane import _audit
from admission.stores import _postgres, _sql, _sqlite, open_store
from tests.objects import make, without_rules
from tests.test_stores.kinds import KINDS, Seat, Task, plane_on, task


def fill(store, start, stop):
    with store.transaction({"team"}) as transaction:
        transaction.put(task("hub"))
        for number in range(start, stop):
            transaction.put(task(f"t{number}", "hub", note=str(number)))
            transaction.put(make(Seat, f"s{number}"))


def three_writes(plane):
    plane.create(task("linked", "t1", note="new"))
    with pytest.raises(fault.Conflict):
        plane.delete(Task, "team", "hub")
    with pytest.raises(fault.Forbidden):
        plane.create(make(Seat, "excess"))
    plane.delete(Task, "team", "linked")


def work_of(sql, query, statement, parameters):
    """What the database goes through for a statement: SQLite's instructions, or the rows of PostgreSQL's plan."""
    if isinstance(sql, _sqlite._Connection):
        steps = []
        sql._raw.set_progress_handler(lambda: steps.append(1), 1)
        query(sql, statement, parameters)
        sql._raw.set_progress_handler(None, 1)
        return len(steps)
    plan = str(query(sql, f"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {statement}", parameters))
    return sum(map(int, re.findall(r"(?:rows=|Removed by Filter: )(\d+)", plan)))


def test_a_write_costs_the_same_statements_rows_and_work_in_a_larger_store(database_url, monkeypatch):
    connection = _sqlite._Connection if database_url.startswith("sqlite") else _postgres.Connection
    query, costs = connection.query, []
    monkeypatch.setattr(_sql.SqlStore, "_prune_to", lambda *_: None)  # it falls on one write in a hundred

    def counting(sql, statement, parameters=()):
        rows = query(sql, statement, parameters)
        costs[-1].update(statements=1, rows=len(rows))
        if statement.startswith("SELECT"):
            costs[-1].update(work=work_of(sql, query, statement, parameters))
        return rows

    with open_store(database_url, KINDS) as store:
        plane = plane_on(store)
        for start, stop in ((0, 150), (150, 1000)):
            fill(store, start, stop)
            costs.append(Counter())
            with monkeypatch.context() as patch:
                patch.setattr(connection, "query", counting)
                three_writes(plane)
    small, large = costs
    assert (large["statements"], large["rows"]) == (small["statements"], small["rows"])
    assert 0 < large["work"] <= small["work"] * 1.1


def test_paging_through_a_memory_store_does_not_read_it_all_for_each_page(monkeypatch):
    fill(store := open_store("memory:", KINDS), 0, 1000)
    looks = []
    monkeypatch.setattr(_index, "sort_key", lambda obj, key=_index.sort_key: looks.append(1) or key(obj))
    assert len([*_paging.scan(Reads(store), Seat, "team", None, 20)]) == 1000
    assert len(looks) < 4000


@pytest.mark.parametrize("page", [1, 2, 3, 1000])
def test_an_audit_finds_every_fault_whatever_the_page(store, page, monkeypatch):
    monkeypatch.setattr(_audit, "_PAGE", page)
    seats = [make(Seat, f"s{number}", namespace=space) for space in ("other", "team") for number in range(5)]
    tasks = [task("a", "z"), task("b", "gone"), task("c", "b"), task("m", "y"), task("y", "m"), task("z", note="1")]
    twins = [task("d", note="2"), task("x", note="2")]
    ControlPlane(store, without_rules(store.kinds)).apply([*seats, *tasks, *twins])
    reviews = [*plane_on(store).audit(KINDS)]
    refused = [review.object.metadata.name for review in reviews if not review.allowed]
    assert len(reviews) == 18
    assert [name for name in refused if name not in ("d", "y")] == ["b", "m", "x", "s3", "s4", "s3", "s4"]


@pytest.mark.parametrize("shape", ["one namespace", "a namespace each"])
def test_an_audits_memory_is_flat(tmp_path, shape, monkeypatch):
    monkeypatch.setattr(_audit, "_PAGE", 20)

    def peak(size):
        with open_store(f"sqlite:///{tmp_path}/{size}.db", KINDS) as store:
            with store.transaction({None}) as transaction:
                for number in range(size // 2):
                    namespace = "team" if shape == "one namespace" else f"n{number}"
                    transaction.put(task(f"a{number}", namespace=namespace, note=str(number)))
                    transaction.put(task(f"b{number}", f"a{number}", namespace=namespace))
            sum(1 for _ in plane_on(store).audit(KINDS))  # which fills the interpreter's lists of free tuples
            tracemalloc.start()
            try:
                assert sum(review.allowed for review in plane_on(store).audit(KINDS)) == size
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    assert peak(400) * 1.5 > peak(1600)


def test_an_audit_walks_a_long_chain_once(monkeypatch):
    monkeypatch.setattr(_audit, "_PAGE", 10)
    store, gets = open_store("memory:", KINDS), []
    chain = [task(f"t{number:04}", f"t{number - 1:04}") for number in range(1, 1000)]
    ControlPlane(store, without_rules(store.kinds)).apply([task("t0000"), *chain])
    monkeypatch.setattr(store, "get", lambda *key, get=store.get: gets.append(key) or get(*key))
    assert sum(review.allowed for review in plane_on(store).audit(KINDS)) == 1000
    assert 0 < len(gets) < 5000


def test_a_linked_create_on_postgres_takes_three_round_trips(postgres_url, monkeypatch):
    with open_store(postgres_url, KINDS) as store:
        (plane := plane_on(store)).create(task("hub"))
        trips, send = [], _postgres.Connection._send
        monkeypatch.setattr(_postgres.Connection, "_send", lambda *arguments: trips.append(1) or send(*arguments))
        plane.create(task("linked", "hub"))
    assert len(trips) == 3
