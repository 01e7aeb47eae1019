"""Secrets in the change log of a SQL store. They have a column of their own, so that one statement removes them."""

from typing import NamedTuple

from admission._secrets import scrubbed, secrets_in
from admission.stores._rows import RowKey, RowReader, SqlTransaction, compact, digest, kind_name, row_key
from api_types import Resource
from api_types._internal import key_of, kind_info

FORGET = "UPDATE admission_log SET whole = NULL WHERE holder = ? AND whole IS NOT NULL"
_PAGE = 200


class Logged(NamedTuple):
    """The columns of an entry that hold its object."""

    document: str
    previous: str | None
    whole: str | None = None
    holder: bytes | None = None
    """Identifies the object, if secrets have been taken out of `document`."""

    @property
    def size(self) -> int:
        return len(self.document) + len(self.previous or "") + len(self.whole or "")


def holder_of(key: RowKey) -> bytes:
    return digest(key[0], f"{key[1].hex()}/{key[2].hex()}")


def set_apart(entry: Logged, obj: Resource, previous: Resource | None) -> Logged:
    """The entry for `obj`, with secrets only in `whole`."""
    if entry.previous is not None and previous is not None and secrets_in(previous):
        entry = entry._replace(previous=_scrubbed_text(previous))
    if not secrets_in(obj):
        return entry
    return Logged(_scrubbed_text(obj), entry.previous, entry.document, holder_of(row_key(*key_of(obj))))


def scrub_page(sql: SqlTransaction, rows: RowReader, kind: type[Resource], after: int) -> int | None:
    """For entries from before format 3, or before a field was secret. It returns where to go on, or None at the end."""
    if not kind_info(kind).has_hidden_fields:
        return None
    entries = sql.query(
        "SELECT version, type, COALESCE(whole, document), previous, holder FROM admission_log"
        " WHERE version > ? AND kind = ? ORDER BY version LIMIT ?",
        (after, kind_name(kind), _PAGE),
    )
    updates = []
    for version, change, text, previous, holder in entries:
        obj, *before = rows.decode(kind, [(each, None) for each in (text, previous) if each])
        entry = set_apart(Logged(text, previous, None, holder), obj, before[0] if before else None)
        now = None if change == "DELETED" else rows.get(*key_of(obj))
        is_current = now is not None and secrets_in(obj) <= secrets_in(now)
        updates.append((*(entry if is_current else entry._replace(whole=None)), version))
    sql.execute_many(
        "UPDATE admission_log SET document = ?, previous = ?, whole = ?, holder = ? WHERE version = ?", updates
    )
    return int(entries[-1][0]) if len(entries) == _PAGE else None


def _scrubbed_text(obj: Resource) -> str:
    return compact(scrubbed(obj).to_dict(stored=True))
