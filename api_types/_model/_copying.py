"""Changed copies of an object."""

from typing import Any

from api_types._model._kind_info import kind_info
from api_types._model._metadata import T, changed
from fault import Fault, Invalid

_MALFORMED_COPY = "_malformed_copy"
_OF_SHAPE = {
    "unknown-field",
    "wrong-type",
    "not-an-option",
    "required",
    "invalid-key",
    "not-namespaced",
    "wrong-format",
}


def copy_from(kind: type[T], document: dict[str, Any]) -> T:
    try:
        return kind.from_dict(document)
    except Invalid as fault:
        if any(leaf.code in _OF_SHAPE for leaf in fault.leaves()):
            vars(fault)[_MALFORMED_COPY] = True
        raise


def is_malformed_copy(fault: Fault) -> bool:
    """Whether `patch` or a constructor raised it, for a value that does not fit the kind. That is the caller's slip."""
    return _MALFORMED_COPY in vars(fault)


def with_metadata(obj: T, **changes: object) -> T:
    """A copy with some attributes of its metadata changed. They are not checked, so they must have the right types."""
    copy: T = kind_info(type(obj)).rebuild(obj, changed(obj.metadata, changes), obj.status)
    return copy


def with_status(obj: T, status: Any) -> T:
    """A copy with the status of another object of the same kind."""
    return obj if status is obj.status else kind_info(type(obj)).rebuild(obj, obj.metadata, status)
