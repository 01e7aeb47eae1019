"""Taking one write through the rules of an endpoint."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from admission._core import Change, Operation, Pipeline, Request, Review, Run, Terms
from admission._storage import ReadSession
from admission.kubernetes._webhook._catching_up import catch_up
from admission.kubernetes._webhook._deciding import Verdict, decide
from admission.kubernetes._webhook._ledger import Ledger
from admission.kubernetes._webhook._live import Live
from admission.kubernetes._webhook._objects import version
from admission.kubernetes._webhook._parts import GATES, MUTATING, VALIDATING, Part, is_fully_validated
from admission.kubernetes._webhook._reads import Get
from admission.kubernetes._webhook._turns import Turns
from admission.kubernetes._webhook._worlds import World
from admission.kubernetes._webhook._write import Write
from api_types import Resource
from api_types._internal import describe, kind_info
from fault import Conflict, Fault

PATIENCE = 3.0
"""The seconds for which a write waits for others."""


class Checker:
    """Its methods raise Unavailable where they reach no verdict. `ledger` raises it while the replica is not ready."""

    def __init__(
        self,
        pipeline: Pipeline,
        kinds: Sequence[type[Resource]],
        ledger: Callable[[], Ledger],
        live: Live,
        patience: float = PATIENCE,
    ) -> None:
        self._gates, self._mutators, self._validators = (
            Part(pipeline, kinds, phases) for phases in (GATES, MUTATING, VALIDATING)
        )
        self._ledger, self._live, self._patience, self._turns = ledger, live, patience, Turns()
        self._always_held = {kind for kind in kinds if is_fully_validated(self._validators, kind)}

    def mutate(self, write: Write) -> Review[Any]:
        return self._decide(write, functools.partial(self._check, self._mutators, write)).review

    def validate(self, write: Write) -> Review[Any]:
        """If it is allowed, it is held."""
        if write.old is None and self._is_name_taken(write):
            taken = Conflict(f"{describe(write.key)} already exists", code="already-exists")
            return self._decide(write, functools.partial(self._check, self._gates, write, fault=taken)).review
        verdict = self._validate(write, self._validators)
        if not verdict.review.allowed and write.new is None and self._is_leaving(write.key[1]):
            verdict = self._validate(write, self._gates)  # or references would keep the namespace for ever
        if verdict.review.allowed and not verdict.admits:
            if not verdict.run.check_remotely():
                return verdict.run.finish()[0]
            verdict = self._validate(write, self._validators, asked=verdict.run)
        if not verdict.review.allowed and verdict.reads and self._is_outdated(write):
            stale = Conflict(f"{describe(write.key)} has changed meanwhile; try again", code="stale-version")
            return attrs.evolve(verdict.review, denials=(stale,))
        return verdict.review

    def _validate(self, write: Write, part: Part, asked: Run | None = None) -> Verdict:
        def check(world: World) -> Verdict:
            run, review, *_ = self._check(part, write, world, asked=asked)
            return Verdict(run, review, admits=review.allowed and bool(asked or not run.remote_changes))

        return self._decide(write, check)

    def _decide(self, write: Write, check: Callable[[World], Verdict]) -> Verdict:
        """A write that has no rules leaves no hold, so a refusal may rest on its not being in the cache yet."""
        ledger, (kind, namespace, _) = self._ledger(), write.key
        deadline = ledger.clock() + self._patience
        scope = self._validators.lock_scope(kind.gvk, write.operation, namespace)
        turn = self._turns.of(scope, lambda: deadline - ledger.clock())
        verdict = decide(ledger, write, check, turn, deadline)
        if verdict.review.allowed or not (unsure := [r for r in verdict.reads if r.kind not in self._always_held]):
            return verdict
        for read in unsure:
            catch_up(ledger, self._live, read, deadline)
        return decide(ledger, write, check, turn, deadline)

    def _check(
        self, part: Part, write: Write, world: World, *, fault: Fault | None = None, asked: Run | None = None
    ) -> Verdict:
        # If its CRD lacks the subresource that its class has, a plain update changes the status.
        is_update = part is self._validators and write.operation is Operation.UPDATE and not write.is_repair
        sets_status = is_update and kind_info(write.key[0]).has_status
        terms = Terms(sets_status=sets_status, last_check=lambda request: [fault] if fault else [])
        run = _run(part, write, write.change, world, terms)
        if not write.is_repair:
            run.check()
        elif run.check_gates():
            (run := _run(part, write, Change(Operation.CREATE, None, write.new), world, terms)).check()
        if asked:
            run.adopt_remote_verdicts(asked)  # no mutator runs here, so they saw this very object
        return Verdict(run, run.finish()[0], admits=False)

    def _is_name_taken(self, write: Write) -> bool:
        """The server finds that out only after admission, which would leave a hold behind.

        If a pending write decides it, that gets a little time to settle. After that the server may decide.
        """
        ledger, (kind, namespace, name) = self._ledger(), write.key
        mirror, place, deadline = ledger[kind], (namespace, name), ledger.clock() + self._patience

        def is_certain() -> bool:
            return len({each is None for each in mirror.values(place)}) == 1

        def is_taken() -> bool:
            with ledger.lock:
                latest = max((each.since for each in mirror.holds(place)), default=0.0)
                return ledger.wait_for(is_certain, min(deadline, latest + self._patience)) and all(mirror.values(place))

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


def _run(part: Part, write: Write, change: Change, world: World, terms: Terms) -> Run:
    request = Request(change.operation, write.key[0].gvk, change.new, change.old, write.identity, write.dry_run)
    return Run(part, ReadSession(world), [request], terms)
