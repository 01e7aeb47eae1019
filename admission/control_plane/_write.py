"""The one way in which anything is written: lock, read, check, write, commit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypedDict, cast

from admission._core import Change, Identity, Pipeline, Request, Review, Run, is_failure
from admission._storage import ReadSession, Transaction, store_failure
from admission.control_plane._lifecycle import versioned
from admission.control_plane._proposal import Proposal
from api_types import Resource
from fault import Conflict, Fault

_MOST_REMOTE_ROUNDS = 3


class WriteOptions(TypedDict, total=False):
    """What every write takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None
    on_review: Callable[[Review[Any]], object] | None


class Write:
    """Makes a proposal's changes in the transaction that `lock` opens, if all of them are allowed."""

    def __init__(
        self,
        lock: Callable[[], AbstractContextManager[Any]],
        pipeline: Pipeline,
        proposal: Proposal,
        options: WriteOptions,
        on_progress: Callable[[], object] | None = None,
    ) -> None:
        # A misspelt dry_run must not become a real write.
        if unknown := options.keys() - WriteOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self._lock, self._pipeline, self._proposal, self._on_progress = lock, pipeline, proposal, on_progress
        self._identity, self._dry_run = options.get("identity"), options.get("dry_run", False)
        self._run: Run | None = None
        self._results: Sequence[Resource | None] = ()

    def perform(self) -> list[Review[Any]]:
        """Remote rules are asked between two turns at the lock, and again if the second turn finds other objects."""
        committed, asked = False, None
        try:
            for rounds_left in reversed(range(_MOST_REMOTE_ROUNDS + 1)):
                with self._lock() as transaction:
                    run, allowed = self._check(ReadSession(transaction))
                    is_settled = not run.remote_changes or bool(asked and run.adopt_remote_verdicts(asked))
                    if storing := allowed and is_settled and not self._dry_run:
                        _store(transaction, run.changes, self._results)
                committed, asked = storing, run
                if allowed and not is_settled and not rounds_left:
                    run.refuse(Conflict("kept changing while remote rules checked it; try again", code="kept-changing"))
                elif not allowed or is_settled or not run.check_remotely() or self._dry_run:
                    break
        except Fault:
            raise
        except Exception as error:
            raise store_failure(error) from error
        finally:  # the observers also hear of a write whose commit failed
            reviews = self._run.finish(self._results, committed) if self._run and self._results else []
        return reviews

    def _check(self, reads: ReadSession) -> tuple[Run, bool]:
        self._results = ()
        try:
            run = self._start(reads, self._proposal.changes(reads))
            allowed = run.check(self._on_progress)
        except Fault as obstacle:
            # That a name is taken, or is not, is nothing to tell a caller whom a gate refuses.
            if is_failure(obstacle) or (run := self._start(reads, self._proposal.attempts(reads))).check_gates():
                raise
            allowed = False
        self._results = [versioned(change) for change in run.changes]
        return run, allowed

    def _start(self, reads: ReadSession, changes: Iterable[Change]) -> Run:
        requests = requests_for(changes, self._identity, self._dry_run)
        self._run = Run(self._pipeline, reads, requests, sets_status=self._proposal.trusted)
        return self._run


def requests_for(changes: Iterable[Change], identity: Identity | None, dry_run: bool) -> Iterator[Request[Any]]:
    return (Request(each.operation, each.key[0].gvk, each.new, each.old, identity, dry_run) for each in changes)


def _store(transaction: Transaction, changes: Sequence[Change], results: Sequence[Resource | None]) -> None:
    for change, result in zip(changes, results, strict=True):
        if result is None:
            transaction.delete(cast(Resource, change.old))
        elif result is not change.old:
            transaction.put(result)
