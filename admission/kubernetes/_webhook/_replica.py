"""One process of the webhook: it stands by, and keeps a ledger while it holds the Lease."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Sequence

from admission.kubernetes._webhook._api import Api, ApiError
from admission.kubernetes._webhook._lease import Lease
from admission.kubernetes._webhook._ledger import Ledger, Tenure, not_ready
from admission.kubernetes._webhook._live import LiveCluster
from admission.kubernetes._webhook._watching import Watcher, expire_holds, repeat
from api_types import Resource

_log = logging.getLogger("admission.webhook")
_DRAIN_SECONDS = 3.0


class Replica:
    def __init__(self, api: Api, lease: Lease, kinds: Sequence[type[Resource]], hold_seconds: float) -> None:
        self._api, self._lease, self._kinds, self._hold_seconds = api, lease, kinds, hold_seconds
        self._ledger: Ledger | None = None
        self._stopping, self._tenure_over = threading.Event(), threading.Event()
        self._campaign: threading.Thread | None = None

    def ledger(self) -> Ledger:
        """Raises Unavailable unless it is ready."""
        if (ledger := self._ledger) is None:
            raise not_ready("this replica does not hold the Lease" if self._campaign else "it has not been started")
        if obstacle := ledger.obstacle():
            raise obstacle
        return ledger

    @property
    def lease_place(self) -> tuple[str, str]:
        return self._lease.place

    def count_holds(self) -> int:
        return len(ledger.holds()) if (ledger := self._ledger) else 0

    def start(self) -> None:
        if self._campaign is None:
            self._stopping.clear()
            step = functools.partial(self._lease.step, self._take_over, self._stand_down)
            self._campaign = _spawn(repeat, step, self._lease.interval, self._stopping, "take or renew the Lease")

    def stop(self) -> None:
        """Let the pending writes settle, and tell the next replica how long to wait for any that do not."""
        self._stopping.set()
        if campaign := self._campaign:
            campaign.join()
        self._campaign = None
        if ledger := self._ledger:
            with ledger.changing():
                ledger.is_closed = True
            ledger.wait_for(lambda: not ledger.holds(), ledger.clock() + _DRAIN_SECONDS)
            quiet_from = max([ledger.tenure.quiet_from, *(each.since + self._hold_seconds for each in ledger.holds())])
            self._stand_down()
            try:
                self._lease.release(max(0.0, quiet_from - ledger.clock()))
            except ApiError as error:
                _log.warning("cannot release the Lease, so the next replica will wait: %s", error.message)

    def _take_over(self, unsettled: float) -> None:
        self._tenure_over = over = threading.Event()
        self._ledger = ledger = Ledger(self._kinds, Tenure(self._lease.is_held, time.monotonic() + unsettled))
        for mirror in ledger:
            _spawn(Watcher(self._api, ledger, mirror, over).run)
        expire = functools.partial(expire_holds, ledger, LiveCluster(self._api), self._hold_seconds)
        _spawn(repeat, expire, min(1.0, self._hold_seconds / 4), over, "expire holds")

    def _stand_down(self) -> None:
        ledger, self._ledger = self._ledger, None
        self._tenure_over.set()
        if ledger:
            with ledger.changing():
                ledger.is_closed = True


def _spawn(work: Callable[..., object], *arguments: object) -> threading.Thread:
    (thread := threading.Thread(target=work, args=arguments, name="webhook", daemon=True)).start()
    return thread
