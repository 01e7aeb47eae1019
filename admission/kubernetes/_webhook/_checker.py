"""Taking one write through the rules of an endpoint."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from admission._core import (
    Change,
    Operation,
    Phase,
    Pipeline,
    Request,
    Review,
    has_remote_rules,
    refused,
    with_remote_verdict,
)
from admission._storage import StoreReader
from admission.kubernetes._webhook._deciding import Verdict, decide
from admission.kubernetes._webhook._endpoints import GATES, MUTATING, VALIDATING, is_fully_validated
from admission.kubernetes._webhook._ledger import Ledger
from admission.kubernetes._webhook._live import LiveCluster, catch_up
from admission.kubernetes._webhook._objects import version
from admission.kubernetes._webhook._reads import Get
from admission.kubernetes._webhook._turns import Turns
from admission.kubernetes._webhook._worlds import World
from admission.kubernetes._webhook._write import Write
from api_types import Resource
from api_types._internal import describe, kind_info
from fault import Conflict

PATIENCE = 3.0
"""The seconds for which a write waits for others."""


class Checker:
    """Its methods raise Unavailable where they reach no verdict. `ledger` raises it while the replica is not ready."""

    def __init__(
        self,
        pipeline: Pipeline,
        kinds: Sequence[type[Resource]],
        ledger: Callable[[], Ledger],
        live: LiveCluster,
        patience: float = PATIENCE,
    ) -> None:
        self._pipeline = pipeline
        self._ledger, self._live, self._patience, self._turns = ledger, live, patience, Turns()
        self._always_held = {kind for kind in kinds if is_fully_validated(self._pipeline, kind)}

    def mutate(self, write: Write) -> Review[Any]:
        return self._decide(write, lambda world: Verdict(self._review(write, world, MUTATING))).review

    def validate(self, write: Write) -> Review[Any]:
        """If it is allowed, it is held."""
        if write.old is None and self._is_name_taken(write):
            review = self._decide(write, lambda world: Verdict(self._review(write, world, GATES))).review
            taken = Conflict(f"{describe(write.key)} already exists", code="already-exists")
            return review if review.denials else refused(review, [taken])
        verdict = self._decide(write, functools.partial(self._validate, write, None))
        if not verdict.review.allowed and write.new is None and self._is_leaving(write.key[1]):
            # Or references would keep the namespace for ever.
            return self._decide(write, lambda world: _admitting(self._review(write, world, GATES))).review
        if verdict.review.allowed and not verdict.admits:
            if not (answer := self._review(write, None, [Phase.REMOTE])).allowed:
                return with_remote_verdict(verdict.review, answer)
            verdict = self._decide(write, functools.partial(self._validate, write, answer))
        if not verdict.review.allowed and verdict.reads and self._is_outdated(write):
            stale = Conflict(f"{describe(write.key)} has changed meanwhile; try again", code="stale-version")
            return attrs.evolve(verdict.review, denials=(stale,))
        return verdict.review

    def _validate(self, write: Write, remote: Review[Any] | None, world: World) -> Verdict:
        review = self._review(write, world, VALIDATING)
        if remote is not None:  # no mutator runs here, so the remote rules saw this very object
            return _admitting(with_remote_verdict(review, remote))
        return Verdict(review) if has_remote_rules(review) else _admitting(review)

    def _decide(self, write: Write, check: Callable[[World], Verdict]) -> Verdict:
        """A write that has no rules leaves no hold, so a refusal may rest on its not being in the cache yet."""
        ledger, (kind, namespace, _) = self._ledger(), write.key
        deadline = ledger.clock() + self._patience
        scope = self._pipeline.lock_scope(kind.gvk, write.operation, namespace)
        turn = self._turns.of(scope, lambda: deadline - ledger.clock())
        verdict = decide(ledger, write, check, turn, deadline)
        if verdict.review.allowed or not (unsure := [r for r in verdict.reads if r.kind not in self._always_held]):
            return verdict
        for read in unsure:
            catch_up(ledger, self._live, read, deadline)
        return decide(ledger, write, check, turn, deadline)

    def _review(self, write: Write, store: StoreReader | None, phases: Sequence[Phase]) -> Review[Any]:
        # If its CRD lacks the subresource that its class has, a plain update changes the status.
        is_update = phases not in (GATES, MUTATING) and write.operation is Operation.UPDATE and not write.is_repair
        sets_status = is_update and kind_info(write.key[0]).has_status

        def review(change: Change, phases: Sequence[Phase]) -> Review[Any]:
            request: Request[Any] = Request(
                change.operation, write.key[0].gvk, change.new, change.old, write.identity, write.dry_run
            )
            return self._pipeline.review_all([request], store, phases=phases, notify=False, sets_status=sets_status)[0]

        if not write.is_repair:
            return review(write.change, phases)
        gated = review(write.change, [each for each in phases if each is Phase.GATE])
        return review(Change(Operation.CREATE, None, write.new), phases) if gated.allowed else gated

    def _is_name_taken(self, write: Write) -> bool:
        """The server finds that out only after admission, which would leave a hold behind.

        If a pending write decides it, that gets a little time to settle. After that the server may decide.
        """
        ledger, (kind, namespace, name) = self._ledger(), write.key
        if obstacle := ledger.obstacle(kind):
            raise obstacle
        mirror, place, deadline = ledger[kind], (namespace, name), ledger.clock() + self._patience

        def is_certain() -> bool:
            return len({each is None for each in mirror.values(place)}) == 1

        def is_taken() -> bool:
            with ledger.lock:
                latest = max((each.since for each in mirror.holds(place)), default=0.0)
                return ledger.wait_for(is_certain, min(deadline, latest + self._patience)) and all(
                    each is not None for each in mirror.values(place)
                )

        if not is_taken():
            return False
        if kind not in self._always_held or not ledger.is_complete(mirror):
            catch_up(ledger, self._live, Get(kind, namespace, name), deadline)
        return is_taken()

    def _is_leaving(self, namespace: str | None) -> bool:
        return namespace is not None and self._live.is_terminating(namespace)

    def _is_outdated(self, write: Write) -> bool:
        """Then the rules saw an old value of the object beside newer values of the others, which proves nothing."""
        with (ledger := self._ledger()).lock:
            cached = ledger[write.key[0]].cached(write.key[1:])
        return write.old is not None and version(cached) > version(write.old)


def _admitting(review: Review[Any]) -> Verdict:
    return Verdict(review, admits=review.allowed)
