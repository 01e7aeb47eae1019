"""What went wrong with a write, and how to say so over HTTP."""

from fault._faults import (
    BadRequest,
    Conflict,
    Fault,
    Forbidden,
    Gone,
    Internal,
    Invalid,
    NotFound,
    PayloadTooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "BadRequest",
    "Conflict",
    "Fault",
    "Forbidden",
    "Gone",
    "Internal",
    "Invalid",
    "NotFound",
    "PayloadTooLarge",
    "Unauthorized",
    "Unavailable",
]
