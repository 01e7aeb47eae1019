"""Where the writes of a control plane wait for the lock, and are combined if the store allows."""

import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from time import monotonic
from typing import Any

from admission._storage import (
    LoopWaiter,
    Store,
    after_fork,
    combines,
    finish_together,
    having_waited,
    lock_timed_out,
    start,
)
from admission.control_plane._combining import Combination
from admission.control_plane._turns import BlockingTurn, Turn
from admission.control_plane._write import Write

_MOST_THREADS = _MOST_COMBINED = 32
_MOST_ASKING = 64  # remote rules, for tasks
_SLOW = 0.025  # seconds for which a write may hold up those of other namespaces


class _Group:
    """The turns that one thread is working on."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns, self.started = turns, monotonic()
        self.lanes: Collection[str | None] = {each.lane for each in turns}
        self.combination: Combination | None = None

    @property
    def gathers(self) -> bool:
        """Whether writes that arrive now should wait for it to end, so as to be combined."""
        return not self.turns[0].is_alone and monotonic() - self.started < _SLOW


class WriteQueue:
    def __init__(self, store: Store) -> None:
        self._store, self._combines = store, combines(store)
        self._try_transaction: Any = getattr(store, "try_transaction", None)
        """Locks several namespaces, each by itself. The writers of a combining store without it all take turns."""
        self._timeout: float = getattr(store, "lock_timeout", math.inf)
        self._start_afresh()
        after_fork(self, WriteQueue._start_afresh)

    def _start_afresh(self) -> None:
        self._guard, self._waiting, self._running = threading.Lock(), list[Turn](), set[_Group]()
        self._slow: set[str | None] = set()
        """The scopes whose last check was slow. Their writes go alone."""
        self._is_watched = False

    def perform(self, write: Write) -> None:
        """Take a write to its end, on this thread."""
        while write.is_open:
            if write.awaits_remote_rules:
                write.ask_remote_rules()
            elif self._combines and write.locks:
                self._wait_for_turn(BlockingTurn(write))
            else:
                write.take_turn()

    async def perform_async(self, write: Write) -> None:
        """The same for a task, which holds no thread while it waits for the lock."""
        while write.is_open:
            write.waiter = waiter = LoopWaiter()
            if write.awaits_remote_rules:  # a service that hangs for one namespace leaves threads for the others
                pools = ((("remote", *write.scopes), _MOST_ASKING // 4), ("remote", _MOST_ASKING))
                await waiter.run(partial(_then_tell, write.ask_remote_rules, write), *pools, patience=self._timeout)
            elif write.locks:
                self._enqueue(Turn(write))
                # Not before the other tasks that are ready have had their go, so that their writes join this one.
                await waiter.serve(partial(waiter.loop.call_soon, self._dispatch))
            else:
                await waiter.run(partial(_then_tell, write.take_turn, write))

    def _enqueue(self, turn: Turn) -> None:
        with self._guard:
            self._waiting.append(self._placed(turn))

    def _placed(self, turn: Turn) -> Turn:
        turn.lane = None if self._combines and not self._try_transaction else turn.scope
        turn.is_alone = turn.is_alone or not self._combines or turn.scope in self._slow
        return turn

    def _wait_for_turn(self, turn: BlockingTurn) -> None:
        group = _Group([self._placed(turn)])
        if self._waiting or self._running:
            self._enqueue(turn)
            self._dispatch()
            return turn.wait()
        try:  # nobody else is writing, so no other thread is needed
            self._running.add(group)
            turn.take_alone()
        finally:
            self._running.discard(group)
        self._note_speed(turn)
        return self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting and (group := self._next_group()):
            start(partial(self._work, group))

    def _next_group(self) -> _Group | None:
        with self._guard:
            running, taken, keys = tuple(self._running), list[Turn](), set[object]()
            busy = {lane for each in running for lane in each.lanes}
            gathers = any(each.gathers for each in running)
            for turn in self._waiting if len(running) < _MOST_THREADS else ():
                if turn.lane in busy or (gathers and not turn.is_alone):
                    continue
                own = {each.key for each in turn.write.checker.edits.edits} if not turn.is_alone else set()
                if not taken or (
                    not turn.is_alone and (turn.lane is None) == (taken[0].lane is None) and keys.isdisjoint(own)
                ):
                    taken.append(turn)
                    keys |= own
                if taken[0].is_alone or len(taken) == _MOST_COMBINED:
                    break
            for turn in taken:
                self._waiting.remove(turn)
            if (self._waiting or len(taken) > 1) and not self._is_watched:
                start(self._watch)
                self._is_watched = True
            if not taken:
                return None
            self._running.add(group := _Group(taken))
            return group

    def _work(self, first: _Group) -> None:
        group: _Group | None = first
        while group:
            try:
                self._finish(group, partial(self._run, group))
            finally:
                self._running.discard(group)
            if group := self._next_group():
                self._dispatch()

    def _run(self, group: _Group) -> Sequence[Turn]:
        if len(turns := group.turns) == 1:
            try:
                turns[0].call(turns[0].take_alone)
            except BaseException as error:
                turns[0].write.end_turn(None, error)
            return turns
        opens = self._store.transaction if len(group.lanes) == 1 else self._try_transaction
        group.combination = Combination(turns, opens(group.lanes), self._wait_again)
        with having_waited(monotonic() - turns[0].arrived):
            return group.combination.run()

    def _finish(self, group: _Group, work: Callable[[], Sequence[Turn]]) -> None:
        ended = work()
        group.lanes = ()  # observers hold no lock
        self._end(ended)

    def _end(self, turns: Collection[Turn]) -> None:
        try:
            for turn in turns:
                self._note_speed(turn)
                turn.end()
        finally:
            finish_together(each.write.waiter for each in turns)

    def _note_speed(self, turn: Turn) -> None:
        (self._slow.add if turn.write.check_seconds > _SLOW else self._slow.discard)(turn.scope)

    def _wait_again(self, turns: Sequence[Turn]) -> None:
        with self._guard:
            self._waiting[:0] = turns

    def _watch(self) -> None:
        """While writes wait: time them out, and let them past a slow one."""
        while True:
            time.sleep(_SLOW)
            with self._guard:
                running = tuple(self._running)
                if not (self._waiting or any(len(each.turns) > 1 for each in running)):
                    self._is_watched = False
                    return
                late = {each for each in self._waiting if monotonic() - each.arrived > self._timeout + _SLOW}
                self._waiting = [each for each in self._waiting if each not in late]
            for turn in late:
                turn.write.end_turn(None, lock_timed_out())
            if late:
                start(partial(self._end, late))
            for group in running:
                if (combination := group.combination) and combination.cut_off(slower_than=2 * _SLOW):
                    start(partial(self._finish, group, combination.commit))
            self._dispatch()


def _then_tell(step: Callable[[], object], write: Write) -> None:
    """Observers may block, so they are called here and not on the caller's loop."""
    step()
    if not write.is_open:
        write.tell_observers()
