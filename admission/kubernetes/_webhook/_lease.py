"""Choosing the one active replica, by a Lease.

No clocks are compared between machines. A Lease has lapsed once this process has seen it unchanged for its duration,
and its holder stops admitting writes a third of that sooner.
"""

import logging
import math
import socket
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from admission.kubernetes._webhook._api import Api
from fault._wording import printable

_log = logging.getLogger("admission.webhook")
_UNSETTLED = "admission/unsettled-seconds"
"""Left by a replica that hands over: for how long a write that it admitted may still commit."""


class Lease:
    """One thread calls `step` again and again. Its methods raise ApiError, also when another replica was quicker."""

    def __init__(self, api: Api, namespace: str, name: str, seconds: int, hold_seconds: float) -> None:
        self._api, self._seconds, self._hold_seconds = api, seconds, hold_seconds
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self._name, self._path, self._timeout = name, f"{self._collection}/{name}", seconds / 3
        self.place = namespace, name
        self._identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._seen: Any = None
        self._seen_since: float | None = None
        self._renewed = (-math.inf, -math.inf)
        self.interval = min(1.0, seconds / 5)

    def is_held(self) -> bool:
        """The steady clock may stand still while a machine is suspended, so the wall clock must agree."""
        steady, wall = self._renewed
        return max(time.monotonic() - steady, time.time() - wall) < self._seconds * 2 / 3

    def step(self, on_gain: Callable[[float], object], on_loss: Callable[[], object]) -> None:
        """Renew it or try to take it. `on_gain` is told for how many seconds an earlier holder's writes may commit."""
        found = self._api.get(self._path, self._timeout)
        was_ours, holder = self._renewed[0] > -math.inf, _holder(found)
        if was_ours and holder == self._identity:
            self._claim(found)
            return
        if was_ours:
            self._renewed = (-math.inf, -math.inf)
            _log.warning("lost the Lease %s", self._name)
            on_loss()
        if (unsettled := self._vacancy(found)) is not None:
            self._claim(found)
            _log.info("took the Lease %s%s", self._name, f"; rules can read in {unsettled:g} s" if unsettled else "")
            on_gain(unsettled)

    def release(self, unsettled: float) -> None:
        """Call it only once nothing more can be admitted."""
        self._renewed = (-math.inf, -math.inf)
        found = self._api.get(self._path, self._timeout)
        if _holder(found) == self._identity:
            found["metadata"].setdefault("annotations", {})[_UNSETTLED] = str(math.ceil(unsettled))
            self._api.call("PUT", self._path, found | {"spec": found["spec"] | {"holderIdentity": None}}, self._timeout)

    def _vacancy(self, found: Any) -> float | None:
        """None while another replica may be active."""
        now, holder, is_first_look = time.monotonic(), _holder(found), self._seen_since is None
        if found is None and is_first_look:
            return 0.0
        left = found["metadata"].get("annotations", {}).get(_UNSETTLED, "") if found else ""
        if not holder and left.isdecimal():
            return float(left)
        if self._seen_since is None or found != self._seen:
            if holder != _holder(self._seen):
                _log.info("standing by: the Lease %s is held by %s", self._name, printable(holder or "nobody"))
            self._seen, self._seen_since = found, now
        duration = max(self._seconds, found["spec"].get("leaseDurationSeconds", 0) if found else 0)
        return self._hold_seconds if now - self._seen_since >= duration else None

    def _claim(self, found: Any) -> None:
        began, now = (time.monotonic(), time.time()), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        if found is None:
            body = {"metadata": {"name": self._name}, "spec": spec}
            self._seen = self._api.call("POST", self._collection, body, self._timeout)
        else:  # with its resourceVersion, so that of two replicas only one succeeds
            found["metadata"].get("annotations", {}).pop(_UNSETTLED, None)
            self._seen = self._api.call("PUT", self._path, found | {"spec": spec}, self._timeout)
        self._renewed, self._seen_since = began, time.monotonic()


def _holder(lease: Any) -> str | None:
    return (lease["spec"].get("holderIdentity") or None) if lease else None
