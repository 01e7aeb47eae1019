"""What happens under the lock: from a caller's edits to the reviews, and to what the store must put and delete."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from admission._core import Change, Identity, Operation, Phase, Pipeline, Request, Review, announced_lookups, is_failure
from admission._storage import Lookup, Reads, Store, StoreReader, Waiter, is_stub, locks_values
from admission.control_plane._deletion import Finalizing, cascade
from admission.control_plane._dependencies import Dependencies
from admission.control_plane._edits import Edits
from admission.control_plane._order import in_store_order
from api_types import Resource
from api_types._internal import Key, Unreadable, bare_stub
from fault import Fault

Writes: TypeAlias = Sequence[tuple[Resource, bool]]
"""Each object with True to put it, or False to delete it."""


@attrs.frozen
class Wiring:
    """What all the writes of one control plane share."""

    store: Store
    pipeline: Pipeline
    dependencies: Dependencies
    phases: Collection[Phase] = tuple(Phase)
    checks_owners: bool = True


class NeedsWiderLock(Exception):
    """The write has turned out to reach beyond its namespace."""


@attrs.frozen
class Checked:
    reviews: Sequence[Review[Any]] = ()
    asked: int = 0
    """How many of the reviews are of the caller's own changes. The rest follow from those."""
    writes: Writes | None = None
    """None if the write is refused."""
    kept: Mapping[Key, Resource] = attrs.field(factory=dict)
    """The deleted objects that finalizers keep."""


@attrs.frozen
class Checker:
    """Checks one caller's edits with all but the remote rules, as often as it is asked."""

    wiring: Wiring
    edits: Edits
    identity: Identity
    dry_run: bool
    on_progress: Callable[[], object] | None = None

    def lookups(self) -> Iterator[Lookup]:
        """The old objects, and with them what the rules will read about the objects that were given whole."""
        given = ((each, each.operation or Operation.CREATE) for each in self.edits.edits if each.object is not None)
        plan = self.wiring.pipeline.plan
        planned = ((plan(edit.key[0].gvk, verb), Change(verb, None, edit.object)) for edit, verb in given)
        yield from self.edits.lookups()
        yield from announced_lookups(planned)

    def check(self, store: StoreReader, waiter: Waiter, scopes: Collection[str | None]) -> Checked:
        """Raises NeedsWiderLock if the locks on `scopes` are not enough, or a fault such as NotFound."""
        dependencies, pipeline, edits = self.wiring.dependencies, self.wiring.pipeline, self.edits
        with contextlib.closing(Reads(store, waiter, lenient=edits.force)) as found:
            found.read_ahead(self.lookups())
            try:
                asked = edits.changes(found)
                changes = [*asked, *cascade(dependencies, found, asked, edits.orphan)]
                reads = found.repaired(each[1:] for each in changes) if edits.force else found
                is_mixed = 0 < sum(each.new is None for each in changes) < len(changes)
                kept = Finalizing(dependencies, reads, changes).kept if is_mixed else {}
            except Fault as obstacle:
                # That a name is taken, or is not, is nothing to tell a caller whom a gate refuses.
                is_verdict = isinstance(obstacle, Unreadable) or not is_failure(obstacle)
                if is_verdict and _gates_refuse(reviews := self._review_attempts(store, waiter)):
                    return Checked(reviews)
                raise
            _require_lock(scopes, pipeline.locks(changes, by_value=locks_values(store) and not edits.force))
            reviews = self._review(changes, reads, kept.values())
            if not all(each.allowed for each in reviews):
                # Nor are the names of what depends on the object.
                return Checked(reviews[: len(asked)] if _gates_refuse(reviews[: len(asked)]) else reviews, len(asked))
            changes = [each._replace(new=review.request.object) for each, review in zip(changes, reviews, strict=True)]
            finalizing = Finalizing(dependencies, reads, changes)
        _require_lock(scopes, (namespace for _, namespace, _ in finalizing.examined))
        if finalizing.obstacle:
            raise finalizing.obstacle
        writes = () if self.dry_run else _writes(changes, len(asked), finalizing, pipeline)
        return Checked(reviews, len(asked), writes, finalizing.kept)

    def _review(self, changes: Sequence[Change], reads: Reads, kept: Collection[Resource]) -> list[Review[Any]]:
        reviews = self.wiring.pipeline.review_all(
            self._requests(map(_for_rules, changes), reads),
            reads,
            phases=[each for each in self.wiring.phases if each is not Phase.REMOTE],
            notify=False,
            sets_status=self.edits.trusted,
            kept=kept,
            on_progress=self.on_progress,
        )
        if not self.wiring.checks_owners or _gates_refuse(reviews):
            return reviews
        return self.wiring.dependencies.with_owners_checked(reviews, reads, kept)

    def _review_attempts(self, store: StoreReader, waiter: Waiter) -> list[Review[Any]]:
        gates = {Phase.GATE}.intersection(self.wiring.phases)
        with contextlib.closing(Reads(store, waiter)) as reads:
            attempts = self._requests(self.edits.attempts(reads), reads)
            return self.wiring.pipeline.review_all(attempts, reads, phases=gates, notify=False)

    def _requests(self, changes: Iterable[Change], reads: Reads) -> list[Request[Any]]:
        return [
            Request(each.operation, each.key[0].gvk, each.new, each.old, self.identity, self.dry_run, reads)
            for each in changes
        ]


def _require_lock(held: Collection[str | None], needed: Iterable[str | None]) -> None:
    if None not in held and len(held) == 1 and any(each not in held for each in needed):
        raise NeedsWiderLock


def _writes(changes: Sequence[Change], asked: int, finalizing: Finalizing, pipeline: Pipeline) -> Writes:
    """Dependents go first, so that no watcher meets one without its target."""
    ordered = {each.key: each for each in (*reversed(changes[asked:]), *changes[:asked])}
    for key, obj in finalizing.released.items():
        ordered[key] = Change(Operation.DELETE, ordered[key].old if key in ordered else obj, None)
    writes: list[tuple[Any, bool]] = []
    for change in in_store_order([*ordered.values()], pipeline):
        if (new := finalizing.kept.get(change.key, change.new)) is not change.old:
            writes.append((change.old, False) if new is None else (new, True))
    return writes


def _for_rules(change: Change) -> Change:
    """To rules, a row that does not decode was never there if it is replaced, and has no spec if it is deleted."""
    if change.old is None or not is_stub(change.old):
        return change
    return (
        change._replace(old=bare_stub(change.old)) if change.new is None else Change(Operation.CREATE, None, change.new)
    )


def _gates_refuse(reviews: Iterable[Review[Any]]) -> bool:
    return any(
        step.phase is Phase.GATE and step.admission == denial.admission
        for review in reviews
        for denial in review.denials[-1:]
        for step in review.applicable_steps
    )
