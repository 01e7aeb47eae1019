"""Sharing what a store gives lazily among all who ask for it."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


def replayable(items: Iterable[T]) -> Iterable[T]:
    return items if isinstance(items, list | tuple) else _Replay(items)


class _Replay(Generic[T]):
    """Unlike `itertools.tee`, it raises an error to each reader that gets that far, so none sees a short list."""

    def __init__(self, items: Iterable[T]) -> None:
        self._rest, self._seen = itertools.chain(items), list[T]()
        self._error: BaseException | None = None

    def __iter__(self) -> Iterator[T]:
        for place in itertools.count():
            if place == len(self._seen):
                if self._error is not None:
                    raise self._error
                try:
                    self._seen.append(next(self._rest))
                except StopIteration:
                    return
                except BaseException as error:
                    self._error = error
                    raise
            yield self._seen[place]
