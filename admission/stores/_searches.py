"""Finding the rows that hold a term, without reading many more than are wanted."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

Query: TypeAlias = tuple[str, Sequence[object]]
Position: TypeAlias = tuple[bytes, bytes]
START: Position = (b"", b"")

_FIRST_BATCH, _GROWTH = 16, 3
"""Two batches hold little more than the 50 referrers that a refused delete counts."""


class Search(NamedTuple):
    kind: str
    namespace: str | None
    term: bytes


class Searches:
    """Reads in growing batches, since most callers want only the first few rows.

    When one search needs its next batch, all the unfinished ones get theirs in the same round trip.
    `query` spells a batch, whose rows start with their position.
    """

    def __init__(
        self,
        searches: Iterable[Search],
        query: Callable[[Search, Position, int], Query],
        run: Callable[[Sequence[Query]], Sequence[Sequence[Any]]],
    ) -> None:
        self._unfinished, self._query, self._run, self._limit = dict.fromkeys(searches, START), query, run, _FIRST_BATCH
        self.found: dict[Search, list[Any]] = {each: [] for each in self._unfinished}

    def advance(self, others: Sequence[Query] = ()) -> Sequence[Sequence[Any]]:
        """Read the next batches, and with them `others`, whose answers it returns."""
        asked = [*self._unfinished.items()]
        answers = self._run([*(self._query(each, after, self._limit) for each, after in asked), *others])
        self._unfinished = {}
        for (search, _), rows in zip(asked, answers, strict=False):
            self.found[search] += rows
            if len(rows) == self._limit:
                self._unfinished[search] = rows[-1][:2]
        self._limit *= _GROWTH
        return answers[len(asked) :]

    def rows(self, search: Search) -> Iterator[Any]:
        found = self.found[search]
        for place in itertools.count():
            if place == len(found) and search in self._unfinished:
                self.advance()
            if place == len(found):
                return
            yield found[place]
