"""Bringing rows up to date with their classes: their indexes on opening, and their documents on request."""

import json
from collections.abc import Iterator, Sequence

from admission._storage import sort_key
from admission.stores._row_writer import RowWriter
from admission.stores._rows import RowReader, row_key
from api_types import Resource
from api_types._internal import NO_PROVENANCE, Key, key_of, provenance, same_json, with_metadata

BATCH = 500


def pages(rows: RowReader, kind: type[Resource]) -> Iterator[Sequence[tuple[Resource, str]]]:
    """Every object of the kind, or its stub, with its stored text."""
    after = None
    while documents := rows.documents(kind, None, after, BATCH):
        objects = rows.decode(kind, documents)
        yield [(obj, text) for obj, (text, _) in zip(objects, documents, strict=True)]
        after = sort_key(objects[-1])


def refresh(rows: RowWriter, obj: Resource, with_document: bool) -> None:
    """Write its index anew and perhaps its document, though never that of a stub. It keeps its version."""
    if old := rows.row(key := row_key(*key_of(obj))):
        new = rows.row_for(obj, versioned=old.version is not None)._replace(version=old.version)
        new = new if with_document and not provenance(obj).unreadable else new._replace(document=old.document)
        if new != old:
            rows.replace_quietly(key, new)


def needs_rewriting(obj: Resource, text: str, drop_unknown: bool) -> bool:
    stored, current = json.loads(text), obj.to_dict(stored=True)
    for document in (stored, current):
        document["metadata"].pop("resourceVersion", None)
    return not same_json(stored, current) or bool(drop_unknown and provenance(obj).unknown)


def rewrite(rows: RowWriter, keys: Sequence[Key], drop_unknown: bool) -> None:
    """Read each object again, now under the lock. Dropping a field is a change that watchers hear of."""
    rows.assign_versions()
    for obj in filter(None, (rows.get(*key) for key in keys)):
        if drop_unknown and provenance(obj).unknown:
            rows.put(with_metadata(obj, provenance=NO_PROVENANCE))
        else:
            refresh(rows, obj, with_document=True)
