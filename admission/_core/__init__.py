"""The pipeline and what it runs on. It knows no concrete kind."""

from admission._core._admission import Admission, Mutating, Phase, Stage, Validating
from admission._core._attempt import is_failure
from admission._core._changes import Batch, Change, Identity, Operation
from admission._core._decision_log import DecisionLog
from admission._core._pipeline import PartialPipeline, Pipeline
from admission._core._request import Request, request_key, request_with
from admission._core._review import Outcome, Review, Step, changed_fields
from admission._core._rollout import Mode, Rollout
from admission._core._run import Run

__all__ = [
    "Admission",
    "Batch",
    "Change",
    "DecisionLog",
    "Identity",
    "Mode",
    "Mutating",
    "Operation",
    "Outcome",
    "PartialPipeline",
    "Phase",
    "Pipeline",
    "Request",
    "Review",
    "Rollout",
    "Run",
    "Stage",
    "Step",
    "Validating",
    "changed_fields",
    "is_failure",
    "request_key",
    "request_with",
]
