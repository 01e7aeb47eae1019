"""The write path for control planes: every create, update and delete passes one pipeline of small admissions."""

from admission import builtin, rules
from admission._core import (
    Admission,
    DecisionLog,
    Identity,
    Mode,
    Mutating,
    Operation,
    Outcome,
    Phase,
    Pipeline,
    Request,
    Review,
    Rollout,
    Step,
    Validating,
)
from admission._storage import BlobProber, KVProber, Page, Store, StoreReader, StoreView, Transaction
from admission.control_plane import ControlPlane, WriteOptions

__all__ = [
    "Admission",
    "BlobProber",
    "ControlPlane",
    "DecisionLog",
    "Identity",
    "KVProber",
    "Mode",
    "Mutating",
    "Operation",
    "Outcome",
    "Page",
    "Phase",
    "Pipeline",
    "Request",
    "Review",
    "Rollout",
    "Step",
    "Store",
    "StoreReader",
    "StoreView",
    "Transaction",
    "Validating",
    "WriteOptions",
    "builtin",
    "rules",
]
