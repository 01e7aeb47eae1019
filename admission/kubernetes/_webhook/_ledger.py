"""The mirrors of all kinds, as the threads of the active replica share them."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from admission._storage import StoredKinds
from admission.kubernetes._webhook._mirror import Hold, Mirror
from api_types import Resource
from fault import Unavailable


class Busy(Unavailable):
    """The verdict depends on a write that may still commit. Kubernetes' clients retry this status by themselves."""

    status, _reason, code = 429, "TooManyRequests", "write-pending"


def not_ready(why: str) -> Unavailable:
    return Unavailable(f"the webhook is not ready: {why}; try again", code="not-ready")


class Tenure(NamedTuple):
    """One replica's time as the active one."""

    is_valid: Callable[[], bool] = lambda: True
    """Whether no other replica can have taken over."""
    quiet_from: float = 0.0
    """When the last write that an earlier replica admitted has committed or failed."""


class Ledger:
    """Use a mirror only inside `with ledger.lock` or `with ledger.changing()`. No rule ever runs there."""

    def __init__(
        self, kinds: Iterable[type[Resource]], tenure: Tenure, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.tenure, self.clock, self.lock = tenure, clock, threading.Condition()
        self.is_closed = False
        self._kinds = StoredKinds(kinds)
        self._mirrors = {kind: Mirror(kind) for kind in self._kinds}

    def __iter__(self) -> Iterator[Mirror]:
        return iter(self._mirrors.values())

    def __getitem__(self, kind: type[Resource]) -> Mirror:
        """Raises Internal for a kind that is not watched."""
        return self._mirrors.get(kind) or self._mirrors[self._kinds.own(kind)]

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock:
            yield
            self.lock.notify_all()

    def wait_for(self, condition: Callable[[], bool], deadline: float) -> bool:
        with self.lock:
            return self.lock.wait_for(condition, max(0.0, deadline - self.clock()))

    def obstacle(self, *needed: type[Resource]) -> Unavailable | None:
        """Why no write may be admitted just now, or none that needs these kinds."""
        if self.is_closed or not self.tenure.is_valid():
            return not_ready("this replica does not hold the Lease")
        for kind in needed:
            if refusal := self[kind].refusal:
                message = f"the webhook cannot list the {kind.plural} of {kind.api_version}: {refusal}"
                return Unavailable(f"{message}; check that their CRD is installed", code="kind-not-served")
        stale = next((each for each in self if not (each.is_current or each.refusal)), None)
        return not_ready(f"it is listing the {stale.kind.plural}") if stale else None

    def is_complete(self, mirror: Mirror) -> bool:
        """Whether it was listed late enough to have all that an earlier replica admitted."""
        return mirror.cache.began >= self.tenure.quiet_from

    def holds(self) -> list[Hold]:
        with self.lock:
            return [hold for mirror in self for place in mirror.held(None) for hold in mirror.holds(place)]
