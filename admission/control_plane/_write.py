"""The one way in which anything is written: lock, read, check, write, commit."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

import attrs

from admission._core import (
    Change,
    Identity,
    Operation,
    Phase,
    Pipeline,
    Request,
    Review,
    has_remote_rules,
    is_failure,
    read_ahead,
    refused,
    with_remote_verdict,
)
from admission._storage import Reads, Store, StoreReader, Transaction, is_stub, locks_values, store_failure, write
from admission.control_plane._deletion import Finalizing, cascade
from admission.control_plane._dependencies import Dependencies
from admission.control_plane._edits import Edits
from admission.control_plane._order import in_store_order
from api_types import Resource
from api_types._internal import Key, Unreadable, bare_stub, same, with_metadata
from fault import Conflict, Fault

_MOST_REMOTE_ROUNDS = 3


class WriteOptions(TypedDict, total=False):
    """The keyword arguments that every write of a control plane takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None
    on_review: Callable[[Review[Any]], object] | None


@attrs.frozen
class Wiring:
    """What all the writes of one control plane share."""

    store: Store
    pipeline: Pipeline
    dependencies: Dependencies
    phases: Collection[Phase] = tuple(Phase)
    checks_owners: bool = True


class CallerError(Exception):
    """Carries its cause, which the caller's own code raised, past the store."""


class _NeedsWiderLock(Exception):
    """The write has turned out to reach beyond its namespace."""


