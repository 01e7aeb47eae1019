"""Changed copies of an object."""

from typing import TYPE_CHECKING, Any, TypeVar

from api_types._model._kind_info import kind_info
from api_types._model._metadata import Metadata
from fault import Fault, Invalid

if TYPE_CHECKING:
    from api_types._model._resource import Resource

R = TypeVar("R", bound="Resource")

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


def copy_from(kind: type[R], document: dict[str, Any]) -> R:
    try:
        return kind.from_dict(document)
    except Invalid as fault:
        if any(leaf.code in _OF_SHAPE for leaf in fault.leaves()):
            vars(fault)[_MALFORMED_COPY] = True
        raise


def is_malformed_copy(fault: Fault) -> bool:
    """Whether `patch` or a constructor raised it, for a value that does not fit the kind. That is the caller's slip."""
    return _MALFORMED_COPY in vars(fault)


def metadata_of(values: dict[str, Any]) -> Metadata:
    object.__setattr__(metadata := object.__new__(Metadata), "__dict__", values)
    return metadata


def with_metadata(obj: R, **changes: object) -> R:
    """A copy with some attributes of its metadata changed. They are not checked, so they must have the right types."""
    copy: R = kind_info(type(obj)).rebuild(obj, metadata_of(obj.metadata.__dict__ | changes), obj.status)
    return copy


def with_status(obj: R, status: Any) -> R:
    """A copy with the status of another object of the same kind."""
    return obj if status is obj.status else kind_info(type(obj)).rebuild(obj, obj.metadata, status)
