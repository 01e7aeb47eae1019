"""The checks on a WorkflowRun's input."""

from collections.abc import Iterator
from typing import Any

from admission._core import Request, Validating
from admission.rules import MaxSize
from api_types import Resource
from api_types._internal import EMPTY, same
from api_types.v1alpha1 import Workflow, WorkflowRun
from fault import Fault, Internal, Invalid
from fault._wording import quote


def _asks_anew(request: Request[Any]) -> bool:
    """An update that leaves input and workflow alone passes, so that a run can always be paused or cancelled."""
    old, new = getattr(request.old, "spec", None), request.object.spec
    return not old or old.workflow != new.workflow or not same(old.input, new.input)


class WorkflowRunPayload(MaxSize):
    """Limits `spec.input` to `limit` bytes of compact UTF-8 JSON. A limit of 0 or less turns it off."""

    def __init__(self, limit: int) -> None:
        super().__init__(WorkflowRun, "spec.input", limit if limit > 0 else None, name="workflowrun-payload")

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        if _asks_anew(request):
            yield from super().validate(request)


class WorkflowRunContract(Validating):
    """Checks `spec.input` against the JSON Schema that a controller put in the Workflow's `status.contract.input`."""

    name = "workflowrun-contract"
    kinds = (WorkflowRun,)

    def validate(self, request: Request[WorkflowRun]) -> list[Fault]:
        spec = request.object.spec
        if spec.replay or not _asks_anew(request):
            return []
        parent = request.store.get(Workflow, request.namespace, spec.workflow)
        schema = (
            parent.status.contract.input if parent is not None and parent.status and parent.status.contract else None
        )
        if schema is None:
            return []
        from api_types.v1alpha1._json_schema import Schema, TooCostly, Unusable

        # What jsonschema raises may print the input, so none of it is chained.
        try:
            return Schema(schema).mismatches(EMPTY if spec.input is None else spec.input, ("spec", "input"))
        except TooCostly as error:
            message = f"is too costly to check against the contract: {error}; shorten it, or simplify the contract"
            return [Invalid(message, code="contract-too-costly", field="spec.input")]
        except (Invalid, Unusable) as error:
            reason = str(error)
        except Exception as error:
            reason = f"checking against it raised {type(error).__name__}"
        message = f"the contract of Workflow {quote(spec.workflow)} is unusable: {reason}"
        raise Internal(message, code="unusable-contract", field="spec.workflow")