class Write:
    """Makes its edits in one transaction, if all of them are allowed. Without `locks`, it only reads."""

    def __init__(
        self,
        wiring: Wiring,
        edits: Edits,
        options: WriteOptions,
        on_progress: Callable[[], object] | None = None,
        locks: bool = True,
    ) -> None:
        # A misspelt dry_run must not become a real write.
        if unknown := options.keys() - WriteOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._wiring, self._pipeline, self._edits = wiring, wiring.pipeline, edits
        self._identity, self._dry_run = options.get("identity"), options.get("dry_run", False)
        self._on_progress, self._locks, self._scopes = on_progress, locks, set[str | None]()
        self._by_value = locks_values(wiring.store) and not edits.force
        for kind, operation, namespace in edits.reach():
            wiring.dependencies.require_known(kind)
            self._scopes.add(self._pipeline.lock_scope(kind.gvk, operation, namespace, by_value=self._by_value))
        self.asked = 0
        """How many of the reviews are of the caller's own changes. The rest follow from those."""
        self._reviews: Sequence[Review[Any]] = ()
        self._kept: Mapping[Key, Resource] = {}

    def perform(self) -> list[Review[Any]]:
        versions, error = None, None
        try:
            try:
                versions = self._take_turns() if self._scopes else None
            except _NeedsWiderLock:
                self._scopes = {None}
                versions = self._take_turns()
        except CallerError as carrier:
            error = carrier.__cause__
        except Fault:
            raise
        except Exception as failure:
            raise store_failure(failure) from failure
        finally:  # the observers also hear of a write whose commit failed
            reviews = self._pipeline.notify(self._concluded(each, versions) for each in self._reviews)
        if error is not None:
            raise error
        return reviews

    def _take_turns(self) -> Mapping[Key, str] | None:
        """The new versions, or None if nothing was stored.

        Remote rules are asked between two turns at the lock, and again if the second turn finds other objects.
        """
        store, answers = self._wiring.store, list[Review[Any]]()
        for rounds_left in reversed(range(_MOST_REMOTE_ROUNDS + 1)):
            self._reviews, versions = (), None
            with store.transaction(self._scopes) if self._locks else contextlib.nullcontext(store) as locked:
                writes = self._check(locked)
                is_settled = writes is None or self._adopt(answers)
                if writes is not None and is_settled and not self._dry_run:
                    versions = write(cast(Transaction, locked), writes)
            if is_settled:
                return versions
            if rounds_left:
                answers = self._ask_remote_rules()
                if self._dry_run or not all(each.allowed for each in answers):
                    self._adopt(answers)
                    return None
        fault = Conflict("kept changing while remote rules checked it; try again", code="kept-changing")
        self._reviews = [refused(each, [fault]) if has_remote_rules(each) else each for each in self._reviews]
        return None

    def _check(self, store: StoreReader) -> Sequence[tuple[Resource, bool]] | None:
        """What to put and to delete, or None if the write is refused."""
        dependencies, found = self._wiring.dependencies, Reads(store, lenient=self._edits.force)
        with contextlib.closing(found):
            read_ahead(found, self._as_sent(), first=self._edits.lookups())
            try:
                asked = self._edits.changes(found)
                changes = [*asked, *cascade(dependencies, found, asked, self._edits.orphan)]
                reads = found.repaired(each[1:] for each in changes) if self._edits.force else found
                is_mixed = 0 < sum(each.new is None for each in changes) < len(changes)
                kept = Finalizing(dependencies, reads, changes).kept if is_mixed else {}
            except Fault as obstacle:
                # That a name is taken, or is not, is nothing to tell a caller whom a gate refuses.
                if (is_failure(obstacle) and not isinstance(obstacle, Unreadable)) or self._passes_gates(store):
                    raise
                return None
            self.asked = len(asked)
            self._require_lock(self._pipeline.locks(changes, by_value=self._by_value and locks_values(store)))
            reviews = self._review(changes, reads, kept.values())
            if not all(each.allowed for each in reviews):
                # Nor are the names of what depends on the object.
                self._reviews = reviews[: len(asked)] if _gates_refuse(reviews[: len(asked)]) else reviews
                return None
            changes = [each._replace(new=review.request.object) for each, review in zip(changes, reviews, strict=True)]
            finalizing = Finalizing(dependencies, reads, changes)
        self._require_lock(namespace for _, namespace, _ in finalizing.examined)
        if finalizing.obstacle:
            raise finalizing.obstacle
        self._reviews, self._kept = reviews, finalizing.kept
        return () if self._dry_run else self._writes(changes, finalizing)

    def _review(self, changes: Sequence[Change], reads: Reads, kept: Collection[Resource]) -> list[Review[Any]]:
        reviews = self._pipeline.review_all(
            self._requests(map(_for_rules, changes), reads),
            reads,
            phases=[each for each in self._wiring.phases if each is not Phase.REMOTE],
            notify=False,
            sets_status=self._edits.trusted,
            kept=kept,
            on_progress=self._on_progress,
        )
        if not self._wiring.checks_owners or _gates_refuse(reviews):
            return reviews
        return self._wiring.dependencies.with_owners_checked(reviews, reads, kept)

    def _passes_gates(self, store: StoreReader) -> bool:
        with contextlib.closing(Reads(store)) as reads:
            attempts, phases = (
                self._requests(self._edits.attempts(reads), reads),
                {Phase.GATE}.intersection(self._wiring.phases),
            )
            reviews = self._pipeline.review_all(attempts, reads, phases=phases, notify=False)
        self._reviews = reviews if _gates_refuse(reviews) else ()
        return not self._reviews

    def _ask_remote_rules(self) -> list[Review[Any]]:
        requests = (attrs.evolve(each.request, object=each.object) for each in self._reviews)
        trusted = self._edits.trusted
        return self._pipeline.review_all(requests, None, phases=[Phase.REMOTE], notify=False, sets_status=trusted)

    def _adopt(self, answers: Sequence[Review[Any]]) -> bool:
        """Whether no remote rule is left to ask, once those `answers` count that are about these very changes."""
        waiting = [each.request.change for each in self._reviews if has_remote_rules(each)]
        if not waiting or Phase.REMOTE not in self._wiring.phases:
            return True
        by_key = {each.request.key: each for each in answers if has_remote_rules(each)}
        if not same(waiting, [each.request.change for each in by_key.values()]):
            return False
        self._reviews = [
            with_remote_verdict(each, by_key[each.request.key]) if each.request.key in by_key else each
            for each in self._reviews
        ]
        return True

    def _writes(self, changes: Sequence[Change], finalizing: Finalizing) -> Sequence[tuple[Resource, bool]]:
        """Dependents go first, so that no watcher meets one without its target."""
        ordered = {each.key: each for each in (*reversed(changes[self.asked :]), *changes[: self.asked])}
        for key, obj in finalizing.released.items():
            ordered[key] = Change(Operation.DELETE, ordered[key].old if key in ordered else obj, None)
        writes: list[tuple[Any, bool]] = []
        for change in in_store_order([*ordered.values()], self._pipeline):
            if (new := finalizing.kept.get(change.key, change.new)) is not change.old:
                writes.append((change.old, False) if new is None else (new, True))
        return writes

    def _concluded(self, review: Review[Any], versions: Mapping[Key, str] | None) -> Review[Any]:
        """With the object as the store holds it, or would."""
        obj = self._kept.get(key := review.request.key, review.request.object)
        if versions and key in versions:
            obj = with_metadata(obj, resource_version=versions[key])
        return attrs.evolve(review, object=obj, committed=versions is not None)

    def _as_sent(self) -> Iterable[tuple[Sequence[Any], Change]]:
        """The objects that were given whole, whose rules' reads can be made with the reads of their old values."""
        for edit in (each for each in self._edits.edits if each.object is not None):
            operation = edit.operation or Operation.CREATE
            yield self._pipeline.plan(edit.key[0].gvk, operation), Change(operation, None, edit.object)

    def _requests(self, changes: Iterable[Change], reads: Reads) -> list[Request[Any]]:
        identity, dry_run = self._identity, self._dry_run
        return [
            Request(each.operation, each.key[0].gvk, each.new, each.old, identity, dry_run, reads) for each in changes
        ]

    def _require_lock(self, scopes: Iterable[str | None]) -> None:
        if self._locks and None not in self._scopes and len(self._scopes) == 1 and not self._scopes.issuperset(scopes):
            raise _NeedsWiderLock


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
