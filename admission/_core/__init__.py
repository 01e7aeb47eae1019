"""The pipeline and what it runs on. It knows no concrete kind."""

from admission._core._admission import Admission, Gate, Mutating, Phase, Stage, Validating, Verdict, is_failure
from admission._core._caller import acting_as, current_identity
from admission._core._crashes import showing_errors
from admission._core._decision_log import DecisionLog
from admission._core._pipeline import Pipeline, ReviewOptions, serving
from admission._core._request import ANONYMOUS, Batch, Change, Identity, Operation, Request, placeholder
from admission._core._review import (
    FAILED_OPEN,
    LEFT_OUT,
    Outcome,
    Review,
    Step,
    changed_fields,
    has_remote_rules,
    refused,
    with_remote_verdict,
)
from admission._core._rollout import Mode, Rollout
from admission._core._run import announced_lookups, is_clean_up
from admission._core._view import StoreView, Timeline, read_ahead
from admission._core._wiring import may_handle, named_kinds, operations_of, refuse_mistakes, stages_of, why_idle
