"""Finding cycles without recursion, so that a chain may be of any length."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

N = TypeVar("N")

_MOST_SHOWN = 50


class Graph(Generic[N]):
    """A directed graph that is explored on demand. Any number of questions visit each node once in all."""

    def __init__(self, successors: Callable[[N], Iterable[N]], known: dict[N, N] | None = None) -> None:
        """`known` holds the components found so far, and may come from an earlier look at the same graph."""
        self._successors = successors
        self._component = {} if known is None else known

    def component(self, node: N) -> N:
        """The node that stands for all those that are on a cycle with `node`."""
        if node not in self._component:
            self._explore(node)
        return self._component[node]

    def cycle(self, source: N, target: N) -> list[N]:
        """The shortest cycle over an edge within one component, from `source` back to it."""
        came_from, queue = {target: source}, deque([target])
        while source not in came_from:
            node = queue.popleft()
            for successor in self._successors(node):
                if successor not in came_from and self._component.get(successor) == self._component[source]:
                    came_from[successor] = node
                    queue.append(successor)
        path = [source]
        while path[-1] != target:
            path.append(came_from[path[-1]])
        return [source, *reversed(path)]

    def _explore(self, start: N) -> None:
        """Gabow's path-based search for strongly connected components."""
        position, unassigned, roots = {start: 0}, [start], [0]
        trail = [(start, iter(self._successors(start)))]
        while trail:
            node, successors = trail[-1]
            for successor in successors:
                if successor in self._component:
                    continue
                if successor not in position:
                    position[successor] = len(unassigned)
                    roots.append(len(unassigned))
                    unassigned.append(successor)
                    trail.append((successor, iter(self._successors(successor))))
                    break
                while roots[-1] > position[successor]:
                    roots.pop()
            else:
                trail.pop()
                if roots[-1] == position[node]:
                    self._component.update(dict.fromkeys(unassigned[roots[-1] :], node))
                    del unassigned[roots.pop() :]


def spell_cycle(names: Sequence[str]) -> str:
    if len(names) > _MOST_SHOWN:
        names = [*names[: _MOST_SHOWN - 2], f"({len(names) - _MOST_SHOWN} more)", *names[-2:]]
    return " -> ".join(names)
