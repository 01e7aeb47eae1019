"""The write path for control planes: every create, update and delete passes one pipeline of small admissions."""

from admission import builtin, rules
from admission._core.admission import Admission, Mutating, Phase, Validating
from admission._core.decision_log import DecisionLog
from admission._core.pipeline import Pipeline
from admission._core.ports import BlobProber, KVProber, StoreReader
from admission._core.request import Identity, Operation, Request
from admission._core.review import Outcome, Review, Step
from admission._core.rollout import Mode, Rollout
from admission._core.view import StoreView
from admission.control_plane import ControlPlane, Page, Store, Transaction, WriteOptions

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
