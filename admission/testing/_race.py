"""Two writes that collide in the worst order every time, and not by luck."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeAlias

from admission._core import Pipeline, is_failure
from admission._storage import Store, Transaction
from admission.control_plane import ControlPlane
from api_types._internal import R
from fault import Fault, Unavailable

Write: TypeAlias = Callable[[ControlPlane], object]

_LONGEST_STEP = 30.0
_PATIENCE_ONCE_INSIDE = 10  # times the patience: the store let it in, and most likely will not hold it up later


class _Watched:
    """A store that tells how far a write has come, and holds it up before it commits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.asking, self.inside, self.checked, self.may_commit = (threading.Event() for _ in range(4))

    def list(self, kind: type[R], namespace: str | None) -> Iterable[R]:
        return self._store.list(kind, namespace)

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        self.asking.set()
        with self._store.transaction(namespaces) as transaction:
            self.inside.set()
            yield transaction
            self.checked.set()
            self.may_commit.wait()


def race(store: Store, pipeline: Pipeline, first: Write, second: Write, patience: float) -> Sequence[str]:
    """Start `second` when `first` has passed its checks and not yet committed. Each gives "allowed" or a code.

    `first` goes on once `second` has finished, or has been kept out of its transaction for `patience` seconds.
    """
    ahead, behind = _Watched(store), _Watched(store)
    behind.may_commit.set()
    with ThreadPoolExecutor(2) as threads:
        try:
            leader = threads.submit(first, ControlPlane(ahead, pipeline))
            leader.add_done_callback(lambda _: ahead.checked.set())
            ahead.checked.wait(_LONGEST_STEP)
            follower = threads.submit(second, ControlPlane(behind, pipeline))
            behind.asking.wait(_LONGEST_STEP)
            if behind.inside.wait(patience):
                wait([follower], patience * _PATIENCE_ONCE_INSIDE)
        finally:
            ahead.may_commit.set()
    plane = ControlPlane(store, pipeline)
    return [_verdict(leader.result, lambda: first(plane)), _verdict(follower.result, lambda: second(plane))]


def _verdict(attempt: Callable[[], object], retry: Callable[[], object]) -> str:
    try:
        try:
            attempt()
        except Unavailable:  # a store may turn a writer away in place of making it wait
            retry()
    except Fault as fault:
        if is_failure(fault):
            raise
        return fault.code
    return "allowed"
