"""Checking what is stored already, a page at a time and without a lock."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from admission._core import Change, Operation, Phase, Pipeline, Review, Run, switched_off
from admission._storage import Overlay, ReadSession, Store, scan
from admission.control_plane._write import requests_for
from api_types import Resource
from api_types._internal import R, key_of

_PAGE = 1000
_WORTH_KEEPING = 10  # pages


def audit_store(store: Store, pipeline: Pipeline, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
    pipeline = switched_off(pipeline, Phase.GATE, Phase.REMOTE)
    for kind in kinds:
        objects, earlier = scan(store, kind, None), Counter[str | None]()
        lasting: dict[str, dict[object, Any]] = {}
        while page := list(itertools.islice(objects, _PAGE)):
            reads = ReadSession(_Without(store, page, earlier))
            # Small results are forgotten, which keeps memory flat. Repeating a large one would make time quadratic.
            lasting = {
                name: {key: value for key, value in kept.items() if len(value) > _WORTH_KEEPING * _PAGE}
                for name, kept in lasting.items()
            }
            creates = (Change(Operation.CREATE, None, obj) for obj in page)
            run = Run(pipeline, reads, requests_for(creates, None, dry_run=True), lasting=lasting)
            run.check()
            if reads.failure:
                raise reads.failure
            yield from run.finish()
            last = page[-1].metadata.namespace  # the only one that a later page can have too
            earlier = Counter({last: earlier[last] + sum(obj.metadata.namespace == last for obj in page)})


class _Without(Overlay):
    """The store without one page. It counts only the pages before, so that a quota blames just the excess."""

    def __init__(self, store: Store, page: Sequence[Resource], earlier: Counter[str | None]) -> None:
        super().__init__(ReadSession(store))
        self._kind, self._earlier = type(page[0]), earlier
        for obj in page:
            self.change(key_of(obj), obj, None)

    def count(self, kind: type[R], namespace: str | None) -> int:
        if kind is not self._kind:
            return super().count(kind, namespace)
        return self._earlier[namespace]
