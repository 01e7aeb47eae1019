"""What holds for every write, whatever its pipeline."""

from collections.abc import Iterator
from typing import Any

from admission._core._request import Request
from admission._storage import ReadSession
from api_types import Resource
from api_types._internal import MAX_BYTES, is_larger, json_size, same, too_large, with_metadata
from fault import Fault, Invalid

_LARGEST = MAX_BYTES - 128
"""Some bytes are kept free for what the server sets later, such as the version."""


def invariants(request: Request[Any], reads: ReadSession) -> Iterator[Fault]:
    old, new = request.old, request.object
    if (objection := reads.objection(old, new)) and not only_lets_go(old, new):
        yield objection
    if new is None:
        return
    if old and old.metadata.deletion_timestamp and not {*new.metadata.finalizers} <= {*old.metadata.finalizers}:
        message = "cannot gain a finalizer while the object is being deleted"
        yield Invalid(message, code="being-deleted", field="metadata.finalizers")
    if is_larger(document := new.to_dict(), _LARGEST) and (
        old is None or is_larger(document, json_size(old.to_dict()))
    ):
        yield too_large()


def only_lets_go(old: Resource | None, new: Resource | None) -> bool:
    """Whether an object that is being deleted is only deleted again, or loses finalizers. Only a gate may stop that."""
    if old is None or not old.metadata.deletion_timestamp:
        return False
    if new is None:
        return True
    left = new.metadata.finalizers
    return {*left} < {*old.metadata.finalizers} and same(with_metadata(old, finalizers=left), new)
