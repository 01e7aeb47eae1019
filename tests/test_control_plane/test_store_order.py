"""A store gets a batch in an order that foreign keys and unique indexes accept."""

import contextlib
import sqlite3

import pytest
from hypothesis import given, strategies as st

from admission import ControlPlane, pipeline_for, rules
from api_types import Reference
from tests.objects import kind, make

LINKS = tuple(Reference(f"spec.{each}", to="Node", acyclic=True, on_delete="cascade") for each in ("left", "right"))
Node = kind("Node", dict.fromkeys(("left", "right", "label"), (str | None, None)), references=LINKS)
PIPELINE = pipeline_for([Node], [rules.Unique(Node, "spec.label")])


class Table:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("PRAGMA foreign_keys = ON")
        self.db.execute("CREATE TABLE t (id PRIMARY KEY, l REFERENCES t, r REFERENCES t, label UNIQUE)")

    def list(self, kind, namespace):
        return [node(*row) for row in self.db.execute("SELECT * FROM t ORDER BY id")]

    def put(self, obj):
        row = (obj.metadata.name, obj.spec.left, obj.spec.right, obj.spec.label)
        self.db.execute(
            "INSERT INTO t VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET (l, r, label) = (?, ?, ?)", row + row[1:]
        )

    def delete(self, obj):
        self.db.execute("DELETE FROM t WHERE id = ?", (obj.metadata.name,))

    @contextlib.contextmanager
    def transaction(self, namespaces):
        with self.db:
            yield self


def node(name, left=None, right=None, label=None):
    return make(Node, name, left=left, right=right, label=label)


@st.composite
def graphs(draw):
    """The nodes of a graph with no cycle, in any order. Each leads to the first."""
    nodes = [node("n0")]
    for number in range(1, draw(st.integers(2, 8))):
        earlier = st.sampled_from([f"n{each}" for each in range(number)])
        nodes.append(node(f"n{number}", draw(earlier), draw(st.none() | earlier)))
    return draw(st.permutations(nodes))


@given(graphs(), st.booleans())
def test_targets_are_put_first_and_deleted_last(nodes, by_cascade):
    plane = ControlPlane(Table(), PIPELINE)
    plane.apply(nodes)
    assert len(plane.list(Node)) == len(nodes)
    plane.apply([], delete=[node("n0")] if by_cascade else nodes)
    assert plane.list(Node) == []


@given(st.permutations(range(5)))
def test_a_value_is_freed_before_it_is_taken(order):
    plane = ControlPlane(table := Table(), PIPELINE)
    plane.apply(node(f"n{each}", label=f"v{each}") for each in range(1, 6))
    plane.apply([node(f"n{each}", label=f"v{each + 1}") for each in order], delete=[node("n5")])
    assert [each.spec.label for each in table.list(Node, None)] == ["v1", "v2", "v3", "v4", "v5"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_referrer_moves_to_a_new_target_before_the_old_one_goes(step):
    plane = ControlPlane(table := Table(), PIPELINE)
    plane.apply([node("old"), node("user", "old")])
    plane.apply([node("user", "new"), node("new")][::step], delete=[node("old")])
    assert table.list(Node, None) == [node("new"), node("user", "new")]
