"""A stored document that no longer decodes, as an object that indexes and repairs can still work with."""

import contextlib
from typing import Any, cast

from api_types._codec import Mismatch, decoder_for
from api_types._model._copying import with_metadata
from api_types._model._kind_info import assemble, kind_info
from api_types._model._metadata import Metadata, Provenance, provenance
from api_types._model._resource import R, Resource, describe, key_of
from api_types._shape import record_of
from fault import Fault, Internal


class Unreadable(Internal):
    """It concerns one row, and so is no failure of the store."""

    code = "unreadable"
    stub: Resource


def stub_of(kind: type[R], document: dict[str, Any], reason: str) -> R:
    """Its spec and status are plain JSON, so that it still references what it did."""
    with contextlib.suppress(Fault):
        document = version.up(document, stored=True) if (version := kind_info(kind).version_of(document)) else document
    parts = {}
    for key, field in record_of(Metadata).fields.items():
        with contextlib.suppress(KeyError, Mismatch):
            parts[field.argument] = decoder_for(field.shape, False)(document["metadata"][key])
    stub = assemble(kind, Metadata(**parts), document.get("spec"), document.get("status"))
    return cast(R, with_metadata(stub, provenance=Provenance(unreadable=reason)))


def bare_stub(stub: R) -> R:
    """Only its metadata, which is all that a caller or a rule may see: the rest could hold secrets."""
    return cast(R, assemble(type(stub), stub.metadata, None, None))


def readable_status(stub: Resource) -> Any:
    try:
        return decoder_for(kind_info(type(stub)).record.fields["status"].shape, False)(stub.status)
    except (Mismatch, Fault):
        return None


def readable(obj: R) -> R:
    """Raises Unreadable for a stub."""
    if (reason := provenance(obj).unreadable) is None:
        return obj
    way_out = "declare a Version that converts it, or replace or delete it with force=True or apply --force"
    fault = Unreadable(f"the stored {describe(key_of(obj))} no longer fits its class ({reason}); {way_out}")
    fault.stub = obj
    raise fault
