"""What one transaction has done, for the observers to hear when it ends."""

from collections.abc import Iterable
from typing import Any

from admission._core import Pipeline, Review
from admission.stores import Lock


class Journal:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._reviews: list[Review[Any]] = []
        self._undone: set[int] = set()
        self.locks: set[Lock] = set()

    def add(self, reviews: Iterable[Review[Any]], *, stored: bool) -> None:
        start = self.mark()
        self._reviews += reviews if self._pipeline.observers else ()
        if not stored:
            self.undo(start)

    def mark(self) -> int:
        """Where it stands, at a savepoint."""
        return len(self._reviews)

    def undo(self, mark: int) -> None:
        """The transaction was rolled back to that savepoint."""
        self._undone.update(range(mark, len(self._reviews)))

    def end(self, *, committed: bool) -> None:
        reviews, undone = self._reviews, self._undone
        self._reviews, self._undone, self.locks = [], set(), set()
        for place, review in enumerate(reviews):
            self._pipeline.notify([review], committed=committed and place not in undone)
