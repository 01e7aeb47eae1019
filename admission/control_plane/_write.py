"""The one way in which anything is written: lock, check, write, commit, and tell the observers."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any, TypedDict, cast

import attrs

from admission._core import Identity, Phase, Review, current_identity, has_remote_rules, refused, with_remote_verdict
from admission._storage import Cancelled, Reads, StoreReader, Transaction, Waiter, locks_values, store_failure, write
from admission.control_plane._checking import Checked, Checker, NeedsWiderLock, Wiring, Writes
from admission.control_plane._edits import Edits, Reach
from api_types._internal import Key, same, with_metadata
from fault import Conflict, Fault

_MOST_REMOTE_ROUNDS = 3
_MOST_COMBINED_EDITS = 16


class WriteOptions(TypedDict, total=False):
    """The keyword arguments that every write of a control plane takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None
    on_review: Callable[[Review[Any]], object] | None


class CallerError(Exception):
    """Carries its cause, which the caller's own code raised, past the store."""


class Write:
    """Makes its edits in one transaction, if all of them are allowed. Without `locks`, it only reads.

    It takes turns at the lock while it `is_open`. One is enough, unless it needs a wider lock or has remote rules.
    Those are asked between two turns, and again if the second turn finds other objects.
    """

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
        identity = options.get("identity") or current_identity()
        self.checker = Checker(wiring, edits, identity, options.get("dry_run", False), on_progress)
        self._wiring, self.locks, self.waiter = wiring, locks, Waiter()
        by_value, reach = locks_values(wiring.store) and not edits.force, edits.reach()
        for kind, _, _ in reach:
            wiring.dependencies.require_known(kind)
        self.scopes = _scopes(wiring, reach, by_value)
        is_plain = len(edits.edits) <= _MOST_COMBINED_EDITS and not (edits.force or on_progress)
        self.can_combine = is_plain and (not by_value or self.scopes == _scopes(wiring, reach, False))
        self.is_open, self.awaits_remote_rules, self.check_seconds = bool(self.scopes), False, 0.0
        self._checked, self._rounds = Checked(), 0
        self._remote_reviews: Sequence[Review[Any]] = ()
        self._versions: Mapping[Key, str] | None = None
        self._error: BaseException | None = None
        self._told: list[Review[Any]] | None = None
        self._started = self._waits_since = perf_counter()
        self._lock_seconds = 0.0

    def take_turn(self) -> None:
        """In a transaction of its own."""
        store, versions = self._wiring.store, None
        self._checked = Checked()
        try:
            with store.transaction(self.scopes) if self.locks else contextlib.nullcontext(store) as locked:
                if (writes := self.decide(locked)) is not None:
                    versions = write(cast(Transaction, locked), writes)
                if self.waiter.cancelled:
                    raise Cancelled
        except (Exception, Cancelled) as error:
            self.end_turn(None, error)
        else:
            self.end_turn(versions, None)

    def decide(self, store: StoreReader) -> Writes | None:
        """What to store in this turn, if anything. Until `end_turn`, it may be called again to no harm."""
        self._checked, self.awaits_remote_rules, started = Checked(), False, perf_counter()
        self._lock_seconds, self._waits_since = self._lock_seconds + started - self._waits_since, started
        self._checked = self.checker.check(store, self.waiter, self.scopes if self.locks else [None])
        self._waits_since = perf_counter()
        self.check_seconds = self._waits_since - started
        self.awaits_remote_rules = self._checked.writes is not None and not self._adopt_remote_verdicts()
        return None if self.awaits_remote_rules or self.checker.dry_run else self._checked.writes

    def end_turn(self, versions: Mapping[Key, str] | None, error: BaseException | None) -> None:
        """`versions` are those of the commit, or None if nothing of this write was stored."""
        if isinstance(error, NeedsWiderLock):
            self.scopes = {None}
        elif error is not None or not self.awaits_remote_rules:
            self.is_open, self._versions, self._error = False, versions, error
        elif self._rounds == _MOST_REMOTE_ROUNDS:
            fault = Conflict("kept changing while remote rules checked it; try again", code="kept-changing")
            self._revise([refused(each, [fault]) if has_remote_rules(each) else each for each in self._checked.reviews])
            self.is_open = False

    def ask_remote_rules(self) -> None:
        """Call it with no lock held."""
        self._remote_reviews = self._wiring.pipeline.review_all(
            (attrs.evolve(each.request, object=each.object) for each in self._checked.reviews),
            Reads(None, self.waiter),
            phases=[Phase.REMOTE],
            notify=False,
            sets_status=self.checker.edits.trusted,
        )
        self.awaits_remote_rules, self._rounds, self._waits_since = False, self._rounds + 1, perf_counter()
        if self.checker.dry_run or not all(each.allowed for each in self._remote_reviews):
            self._adopt_remote_verdicts()
            self.is_open = False

    def tell_observers(self) -> list[Review[Any]]:
        """They hear once, and also of a write whose commit failed."""
        if self._told is None:
            self._told = self._wiring.pipeline.notify(map(self._as_stored, self._checked.reviews))
        return self._told

    def outcome(self) -> tuple[list[Review[Any]], int]:
        """The reviews, and how many of them are of the caller's own changes. Raises what ended the write."""
        reviews, error = self.tell_observers(), self._error
        if isinstance(error, CallerError):
            raise cast(Exception, error.__cause__)
        if isinstance(error, Exception) and not isinstance(error, Fault):
            raise store_failure(error) from error
        if error is not None:
            raise error
        return reviews, self._checked.asked

    def _adopt_remote_verdicts(self) -> bool:
        """Whether no remote rule is left to ask, once the answers count that are about these very changes."""
        waiting = [each.request.change for each in self._checked.reviews if has_remote_rules(each)]
        if not waiting or Phase.REMOTE not in self._wiring.phases:
            return True
        answers = {each.request.key: each for each in self._remote_reviews if has_remote_rules(each)}
        if not same(waiting, [each.request.change for each in answers.values()]):
            return False
        pairs = ((each, answers.get(each.request.key)) for each in self._checked.reviews)
        self._revise([each if answer is None else with_remote_verdict(each, answer) for each, answer in pairs])
        return True

    def _revise(self, reviews: Sequence[Review[Any]]) -> None:
        self._checked = attrs.evolve(self._checked, reviews=reviews)

    def _as_stored(self, review: Review[Any]) -> Review[Any]:
        """With the object as the store holds it, or would."""
        obj = self._checked.kept.get(key := review.request.key, review.request.object)
        if self._versions and key in self._versions:
            obj = with_metadata(obj, resource_version=self._versions[key])
        committed = self._versions is not None
        return attrs.evolve(
            review, object=obj, committed=committed, started=self._started, lock_seconds=self._lock_seconds
        )


def _scopes(wiring: Wiring, reach: Reach, by_value: bool) -> set[str | None]:
    lock_scope = wiring.pipeline.lock_scope
    return {lock_scope(kind.gvk, operation, namespace, by_value=by_value) for kind, operation, namespace in reach}
