from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from admission._storage._protocols import SortKey
from api_types._internal import R, readable


class StrictReads:
    """The reads of `with_stubs`, which raise for a row that does not decode."""

    with_stubs: Any

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        found: R | None = self.with_stubs.get(kind, namespace, name)
        return found and readable(found)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return [*map(readable, self.with_stubs.list(kind, namespace))]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        return [*map(readable, self.with_stubs.page(kind, namespace, after, limit))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        return int(self.with_stubs.count(kind, namespace))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        return map(readable, self.with_stubs.referrers(kind, namespace, path, value))

    item_referrers = referrers

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        return Fraction(self.with_stubs.indexed_total(kind, namespace, path))
