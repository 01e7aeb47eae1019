"""Writing what files hold to a store."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from admission._core import Pipeline, Review
from admission._storage import Reader
from admission.files._judging import Judging
from admission.files._report import Report
from admission.stores import BuiltinStore
from api_types import Resource
from api_types._internal import Key


def apply_files(
    run: Judging, store: BuiltinStore, pipeline: Pipeline, *, prune: bool, dry_run: bool
) -> tuple[Report, list[tuple[str, Key]]]:
    """Write all that the files hold, or nothing, and tell what became of each object.

    Pruning reaches the namespaces and collections that the files name. For a dry run, `store` may be read-only.
    """
    entries = run.reading.entries
    namespaces = {entry.namespace for entry in entries}
    collections = [kind for kind in run.reading.collections if not kind.namespaced] if prune else []

    def prunable(reader: Reader) -> Iterator[Resource]:
        for kind in run.kinds if prune else ():
            reach = sorted(filter(None, namespaces)) if kind.namespaced else [None] if kind in collections else []
            for namespace in reach:
                yield from sorted(reader.list(kind, namespace), key=lambda obj: obj.metadata.name)

    target = _Unlocked(store) if dry_run else store
    reviews = run.judge(target, pipeline, entries, {None} if collections else namespaces, prunable, dry_run)
    report = run.report(reviews, [review.object for review in reviews[: len(entries)]])
    return report, [(_action(review), review.request._key) for review in reviews if report.ok]  # noqa: SLF001


class _Unlocked:
    """A store for a run that only reads."""

    def __init__(self, store: BuiltinStore) -> None:
        self._store, self.list = store, store.list

    def transaction(self, namespaces: Collection[str | None]) -> contextlib.nullcontext[Any]:
        return contextlib.nullcontext(self._store)


def _action(review: Review[Any]) -> str:
    old, new = review.request.old, review.object
    if old is None or new is None:
        return "deleted" if old else "created"
    return "unchanged" if new is old else "changed"
