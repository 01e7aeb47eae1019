"""The codec for values that are not resources."""

from typing import Any

from api_types._codec import Mismatch, check_for, hook_for
from api_types._json import check_limits
from api_types._model._envelope import as_fault
from api_types._shape import shape_of
from fault import Fault


def decode_as(annotation: Any, document: Any) -> Any:
    """Checks types and then constraints. Raises one fault that carries every problem."""
    check_limits(document)
    shape = shape_of(annotation)
    try:
        value = hook_for(shape, True)(document, None)
    except Mismatch as found:
        faults = [as_fault(problem) for problem in found.problems]
    else:
        faults = list(check(value)) if (check := check_for(shape)) else []
    if faults:
        raise Fault.combine(faults)
    return value
