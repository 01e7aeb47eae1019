"""Judging what is stored already, a page at a time and without a lock."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from admission._core import Operation, Pipeline, Review
from admission._storage import Overlay, Reads, Store, scan
from admission.control_plane._judge import WriteContext, judge
from admission.control_plane._lifecycle import Change
from api_types import Resource
from api_types._internal import R, key_of

_PAGE = 1000
_LONG_WALK = 10  # pages


def audit_store(store: Store, pipeline: Pipeline, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
    """A review of each stored object, as if it were being created among the others.

    A cycle or a duplicate is reported for at least one of its objects, and for more if they lie on different pages.
    """
    for kind in kinds:
        objects, earlier = scan(store, kind, None), Counter[str | None]()
        walked: dict[object, dict[Any, Any]] = {}
        while page := list(itertools.islice(objects, _PAGE)):
            reads = Reads(_Without(store, page, earlier))
            # A short walk is forgotten, which keeps memory flat. Repeating a long one would make time quadratic.
            reads.walked = walked = {rule: seen for rule, seen in walked.items() if len(seen) > _LONG_WALK * _PAGE}
            creates = [Change(Operation.CREATE, key_of(obj), None, obj) for obj in page]
            reviews = judge(pipeline, reads, creates, WriteContext(dry_run=True))
            if reads.failure:
                raise reads.failure
            yield from reviews
            last = page[-1].metadata.namespace  # the only one that a later page can have too
            earlier = Counter({last: earlier[last] + sum(obj.metadata.namespace == last for obj in page)})


class _Without(Overlay):
    """The store without one page. It counts only the pages before, so that a quota blames just the excess."""

    def __init__(self, store: Store, page: Sequence[Resource], earlier: Counter[str | None]) -> None:
        super().__init__(Reads(store))
        self._kind, self._earlier = type(page[0]), earlier
        for obj in page:
            self.change(key_of(obj), obj, None)

    def count(self, kind: type[R], namespace: str | None) -> int:
        if kind is not self._kind:
            return super().count(kind, namespace)
        return self._earlier[namespace]
