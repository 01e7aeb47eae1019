"""The exceptions that refuse a write, and their HTTP forms."""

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
from fault._wording import quote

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
    "quote",
]
