"""A rule's reads of the store, each of which has as many answers as the pending writes allow."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import attrs

from admission._storage import ObjectIndex
from admission.kubernetes._webhook._mirror import Mirror, Place
from admission.kubernetes._webhook._objects import is_stub
from api_types import Resource, total_at
from api_types._internal import terms

MOST_ANSWERS = 32
Doubts: TypeAlias = Mapping[Place, Sequence[Resource | None]]
"""The possible values of each object for which the cache alone will not do."""


@attrs.frozen
class Read:
    kind: type[Resource]
    namespace: str | None

    def places(self, mirror: Mirror) -> Iterable[Place]:
        """The objects with holds that it may concern."""
        return mirror.held(self.namespace)

    def covers(self, place: Place) -> bool:
        return self.namespace in (None, place[0])

    def answers(self, mirror: Mirror, doubts: Doubts) -> Sequence[Any]:
        """No two alike, and first the one in which no pending write commits. Past `MOST_ANSWERS`, only one more."""
        raise NotImplementedError


@attrs.frozen
class Get(Read):
    name: str

    def places(self, mirror: Mirror) -> Iterable[Place]:
        return [(self.namespace, self.name)]

    def covers(self, place: Place) -> bool:
        return place == (self.namespace, self.name)

    def answers(self, mirror: Mirror, doubts: Doubts) -> Sequence[Any]:
        return _distinct(doubts[self.namespace, self.name])


@attrs.frozen
class List(Read):
    def answers(self, mirror: Mirror, doubts: Doubts) -> Sequence[Any]:
        certain = tuple(
            obj for obj in self.cached(mirror.cache.index) if (obj.metadata.namespace, obj.metadata.name) not in doubts
        )
        options = [
            _distinct(obj if obj is not None and self.matches(obj) else None for obj in each)
            for each in doubts.values()
        ]
        combinations = itertools.islice(itertools.product(*options), MOST_ANSWERS + 1)
        return [(*certain, *(obj for obj in each if obj is not None)) for each in combinations]

    def cached(self, index: ObjectIndex) -> Iterable[Resource]:
        return index.list(self.kind, self.namespace)

    def matches(self, obj: Resource) -> bool:
        return True


@attrs.frozen
class Referrers(List):
    path: str
    value: str

    def cached(self, index: ObjectIndex) -> Iterable[Resource]:
        return index.referrers(self.kind, self.namespace, self.path, self.value)

    def matches(self, obj: Resource) -> bool:
        return self.value in terms(obj, self.path)


@attrs.frozen
class Count(Read):
    def answers(self, mirror: Mirror, doubts: Doubts) -> Sequence[Any]:
        sums = [self.cached(mirror.cache.index) - sum(self.share(mirror.cached(place)) for place in doubts)]
        for values in doubts.values():
            shares = dict.fromkeys(map(self.share, values))
            sums = [*dict.fromkeys(each + share for each in sums for share in shares)][: MOST_ANSWERS + 1]
        return sums

    def cached(self, index: ObjectIndex) -> int | Fraction:
        return index.count(self.kind, self.namespace)

    def share(self, obj: Resource | None) -> int | Fraction:
        return int(obj is not None)


@attrs.frozen
class CountOfReferrers(Count):
    path: str
    value: str

    def cached(self, index: ObjectIndex) -> int | Fraction:
        return index.count_referrers(self.kind, self.namespace, self.path, self.value)

    def share(self, obj: Resource | None) -> int | Fraction:
        return int(obj is not None and self.value in terms(obj, self.path))


@attrs.frozen
class Total(Count):
    path: str

    def answers(self, mirror: Mirror, doubts: Doubts) -> Sequence[Any]:
        """An object that does not decode stands in for the sum, since its share is not known."""
        certain = (obj for place, obj in mirror.cache.stubs.items() if self.covers(place) and place not in doubts)
        if (stub := next(certain, None)) is not None:
            return [stub]
        stubs = [obj for values in doubts.values() for obj in values if is_stub(obj)]
        return [*super().answers(mirror, doubts), *stubs[:1]]

    def cached(self, index: ObjectIndex) -> int | Fraction:
        return index.total(self.kind, self.namespace, self.path)

    def share(self, obj: Resource | None) -> int | Fraction:
        return total_at(obj, self.path) if obj is not None else 0


def fingerprint(answer: Any) -> Hashable:
    """Objects are immutable, so they count as alike if they are the same one. The caller must keep them alive."""
    if isinstance(answer, tuple):
        return frozenset(map(id, answer))
    return (id(answer),) if isinstance(answer, Resource) else answer


def _distinct(values: Iterable[Resource | None]) -> Sequence[Resource | None]:
    return [*{id(each): each for each in values}.values()]
