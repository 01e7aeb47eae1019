import itertools

import pytest
from hypothesis import given, strategies as st

from api_types._model._graph import Graph, spell_cycle

NODES = range(7)


def distances(edges, start):
    found, frontier = {}, {start}
    for distance in NODES:
        found |= dict.fromkeys(frontier - found.keys(), distance)
        frontier = {target for node in frontier for target in edges[node]}
    return found


@given(st.tuples(*[st.lists(st.sampled_from(NODES), max_size=3)] * len(NODES)), st.permutations(NODES))
def test_components_and_shortest_cycles_agree_with_brute_force(edges, order):
    graph, reach = Graph(edges.__getitem__), [distances(edges, node) for node in NODES]
    for source, target in itertools.product(order, repeat=2):
        together = graph.component(source) == graph.component(target)
        assert together == (target in reach[source] and source in reach[target])
        if together and target in edges[source]:
            cycle = graph.cycle(source, target)
            assert (cycle[0], cycle[1], cycle[-1], len(cycle)) == (source, target, source, reach[target][source] + 2)
            assert all(after in edges[before] for before, after in itertools.pairwise(cycle))


@pytest.mark.parametrize("closed", [False, True])
def test_a_chain_of_100000_is_walked_once(closed):
    size, visits = 100_000, []

    def successors(node):
        visits.append(node)
        return [(node + 1) % size] if closed or node + 1 < size else []

    graph = Graph(successors)
    assert len({graph.component(node) for node in range(size)}) == (1 if closed else size)
    assert len(visits) == size
    if closed:
        assert graph.cycle(0, 1) == [*range(size), 0]


def test_a_long_cycle_is_spelt_with_its_middle_left_out():
    assert spell_cycle("aba") == "a -> b -> a"
    assert spell_cycle([*map(str, range(99)), "0"]).endswith("47 -> (50 more) -> 98 -> 0")
