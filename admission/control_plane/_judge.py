"""Admitting changes as one set: mutate them all, then judge each against the end state."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from admission._core import Identity, Pipeline, Request, Review, run
from admission._storage import ChangeSet, Reads, StoreView
from admission.control_plane._lifecycle import Change, versioned
from api_types import Resource


@attrs.frozen(kw_only=True)
class WriteContext:
    """On whose behalf a write is made, and how."""

    identity: Identity | None = None
    dry_run: bool = False
    on_judged: Callable[[], object] | None = None


def judge(pipeline: Pipeline, reads: Reads, changes: Sequence[Change], context: WriteContext) -> list[Review[Any]]:
    """One review for each change. If the store fails, one of them says so and the rest go unchecked."""
    proposed = _set_of(reads, changes, (change.new for change in changes))
    reviews, plans = [], []
    for operation, key, old, new in changes:
        request = Request(operation, key[0].gvk, new, old, context.identity, context.dry_run, StoreView(proposed, key))
        review, plan = pipeline._begin(request)  # noqa: SLF001
        run(plan.mutators, review)
        reviews.append(review)
        plans.append(plan)

    results = [versioned(review.request.old, review.object) for review in reviews]
    end = _set_of(reads, changes, results)
    for change, review, plan, result in zip(changes, reviews, plans, results, strict=True):
        review._request = review.request._with(object=result, store=StoreView(end, change.key))  # noqa: SLF001
        run(plan.validators, review)
        if reads.failure and review.allowed:
            review._denials = (reads.failure,)  # noqa: SLF001
        pipeline._publish(review)  # noqa: SLF001
        if context.on_judged:
            context.on_judged()
    return reviews


def _set_of(reads: Reads, changes: Sequence[Change], results: Iterable[Resource | None]) -> ChangeSet:
    if len(changes) == 1:
        return ChangeSet(reads)
    return ChangeSet(reads, [(change.key, change.old, new) for change, new in zip(changes, results, strict=True)])
