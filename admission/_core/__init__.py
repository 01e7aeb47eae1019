"""The pipeline and what it runs on. It knows no concrete kind."""

from admission._core._admission import Admission, Gate, Mutating, Phase, Plan, Stage, Validating, Verdict
from admission._core._attempt import is_failure, notify
from admission._core._changes import ANONYMOUS, Batch, Change, Identity, Operation, is_placeholder, placeholder
from admission._core._decision_log import DecisionLog
from admission._core._invariants import only_lets_go
from admission._core._pipeline import Pipeline, QuietPipeline, switched_off, without_subclass
from admission._core._request import Request, admissions_of, batch_of, request_key, request_with
from admission._core._review import FAILED_OPEN, Outcome, Review, Step, changed_fields
from admission._core._rollout import Mode, Rollout
from admission._core._run import Run, Terms
from admission._core._stages import stages_of
from admission._core._wiring import (
    ChecksConstraints,
    Duty,
    EnforcesReferences,
    checks_constraints,
    kinds_named_by,
    misdeclared,
    never_running,
    operations_of,
    unmet_duties,
    warn_of_mistakes,
)
from admission._storage import WiringWarning

__all__ = [
    "ANONYMOUS",
    "FAILED_OPEN",
    "Admission",
    "Batch",
    "Change",
    "ChecksConstraints",
    "DecisionLog",
    "Duty",
    "EnforcesReferences",
    "Gate",
    "Identity",
    "Mode",
    "Mutating",
    "Operation",
    "Outcome",
    "Phase",
    "Pipeline",
    "Plan",
    "QuietPipeline",
    "Request",
    "Review",
    "Rollout",
    "Run",
    "Stage",
    "Step",
    "Terms",
    "Validating",
    "Verdict",
    "WiringWarning",
    "admissions_of",
    "batch_of",
    "changed_fields",
    "checks_constraints",
    "is_failure",
    "is_placeholder",
    "kinds_named_by",
    "misdeclared",
    "never_running",
    "notify",
    "only_lets_go",
    "operations_of",
    "placeholder",
    "request_key",
    "request_with",
    "stages_of",
    "switched_off",
    "unmet_duties",
    "warn_of_mistakes",
    "without_subclass",
]
