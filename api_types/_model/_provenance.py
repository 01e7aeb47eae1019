"""What an object remembers of the document that it was decoded from. None of it counts towards its value."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from api_types._json import EMPTY, Path

if TYPE_CHECKING:
    from api_types._model._resource import Resource


class Provenance(NamedTuple):
    version: str | None = None
    """The older `apiVersion` that a caller wrote it in."""
    unknown: Mapping[Path, Any] = EMPTY  # type: ignore[assignment]
    """The fields of its stored form that its class lacks."""
    unreadable: str | None = None
    """Why its stored form does not decode. Its spec and status are then plain JSON, or None."""


NO_PROVENANCE = Provenance()


def provenance(obj: "Resource") -> Provenance:
    """It is kept beside the fields of the metadata, so `with_metadata(obj, provenance=...)` sets it."""
    found: Provenance = vars(obj.metadata).get("provenance", NO_PROVENANCE)
    return found
