"""Running rules in every state that the pending writes may leave the cluster in.

A rule is a function of the answers to its reads. So it is enough to run it once for each way of answering them.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from admission.kubernetes._webhook._ledger import Busy, Ledger
from admission.kubernetes._webhook._reads import (
    MOST_ANSWERS,
    Count,
    CountOfReferrers,
    Get,
    List,
    Read,
    Referrers,
    Total,
    fingerprint,
)
from admission.kubernetes._webhook._turns import Turn
from admission.kubernetes._webhook._write import Write
from api_types import Resource
from api_types._internal import R, Unreadable, describe, key_of, provenance


class _Seen(NamedTuple):
    answers: Sequence[Any]
    stamp: object


class Worlds:
    """The reads of one attempt to check a write. Iterate over it for a store to run the rules on, and then the next."""

    def __init__(self, ledger: Ledger, write: Write, turn: Turn) -> None:
        self._ledger, self._write, self._turn = ledger, write, turn
        self._seen: dict[Read, _Seen] = {}

    def __iter__(self) -> Iterator["World"]:
        unexplored: list[dict[Read, int]] = [{}]
        while unexplored:
            yield (world := World(self, given := unexplored.pop()))
            path = dict(given)
            for read in (each for each in world.asked if each not in given):
                unexplored += (path | {read: other} for other in range(1, len(self._seen[read].answers)))
                path[read] = 0

    @property
    def reads(self) -> Sequence[Read]:
        return [*self._seen]

    @property
    def doubtful_reads(self) -> Sequence[Read]:
        return [read for read, seen in self._seen.items() if len(seen.answers) > 1]

    @property
    def are_too_many(self) -> bool:
        return any(len(each.answers) > MOST_ANSWERS for each in self._seen.values())

    def answers(self, read: Read) -> Sequence[Any]:
        if read not in self._seen:
            self._turn.take()
            with self._ledger.lock:
                if self._ledger[read.kind].refusal and (obstacle := self._ledger.obstacle(read.kind)):
                    raise obstacle
                if not self._ledger.is_complete(self._ledger[read.kind]):
                    message = "the webhook has just taken over, and waits for the writes that were admitted before"
                    raise Busy(f"{message}; try again", code="taking-over")
                self._seen[read] = _Seen(self._answers_now(read), self._stamp(read))
        return self._seen[read].answers

    def have_moved(self) -> bool:
        """Whether anything has changed near what was read. Call it under the ledger's lock."""
        return any(self._stamp(read) != seen.stamp for read, seen in self._seen.items())

    def still_cover_all(self) -> bool:
        """Whether no read has gained an answer. Call it under the ledger's lock."""
        return all(
            {*map(fingerprint, self._answers_now(read))} <= {*map(fingerprint, seen.answers)}
            for read, seen in self._seen.items()
            if self._stamp(read) != seen.stamp
        )

    def _stamp(self, read: Read) -> object:
        return self._ledger[read.kind].stamp(read.namespace)

    def _answers_now(self, read: Read) -> Sequence[Any]:
        mirror, own = self._ledger[read.kind], self._write.key[1:]
        doubts = {place: mirror.values(place) for place in read.places(mirror)}
        if mirror.kind is self._write.key[0] and read.covers(own):
            doubts[own] = [self._write.before]  # or the write will not commit, whatever the cache and the holds say
        return read.answers(mirror, doubts)


class World:
    """A store that gives each read its chosen answer, or else the first."""

    indexes_items = True

    def __init__(self, worlds: Worlds, choices: Mapping[Read, int]) -> None:
        self._worlds, self._choices = worlds, choices
        self.asked: dict[Read, None] = {}

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        found: R | None = _readable(self._answer(Get(kind, namespace, name)))
        return found

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        return map(_readable, self._answer(List(kind, namespace)))

    def count(self, kind: type[R], namespace: str | None) -> int:
        return int(self._answer(Count(kind, namespace)))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        return map(_readable, self._answer(Referrers(kind, namespace, path, value)))

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        return int(self._answer(CountOfReferrers(kind, namespace, path, value)))

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        return Fraction(_readable(self._answer(Total(kind, namespace, path))))

    def _answer(self, read: Read) -> Any:
        answers = self._worlds.answers(read)
        self.asked[read] = None
        return answers[self._choices.get(read, 0)]


def _readable(answer: Any) -> Any:
    if isinstance(answer, Resource) and (reason := provenance(answer).unreadable):
        fault = Unreadable(f"{describe(key_of(answer))} does not fit its class ({reason}); correct it, or delete it")
        fault.stub = answer
        raise fault
    return answer
