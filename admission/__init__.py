"""The write path for control planes: every create, update and delete passes one pipeline of small admissions."""

from admission import builtin, rules
from admission._core import (
    Admission,
    Batch,
    Change,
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
    Stage,
    Step,
    Validating,
)
from admission._storage import Page, Store, StoreReader, StoreView, Transaction
from admission.builtin import BlobProber, KVProber
from admission.control_plane import ControlPlane, WriteOptions

__all__ = [
    "Admission",
    "Batch",
    "BlobProber",
    "Change",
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
    "Stage",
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
