"""Assertions for rules, and the contract suite for stores. They need no test framework."""

from admission.testing._assertions import (
    assert_allowed,
    assert_denied,
    assert_failed,
    assert_idempotent,
    assert_mutated,
    assert_skipped,
    assert_warned,
    stored,
)
from admission.testing._contract import StoreContract
from admission.testing._log_contract import ChangeLogContract
from admission.testing._round_trips import assert_round_trips
from admission.testing._stored_form_contract import StoredFormContract

__all__ = [
    "ChangeLogContract",
    "StoreContract",
    "StoredFormContract",
    "assert_allowed",
    "assert_denied",
    "assert_failed",
    "assert_idempotent",
    "assert_mutated",
    "assert_round_trips",
    "assert_skipped",
    "assert_warned",
    "stored",
]
