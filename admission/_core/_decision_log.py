import json
import logging
from collections.abc import Callable, Sequence
from typing import Any

from admission._core._review import ALREADY_REFUSED, LEFT_OUT, Outcome, Review

_MOST_LISTED, _LONGEST_TEXT = 20, 400


class DecisionLog:
    """An observer that logs each review as one line of JSON, at INFO. It logs codes and fields, but never values."""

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
            "namespace": _short(request.namespace),
            "name": _short(request.name),
            "subject": request.identity.subject,
            "dryRun": request.dry_run,
            "steps": [
                {"admission": step.admission, "outcome": step.outcome, "mode": step.mode}
                | ({"reason": step.reason} if step.reason else {})
                | _few("changes", step.changes, _short)
                | _few("faults", step.faults, lambda fault: {"code": fault.code, "field": _short(fault.field)})
                for step in review.applicable_steps
                if step.reason not in (ALREADY_REFUSED, LEFT_OUT)
                and (step.reason or step.outcome is not Outcome.ALLOWED)
            ],
        }
        self._logger.info("%s", json.dumps(decision), extra={"decision": decision})


def _short(text: str | None) -> str | None:
    return f"{text[:_LONGEST_TEXT]}…" if text and len(text) > _LONGEST_TEXT else text


def _few(key: str, items: Sequence[Any], show: Callable[[Any], object]) -> dict[str, Any]:
    rest = {f"{key}Omitted": len(items) - _MOST_LISTED} if len(items) > _MOST_LISTED else {}
    return {key: tuple(map(show, items[:_MOST_LISTED]))} | rest if items else {}
