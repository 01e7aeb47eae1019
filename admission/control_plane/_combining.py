"""Several writes in one transaction. Each is checked in turn on top of those before it, and all commit together.

A refused write leaves nothing behind, so there are no savepoints. Whatever does not fit is simply done again later.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any, NamedTuple

from admission._storage import (
    Cancelled,
    Lookup,
    Overlay,
    Reads,
    Transaction,
    noticing_committed_reads,
    store_failure,
    write,
)
from admission.control_plane._checking import Writes
from admission.control_plane._turns import Turn
from api_types import Resource
from api_types._internal import Key, R, key_of, kind_info
from fault import Fault

_LONGEST_GROUP = 0.02  # seconds after which no further write is checked


class _Decided(NamedTuple):
    turn: Turn
    writes: Writes | None
    error: BaseException | None


class _Staged(Overlay):
    """The transaction as it will be after the writes so far."""

    def __init__(self, reads: Reads) -> None:
        super().__init__(reads)
        self._reads, self.write_refusal, self.keys = reads, reads.write_refusal, set[Key]()
        self.was_read = False
        """Whether a write has met one of the staged objects, whose versions are not known until the commit."""

    def add(self, writes: Writes) -> None:
        for obj, stays in writes:
            self.change(key_of(obj), self._reads.get(*key_of(obj)), obj if stays else None)
            self.keys.add(key_of(obj))

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        self.was_read |= bool(self.keys) and self.has_changed(kind, namespace, name)
        return super().get(kind, namespace, name)

    def has_changed(self, kind: type[Resource], namespace: str | None, name: str) -> bool:
        return (kind_info(kind).name, namespace, name) in self.changed

    def owned_kinds(self, owners: Sequence[Resource]) -> Collection[type[Resource]]:
        return dict.fromkeys((*self._reads.owned_kinds(owners, ()), *(kind for kind, _, _ in self.keys)))


class _StagedRemotely(_Staged):
    """Over a database for which round trips count."""

    def look_up(self, lookups: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        self._reads.read_ahead(lookups)
        return {}

    def delete_refusals(self, deleted: Sequence[Resource]) -> Sequence[Fault | None]:
        self._reads.read_refusals_ahead(deleted)
        return [self._reads.write_refusal(obj, None) for obj in deleted]


class _Revocable:
    """Passes reads on until it is closed, which another thread may do between any two of them."""

    def __init__(self, store: object) -> None:
        self._store, self.lock, self.is_closed = store, threading.Lock(), False

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._store, name)
        return functools.partial(self._call, member) if callable(member) else member

    def _call(self, read: Callable[..., Any], *arguments: object) -> Any:
        with self.lock:
            if self.is_closed:
                raise Cancelled
            answer = read(*arguments)
        return self._lazily(answer) if isinstance(answer, Iterator) else answer

    def _lazily(self, objects: Iterator[Resource]) -> Iterator[Resource]:
        while (obj := self._call(next, objects, None)) is not None:
            yield obj


class Combination:
    """`again` takes the turns that must wait once more. `run` and `commit` return those that have ended."""

    def __init__(
        self,
        turns: Sequence[Turn],
        transaction: AbstractContextManager[Transaction],
        again: Callable[[Sequence[Turn]], object],
    ) -> None:
        self._unchecked, self._opening, self._again = [*turns], transaction, again
        self._open, self._decided = contextlib.ExitStack(), list[_Decided]()
        self._checking: tuple[Turn, float] | None = None

    def run(self) -> Sequence[Turn]:
        try:
            self._transaction = self._open.enter_context(self._opening)
        except Exception:
            return self._give_up()
        reads = Reads(self._transaction)
        self._staged = (_StagedRemotely if hasattr(self._transaction, "look_up") else _Staged)(reads)
        self._store = _Revocable(self._staged)
        with contextlib.suppress(Fault):
            reads.read_ahead(each for turn in self._unchecked for each in turn.write.checker.lookups())
        closing = monotonic() + _LONGEST_GROUP
        while self._unchecked and not reads.failure and (not self._decided or monotonic() < closing):
            if not self._check(self._unchecked.pop(0)):
                return ()
        return self._give_up() if reads.failure else self.commit()

    def cut_off(self, slower_than: float) -> bool:
        """Take the transaction from a slow check, if it holds up others. If so, the caller must `commit` it.

        Writes of its own lane could not pass it anyway. They go back to the queue, where they can time out.
        """
        if (checking := self._checking) is None or monotonic() - checking[1] < slower_than or self._store.is_closed:
            return False
        if not self._store.lock.acquire(blocking=False):
            return False
        try:
            if self._checking is not checking:
                return False
            if self._decided or any(each.lane != checking[0].lane for each in self._unchecked):
                self._store.is_closed = True
            else:
                self._again(self._unchecked)
                self._unchecked = []
            return self._store.is_closed
        finally:
            self._store.lock.release()

    def commit(self) -> Sequence[Turn]:
        try:
            versions = write(self._transaction, [each for _, writes, _ in self._decided for each in writes or ()])
        except Exception:
            return self._give_up()
        if any(writes and turn.write.waiter.cancelled for turn, writes, _ in self._decided):
            return self._give_up()
        failure = None
        try:
            self._open.close()
        except Exception as error:
            failure = store_failure(error)
        for turn, writes, own_error in self._decided:
            if failure:  # a refusal too may rest on a write that has now failed
                turn.write.end_turn(None, failure.replace())
            else:
                turn.write.end_turn(None if writes is None else versions, own_error)
        self._again(self._unchecked)
        return [each.turn for each in self._decided]

    def _check(self, turn: Turn) -> bool:
        """False if the transaction has been taken away meanwhile."""

        def decide() -> Writes | None:
            with noticing_committed_reads(committed_reads):
                return turn.write.decide(self._store)

        committed_reads, writes, error = list[object](), None, None
        self._staged.was_read, self._checking = False, (turn, monotonic())
        try:
            writes = turn.call(decide)
        except BaseException as raised:
            error = raised
        with self._store.lock:
            self._checking = None
        # A rule that goes round `request.store` has not seen the staged objects.
        turn.is_alone = self._store.is_closed or bool(committed_reads and self._staged.changed)
        if (
            turn.is_alone
            or self._staged.was_read
            or any(self._staged.has_changed(*key_of(obj)) for obj, _ in writes or ())
        ):
            self._again([turn])
        else:
            self._staged.add(writes or ())
            self._decided.append(_Decided(turn, writes, error))
        return not self._store.is_closed

    def _give_up(self) -> Sequence[Turn]:
        """Roll back, and let each write find out by itself whether the trouble concerns it."""
        with contextlib.suppress(Exception, Cancelled), self._open:
            raise Cancelled
        turns = [*(each.turn for each in self._decided), *self._unchecked]
        for turn in turns:
            turn.is_alone = True
        self._again(turns)
        return ()
