"""Checking what is stored already, a page at a time and without a lock."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from admission._core import Phase, Request, Review, refused
from admission._storage import Overlay, Reads, Store, is_stub, scan
from admission.control_plane._checking import Wiring
from api_types import Resource
from api_types._internal import R, Unreadable, bare_stub, key_of, provenance, readable, render
from fault import Fault, Invalid

_PAGE = 1000
_WORTH_KEEPING = 10  # pages
_PHASES = (Phase.MUTATING, Phase.VALIDATING)


def audit_store(wiring: Wiring, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
    store, pipeline = wiring.store, wiring.pipeline
    for kind in kinds:
        wiring.dependencies.require_known(kind)
        rows = scan(Reads(store, lenient=True), kind, None, None, _PAGE)
        earlier, lasting = Counter[str | None](), dict[str, dict[object, Any]]()
        while page := list(itertools.islice(rows, _PAGE)):
            sound, stubs = [obj for obj in page if not is_stub(obj)], [*filter(is_stub, page)]
            reads = Reads(_Without(store, kind, sound, earlier))
            # Small results are forgotten, which keeps memory flat. Repeating a large one would make time quadratic.
            lasting = reads.lasting = {
                name: {key: value for key, value in kept.items() if len(value) > _WORTH_KEEPING * _PAGE}
                for name, kept in lasting.items()
            }
            reviews = pipeline.review_all(map(_as_create, sound), reads, phases=_PHASES, notify=False)
            if reads.failure:
                raise reads.failure
            reviews += pipeline.review_all(map(_as_create, map(bare_stub, stubs)), None, phases=(), notify=False)
            yield from pipeline.notify(
                review if review.denials else refused(review, _misfits(obj))
                for review, obj in zip(reviews, (*sound, *stubs), strict=True)
            )
            last = page[-1].metadata.namespace  # the only one that a later page can have too
            in_last = earlier[last] + sum(obj.metadata.namespace == last for obj in page)
            earlier = Counter({last: in_last, None: earlier[None] + len(page)})


def _as_create(obj: Resource) -> Request[Any]:
    return Request.create(obj, dry_run=True)


def _misfits(obj: Resource) -> Sequence[Fault]:
    try:
        unknown = provenance(readable(obj)).unknown
    except Unreadable as fault:
        return [fault]
    message = (
        "is stored, but the class lacks it; declare a rename in a Version, or run admission migrate --drop-unknown"
    )
    return [Invalid(message, code="unknown-field", field=render(path)) for path in unknown]


class _Without(Overlay):
    """The store without one page. It counts only the pages before, so that a quota blames just the excess."""

    def __init__(
        self, store: Store, kind: type[Resource], page: Sequence[Resource], earlier: Counter[str | None]
    ) -> None:
        super().__init__(Reads(store))
        self._kind, self._earlier = kind, earlier
        for obj in page:
            self.change(key_of(obj), obj, None)

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._earlier[namespace] if kind is self._kind else super().count(kind, namespace)
