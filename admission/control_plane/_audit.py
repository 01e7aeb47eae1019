"""Checking what is stored already, a page at a time and without a lock."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from admission._core import Change, Operation, Phase, Pipeline, Request, Review, Run, Terms, switched_off
from admission._storage import Overlay, ReadSession, Store, SupportsStubs, scan, supports
from admission.control_plane._write import requests_for
from api_types import Resource
from api_types._internal import Key, R, bare_stub, key_of, provenance, readable, render
from fault import Fault, Invalid

_PAGE = 1000
_WORTH_KEEPING = 10  # pages


def audit_store(store: Any, pipeline: Pipeline, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
    pipeline = switched_off(pipeline, Phase.GATE, Phase.REMOTE)
    for kind in kinds:
        rows = scan(store.with_stubs if supports(store, SupportsStubs) else store, kind, None)
        earlier, lasting = Counter[str | None](), dict[str, dict[object, Any]]()
        while page := list(itertools.islice(rows, _PAGE)):
            sound = [obj for obj in page if not provenance(obj).unreadable]
            stubs = {key_of(obj): bare_stub(obj) for obj in page if provenance(obj).unreadable}
            # Small results are forgotten, which keeps memory flat. Repeating a large one would make time quadratic.
            lasting = {
                name: {key: value for key, value in kept.items() if len(value) > _WORTH_KEEPING * _PAGE}
                for name, kept in lasting.items()
            }
            terms = Terms(gates_only=stubs, last_check=partial(_misfits, {key_of(obj): obj for obj in page}))
            for objects in (sound, stubs.values()):
                reads = ReadSession(_Without(store, kind, sound, earlier))
                creates = (Change(Operation.CREATE, None, obj) for obj in objects)
                run = Run(pipeline, reads, requests_for(creates, None, dry_run=True), terms, lasting)
                run.check()
                if reads.failure:
                    raise reads.failure
                yield from run.finish()
            last = page[-1].metadata.namespace  # the only one that a later page can have too
            earlier = Counter({last: earlier[last] + sum(obj.metadata.namespace == last for obj in page)})


def _misfits(stored: Mapping[Key, Resource], request: Request[Any]) -> Iterator[Fault]:
    message = (
        "is stored, but the class lacks it; declare a rename in a Version, or run admission migrate --drop-unknown"
    )
    for path in provenance(readable(stored[key_of(request.object)])).unknown:
        yield Invalid(message, code="unknown-field", field=render(path))


class _Without(Overlay):
    """The store without one page. It counts only the pages before, so that a quota blames just the excess."""

    def __init__(
        self, store: Store, kind: type[Resource], page: Sequence[Resource], earlier: Counter[str | None]
    ) -> None:
        super().__init__(ReadSession(store))
        self._kind, self._earlier = kind, earlier
        for obj in page:
            self.change(key_of(obj), obj, None)

    def count(self, kind: type[R], namespace: str | None) -> int:
        if kind is not self._kind:
            return super().count(kind, namespace)
        return self._earlier[namespace]
