"""The cluster's documents as objects."""

from typing import Any

from api_types import Resource
from api_types._internal import NO_PROVENANCE, R, provenance, stub_of, with_metadata
from fault import Fault

_LONGEST_REASON = 300


def decoded(kind: type[R], document: dict[str, Any]) -> R:
    """Without the fields that the class lacks, which the cluster keeps for us. Raises a fault if it does not fit."""
    obj = kind.from_dict(document, stored=True)
    return with_metadata(obj, provenance=NO_PROVENANCE) if provenance(obj).unknown else obj


def decoded_or_stub(kind: type[R], document: dict[str, Any]) -> R:
    """A stub is counted and indexed like any object, but a rule that reads it fails."""
    try:
        return decoded(kind, document)
    except Fault as fault:
        return stub_of(kind, document, str(fault)[:_LONGEST_REASON])
    except RecursionError:
        return stub_of(kind, {"metadata": document["metadata"]}, "it is nested too deeply")


def is_stub(obj: Resource | None) -> bool:
    return obj is not None and provenance(obj).unreadable is not None


def version(obj: Resource | None) -> int:
    """The `resourceVersion`s of one kind are numbers that only grow."""
    return int(obj.metadata.resource_version or 0) if obj is not None else 0
