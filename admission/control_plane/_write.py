"""The one way in which anything is written: lock, read, check, write, commit."""

import contextlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, cast

from admission._core import Change, Identity, Operation, Pipeline, Request, Review, Run, Terms, is_failure
from admission._storage import ReadSession, Store, StoreReader, SupportsExpecting, Transaction, store_failure, supports
from admission.control_plane._cascade import cascade
from admission.control_plane._finalizing import Finalizing
from admission.control_plane._force import lenient_reads, without_stubs
from admission.control_plane._outcome import Outcome
from admission.control_plane._proposal import Proposal
from admission.control_plane._ties import Ties
from api_types import Resource
from api_types._internal import Key, Unreadable
from fault import Conflict, Fault

_MOST_REMOTE_ROUNDS = 3


class WriteOptions(TypedDict, total=False):
    """The keyword arguments that every write of a control plane takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None
    on_review: Callable[[Review[Any]], object] | None


class Setting(NamedTuple):
    """What all the writes of one control plane share."""

    store: Store
    pipeline: Pipeline
    ties: Ties
    last_check: Callable[[Request[Any]], Iterable[Fault]]

    def scope(self, kind: type[Resource], operation: Operation, namespace: str | None) -> str | None:
        try:
            return self.pipeline.lock_scope(kind.gvk, operation, namespace)
        except Fault:
            return namespace  # the run meets the same fault, and reports it


class _NeedsWiderLock(Exception):
    """The write has turned out to reach beyond its namespace."""


class Write:
    """Makes a proposal's changes in one transaction, if all of them are allowed. Without `locks`, it only reads."""

    def __init__(
        self,
        setting: Setting,
        proposal: Proposal,
        options: WriteOptions,
        on_progress: Callable[[], object] | None = None,
        locks: bool = True,
    ) -> None:
        # A misspelt dry_run must not become a real write.
        if unknown := options.keys() - WriteOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._setting, self._proposal, self._on_progress, self._locks = setting, proposal, on_progress, locks
        self._identity, self._dry_run = options.get("identity"), options.get("dry_run", False)
        self._scopes = {setting.scope(*each) for each in proposal.reach()}
        self._run: Run | None = None
        self._results: Sequence[Resource | None] = ()

    def perform(self) -> list[Review[Any]]:
        """The reviews of the proposal's own changes, and then of those that follow from them."""
        committed = False
        try:
            try:
                committed = bool(self._scopes) and self._take_turns()
            except _NeedsWiderLock:
                self._scopes, self._results = {None}, ()
                committed = self._take_turns()
        except Fault:
            raise
        except Exception as error:
            raise store_failure(error) from error
        finally:  # the observers also hear of a write whose commit failed
            reviews = self._run.finish(self._results, committed) if self._run and self._results else []
        return reviews

    def _take_turns(self) -> bool:
        """Remote rules are asked between two turns at the lock, and again if the second turn finds other objects."""
        asked, store = None, self._setting.store
        for rounds_left in reversed(range(_MOST_REMOTE_ROUNDS + 1)):
            with store.transaction(self._scopes) if self._locks else contextlib.nullcontext(store) as locked:
                run, outcome = self._check(locked)
                is_settled = not run.remote_changes or bool(asked and run.adopt_remote_verdicts(asked))
                storing = outcome is not None and is_settled and not self._dry_run
                if outcome and storing:
                    outcome.store(cast(Transaction, locked))
            if outcome and storing:
                self._results = outcome.results()
                return True
            if outcome and not is_settled and not rounds_left:
                run.refuse(Conflict("kept changing while remote rules checked it; try again", code="kept-changing"))
            elif not outcome or is_settled or not run.check_remotely() or self._dry_run:
                break
            asked = run
        return False

    def _check(self, store: StoreReader) -> tuple[Run, Outcome | None]:
        """The outcome is None if the write is refused."""
        self._results, proposal, ties = (), self._proposal, self._setting.ties
        if supports(store, SupportsExpecting):
            store.expect(proposal.objects)
        found = lenient_reads(store) if proposal.force else ReadSession(store)
        try:
            asked = proposal.changes(found)
            following = cascade(ties, found, asked, proposal.orphan)
        except Fault as obstacle:
            # That a name is taken, or is not, is nothing to tell a caller whom a gate refuses.
            if is_failure(obstacle) and not isinstance(obstacle, Unreadable):
                raise
            if (run := self._start(ReadSession(store), proposal.attempts(ReadSession(store)))).check_gates():
                raise
            return self._refused(run)
        reads, changes = without_stubs(store, [*asked, *following]) if proposal.force else (found, [*asked, *following])
        # Nor are the names of what depends on the object.
        if following and not (run := self._start(reads, changes[: len(asked)])).check_gates():
            return self._refused(run)
        self._require_lock(self._setting.scope(each.key[0], each.operation, each.key[1]) for each in following)
        is_mixed = 0 < sum(each.new is None for each in changes) < len(changes)
        kept = Finalizing(ties, reads, changes).kept if is_mixed else {}
        run = self._start(reads, changes, {each.key for each in following if each.new}, kept)
        if not run.check(self._on_progress):
            return self._refused(run)
        finalizing = Finalizing(ties, reads, changes := run.changes)
        self._require_lock(namespace for _, namespace, _ in finalizing.examined)
        if finalizing.obstacle:
            raise finalizing.obstacle
        outcome = Outcome(changes, len(asked), finalizing)
        self._results = outcome.results()
        return run, outcome

    def _require_lock(self, scopes: Iterable[str | None]) -> None:
        if None not in self._scopes and len(self._scopes) == 1 and not self._scopes.issuperset(scopes):
            raise _NeedsWiderLock

    def _refused(self, run: Run) -> tuple[Run, None]:
        self._results = [each.new for each in run.changes]
        return run, None

    def _start(
        self,
        reads: ReadSession,
        changes: Iterable[Change],
        gates_only: Container[Key] = (),
        kept: Mapping[Key, Resource] | None = None,
    ) -> Run:
        terms = Terms(False, self._proposal.trusted, gates_only, kept or {}, self._setting.last_check)
        self._run = Run(self._setting.pipeline, reads, requests_for(changes, self._identity, self._dry_run), terms)
        return self._run


def requests_for(changes: Iterable[Change], identity: Identity | None, dry_run: bool) -> Iterator[Request[Any]]:
    return (Request(each.operation, each.key[0].gvk, each.new, each.old, identity, dry_run) for each in changes)
