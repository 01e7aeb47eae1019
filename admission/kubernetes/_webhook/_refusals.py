"""The ways in which the webhook says "not now"."""

from fault import Unavailable


class Busy(Unavailable):
    """The verdict depends on a write that may still commit. Kubernetes' clients retry this status by themselves."""

    status, _reason, code = 429, "TooManyRequests", "write-pending"


def not_ready(why: str) -> Unavailable:
    return Unavailable(f"the webhook is not ready: {why}; try again", code="not-ready")
