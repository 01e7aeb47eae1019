"""The limits of one evaluation. The engine adds its own, of 10,000 iterations."""

import threading
from time import monotonic
from typing import Any

from admission._cel._errors import CannotEvaluate

SECONDS = 5
WORK = 30_000_000
"""In characters built or searched. That is three times what Kubernetes allows."""
PER_VALUE = 10


class _Meter(threading.local):
    deadline = 0.0
    work = 0
    stopped: BaseException | None = None
    """Why the evaluation is void. The engine turns any exception into a value, which `||` could then absorb."""


meter = _Meter()


def start() -> None:
    meter.deadline, meter.work, meter.stopped = monotonic() + SECONDS, 0, None


def may_go_on() -> bool:
    """Asked before each iteration of a loop."""
    if monotonic() > meter.deadline:
        meter.stopped = meter.stopped or CannotEvaluate(f"it ran for more than {SECONDS} seconds")
    return meter.stopped is None


def charge(work: int) -> None:
    """Call it before doing the work."""
    meter.work += work
    if meter.work > WORK:
        meter.stopped = meter.stopped or CannotEvaluate("it builds or searches too much data")
    if not may_go_on():
        raise meter.stopped  # type: ignore[misc]


def weight(value: Any) -> int:
    if isinstance(value, str | bytearray):
        return PER_VALUE + len(value)
    if isinstance(value, dict):
        return PER_VALUE + sum(map(weight, value)) + sum(map(weight, value.values()))
    return PER_VALUE + sum(map(weight, value)) if isinstance(value, list) else PER_VALUE
