"""The pipeline and what it runs on. It knows no concrete kind."""

from admission._core._admission import Admission, Mutating, Phase, Validating
from admission._core._attempt import is_failure
from admission._core._decision_log import DecisionLog
from admission._core._pipeline import Pipeline
from admission._core._request import Identity, Operation, Request
from admission._core._review import Outcome, Review, Step, changed_fields
from admission._core._rollout import Mode, Rollout
from admission._core._run import run

__all__ = [
    "Admission",
    "DecisionLog",
    "Identity",
    "Mode",
    "Mutating",
    "Operation",
    "Outcome",
    "Phase",
    "Pipeline",
    "Request",
    "Review",
    "Rollout",
    "Step",
    "Validating",
    "changed_fields",
    "is_failure",
    "run",
]
