import json
import logging
from typing import Any

from admission._core._review import ALREADY_REFUSED, Outcome, Review


class DecisionLog:
    """An observer that logs each review as one line of JSON, at INFO. It gives codes and fields, never values."""

    def __init__(self, logger: logging.Logger | None = None) -> None:
        self._logger = logger or logging.getLogger("admission.decisions")

    def __call__(self, review: Review[Any]) -> None:
        if not self._logger.isEnabledFor(logging.INFO):
            return
        request = review.request
        decision = {
            "id": review.id,
            "allowed": review.allowed,
            "committed": review.committed,
            "operation": request.operation,
            "kind": request.gvk.kind,
            "namespace": request.namespace,
            "name": request.name,
            "subject": request.identity.subject,
            "dryRun": request.dry_run,
            "steps": [
                {"admission": step.admission, "outcome": step.outcome, "mode": step.mode}
                | ({"reason": step.reason} if step.reason else {})
                | ({"changes": step.changes} if step.changes else {})
                | ({"faults": [{"code": f.code, "field": f.field} for f in step.faults]} if step.faults else {})
                for step in review.applicable_steps
                if step.reason != ALREADY_REFUSED and (step.reason or step.outcome is not Outcome.ALLOWED)
            ],
        }
        self._logger.info("%s", json.dumps(decision), extra={"decision": decision})
