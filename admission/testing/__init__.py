"""Assertions for admissions. They need no test framework."""

from admission.testing._assertions import (
    assert_allowed,
    assert_denied,
    assert_idempotent,
    assert_mutated,
    assert_skipped,
    assert_warned,
    stored,
)

__all__ = [
    "assert_allowed",
    "assert_denied",
    "assert_idempotent",
    "assert_mutated",
    "assert_skipped",
    "assert_warned",
    "stored",
]
