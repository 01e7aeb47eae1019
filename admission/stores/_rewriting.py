"""Bringing rows up to date with their classes: their indexes on opening, and their documents on request."""

import json
from collections.abc import Iterator, Sequence

from admission.stores._base import Migrated
from admission.stores._row_writer import RowWriter
from admission.stores._rows import RowReader, row_key
from api_types import Resource
from api_types._internal import (
    EACH,
    NO_PROVENANCE,
    Key,
    Unreadable,
    key_of,
    provenance,
    readable,
    render,
    same_json,
    with_metadata,
)
from fault import Internal

BATCH = 200


def pages(rows: RowReader, kind: type[Resource]) -> Iterator[Sequence[tuple[Resource | Migrated, str]]]:
    """Every object of the kind, or its stub, with its stored text. Of a damaged row there is only a report."""
    for page in rows.scan(kind, BATCH):
        yield [(_decode(rows, kind, *row), row[2]) for row in page]


def _decode(
    rows: RowReader, kind: type[Resource], namespace: bytes, name: bytes, text: str, version: int | None
) -> Resource | Migrated:
    try:
        return rows.decode(kind, [(text, version)])[0]
    except Internal as fault:
        within, called = (each.decode(errors="replace") for each in (namespace, name))
        return Migrated(kind, within or None, called, "unreadable", fault=fault)


def refresh(rows: RowWriter, obj: Resource, with_document: bool) -> None:
    """Write its index anew and perhaps its document, though never that of a stub. It keeps its version."""
    if old := rows.row(key := row_key(*key_of(obj))):
        new = rows.row_for(obj, versioned=old.version is not None)._replace(version=old.version)
        new = new if with_document and not provenance(obj).unreadable else new._replace(document=old.document)
        if new != old:
            rows.replace_quietly(key, new)


def inspect(obj: Resource, text: str, drop_unknown: bool) -> Migrated:
    """What a migration has to do with it."""
    try:
        stored, current = json.loads(text), readable(obj).to_dict(stored=True)
    except Unreadable as fault:
        return Migrated(*key_of(obj), "unreadable", fault=fault)
    for document in (stored, current):
        document["metadata"].pop("resourceVersion", None)
    paths = (tuple(EACH if isinstance(key, int) else key for key in path) for path in provenance(obj).unknown)
    unknown = sorted(set(map(render, paths)))
    is_current = same_json(stored, current) and not (drop_unknown and unknown)
    return Migrated(*key_of(obj), "current" if is_current else "rewritten", unknown)


def rewrite(rows: RowWriter, keys: Sequence[Key], drop_unknown: bool) -> None:
    """Read each object again, now under the lock. Dropping a field is a change that watchers hear of."""
    rows.assign_versions()
    for obj in (each for each in (rows.get(*key) for key in keys) if each is not None):
        if drop_unknown and provenance(obj).unknown:
            rows.forget_secrets(row_key(*key_of(obj)))
            rows.put(with_metadata(obj, provenance=NO_PROVENANCE))
        else:
            refresh(rows, obj, with_document=True)
