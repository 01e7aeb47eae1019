"""Reaching a verdict that stands whichever of the pending writes commit, and holding the write in the same step."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from admission._core import Review
from admission.kubernetes._webhook._ledger import Busy, Ledger
from admission.kubernetes._webhook._mirror import Hold
from admission.kubernetes._webhook._reads import MOST_ANSWERS, Read
from admission.kubernetes._webhook._turns import Turn
from admission.kubernetes._webhook._worlds import World, Worlds
from admission.kubernetes._webhook._write import Write
from api_types._internal import same


class Verdict(NamedTuple):
    review: Review[Any]
    admits: bool = False
    """Whether the write goes ahead on this verdict, with no other rule left to ask."""
    reads: Sequence[Read] = ()

    def agrees_with(self, other: "Verdict") -> bool:
        mine, theirs = self.review, other.review
        return [*map(str, mine.denials)] == [*map(str, theirs.denials)] and same(mine.object, theirs.object)


def decide(ledger: Ledger, write: Write, check: Callable[[World], Verdict], turn: Turn, deadline: float) -> Verdict:
    """A write that waits holds nothing, so writes cannot wait for each other. Raises Busy at the deadline."""
    while True:
        with turn:
            verdict, worlds = _try(ledger, write, check, turn, deadline)
        if verdict:
            return verdict
        if ledger.clock() >= deadline or not ledger.wait_for(worlds.have_moved, deadline):
            kinds = " or ".join(sorted({each.kind.kind for each in worlds.doubtful_reads or worlds.reads}))
            raise Busy(f"depends on a write to a {kinds} that was admitted and may still be stored; try again")


def _try(
    ledger: Ledger, write: Write, check: Callable[[World], Verdict], turn: Turn, deadline: float
) -> tuple[Verdict | None, Worlds]:
    """The rules run with no lock held, and again if what they read has changed meanwhile."""
    while True:
        worlds = Worlds(ledger, write, turn)
        if (verdict := _unanimous(worlds, check, lambda: ledger.clock() >= deadline)) is None:
            return None, worlds
        if outcomes := write.outcomes() if verdict.admits else ():
            turn.take()
        with ledger.lock:
            if obstacle := ledger.obstacle(write.key[0], *(read.kind for read in worlds.reads)):
                raise obstacle
            if worlds.still_cover_all():
                if outcomes:
                    ledger[write.key[0]].add(Hold(write, outcomes, ledger.clock()))
                return verdict._replace(reads=worlds.reads), worlds
        if ledger.clock() >= deadline:
            return None, worlds


def _unanimous(worlds: Worlds, check: Callable[[World], Verdict], is_late: Callable[[], bool]) -> Verdict | None:
    """None if the worlds disagree, or are too many to try."""
    each_world = iter(worlds)
    first = check(next(each_world))
    for tried, world in enumerate(each_world, 1):
        if tried >= MOST_ANSWERS or worlds.are_too_many or is_late() or not first.agrees_with(check(world)):
            return None
    return first
