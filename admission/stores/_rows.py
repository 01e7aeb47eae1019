"""Objects as rows: all the SQL that reads and writes them, for both databases."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from admission._storage import SortKey, StoredKinds
from api_types import Resource, index_terms
from api_types._internal import EMPTY, R, key_of, kind_info, terms
from fault import Fault, Internal

RowKey: TypeAlias = tuple[str, bytes, bytes]

ForeignReferences: TypeAlias = Mapping[str, Sequence[Mapping[str, Any]]]
"""The kinds that only other processes have opened the store with, by name, each with its protecting references."""

_KEY = "kind = ? AND namespace = ? AND name = ?"
_TERM_BYTES = 16
_LONGEST_KEY = 512  # PostgreSQL cannot index much more than 2 KB a row
_FIRST_BATCH, _LARGEST_BATCH = 16, 1024
_compact = json.JSONEncoder(separators=(",", ":")).encode


class Sql(Protocol):
    """Runs statements whose parameters are marked `?`."""

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]: ...


class SqlTransaction(Sql, Protocol):
    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None: ...


def kind_name(kind: type[Resource]) -> str:
    return kind_info(kind).name


def _bytes(text: str | None) -> bytes:
    """Bytes sort alike everywhere and may hold NUL, which PostgreSQL's text may not."""
    data = (text or "").encode(errors="surrogatepass")
    return data if len(data) <= _LONGEST_KEY else data[:_LONGEST_KEY] + hashlib.sha256(data).digest()


def _row_key(kind: type[Resource], namespace: str | None, name: str) -> RowKey:
    return kind_name(kind), _bytes(namespace), _bytes(name)


def _term(path: str, value: str) -> bytes:
    """A digest, so that an index holds no secret and nothing long."""
    return hashlib.sha256(f"{path}\0{value}".encode(errors="surrogatepass")).digest()[:_TERM_BYTES]


def _split(packed: bytes | None) -> set[bytes]:
    return {packed[start : start + _TERM_BYTES] for start in range(0, len(packed), _TERM_BYTES)} if packed else set()


def damaged(how: str) -> Internal:
    return Internal(f"the store is damaged: {how}; restore it from a backup", code="store-failed")


def _decode(kind: type[R], text: str) -> R:
    try:
        document = json.loads(text) | {"apiVersion": kind.api_version}  # a kind keeps its objects across versions
        name = document["metadata"]["name"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(f"a {kind.kind} in admission_objects is not a JSON object with a name") from None
    try:
        return kind.from_dict(document, stored=True)
    except Fault as fault:
        message = f"the stored {kind.kind} {json.dumps(name)} no longer fits its class: {fault}"
        raise Internal(message, code="unreadable") from None


def _past(namespace: str | None, after: tuple[bytes, bytes]) -> tuple[str, tuple[bytes, ...]]:
    """The condition for the rows of `namespace`, or of all, that come after a position."""
    if namespace is None:
        return "(namespace, name) > (?, ?)", after
    if (own := _bytes(namespace)) < after[0]:
        return "1 = 0", ()
    return "namespace = ? AND name > ?", (own, after[1] if own == after[0] else b"")


class RowReader:
    def __init__(self, sql: Sql, kinds: StoredKinds, foreign: ForeignReferences = EMPTY) -> None:
        self._sql, self._kinds, self._foreign = sql, kinds, foreign

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        row = self._row(_row_key(kind := self._class(kind), namespace, name))
        return _decode(kind, row[0]) if row else None

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return self.page(kind, namespace, None, 1 << 62)

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        kind = self._class(kind)
        past, bounds = _past(namespace, (_bytes(after[0]), _bytes(after[1])) if after else (b"", b""))
        statement = f"SELECT document FROM admission_objects WHERE kind = ? AND {past} ORDER BY namespace, name LIMIT ?"
        return [_decode(kind, text) for (text,) in self._query(statement, (kind_name(kind), *bounds, limit))]

    def count(self, kind: type[R], namespace: str | None) -> int:
        within, bounds = ("", ()) if namespace is None else (" AND namespace = ?", (_bytes(namespace),))
        statement = f"SELECT SUM(objects) FROM admission_counts WHERE kind = ?{within}"
        return int(self._query(statement, (kind_name(self._class(kind)), *bounds))[0][0] or 0)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        if kind_name(kind := self._class(kind)) not in self._foreign and path in kind_info(kind).indexed_paths:
            return self._holders(kind, namespace, _term(path, value))
        return (obj for obj in self.list(kind, namespace) if value in terms(obj, path))

    def unloaded_referrer(self, obj: Resource) -> str | None:
        within, bounds = _past(obj.metadata.namespace, (b"", b""))
        statement = f"SELECT 1 FROM admission_terms WHERE kind = ? AND term = ? AND {within} LIMIT 1"
        for kind, reference in ((kind, each) for kind, references in self._foreign.items() for each in references):
            handle = obj.metadata.uid if reference.get("by_uid") else obj.metadata.name
            term = _term(reference["path"], handle or "")
            if reference["to"] == kind_name(type(obj)) and self._query(statement, (kind, term, *bounds)):
                return kind
        return None

    def _class(self, kind: type[R]) -> type[R]:
        """Another process's kind can be read, though its index may follow other declarations."""
        return kind if kind_name(kind) in self._foreign else self._kinds.own(kind)

    def _holders(self, kind: type[R], namespace: str | None, term: bytes) -> Iterator[R]:
        """In growing batches: most callers want only the first few."""
        after, limit = (b"", b""), _FIRST_BATCH
        while True:
            past, bounds = _past(namespace, after)
            rows = self._query(
                "SELECT namespace, name, (SELECT document FROM admission_objects AS o"
                "  WHERE o.kind = t.kind AND o.namespace = t.namespace AND o.name = t.name)"
                f" FROM admission_terms AS t WHERE kind = ? AND term = ? AND {past} ORDER BY namespace, name LIMIT ?",
                (kind_name(kind), term, *bounds, limit),
            )
            yield from (_decode(kind, row[2]) for row in rows)
            if len(rows) < limit:
                return
            after, limit = (rows[-1][0], rows[-1][1]), min(limit * 6, _LARGEST_BATCH)

    def _row(self, key: RowKey) -> Any:
        rows = self._query(f"SELECT document, terms FROM admission_objects WHERE {_KEY}", key)
        return rows[0] if rows else None

    def _query(self, statement: str, parameters: Sequence[object]) -> Sequence[Any]:
        return self._sql.query(statement, parameters)


class RowWriter(RowReader):
    """A transaction. Writes wait for `flush` or the next read, so that a large batch goes out in a few batches."""

    def __init__(self, sql: SqlTransaction, kinds: StoredKinds, foreign: ForeignReferences = EMPTY) -> None:
        super().__init__(sql, kinds, foreign)
        self._transaction = sql
        self._pending: dict[RowKey, Resource | None] = {}
        self._stored_terms: dict[RowKey, bytes | None] = {}
        """Of each row that was read; None if there is no such row."""

    def put(self, obj: Resource) -> None:
        self._kinds.own(type(obj))
        self._pending[_row_key(*key_of(obj))] = obj

    def delete(self, obj: Resource) -> None:
        self._pending[_row_key(*key_of(obj))] = None

    def reindex(self, objects: Iterable[Resource]) -> None:
        """Bring the terms up to date. The documents stay as they are, with any fields from a newer release."""
        changes = {_row_key(*key_of(obj)): _terms_of(obj) for obj in objects}
        self._write_terms(changes)
        self._many(
            f"UPDATE admission_objects SET terms = ? WHERE {_KEY}", [(new, *key) for key, new in changes.items()]
        )
        self._stored_terms.clear()

    def flush(self) -> None:
        pending, self._pending = self._pending, {}
        changes = {key: None if obj is None else _terms_of(obj) for key, obj in pending.items()}
        growth = self._write_terms(changes)
        self._many(
            "INSERT INTO admission_objects (kind, namespace, name, document, terms) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (kind, namespace, name) DO UPDATE SET document = excluded.document, terms = excluded.terms",
            [(*key, _compact(obj.to_dict()), changes[key]) for key, obj in pending.items() if obj],
        )
        self._many(f"DELETE FROM admission_objects WHERE {_KEY}", [key for key, obj in pending.items() if obj is None])
        self._many(
            "INSERT INTO admission_counts (kind, namespace, objects) VALUES (?, ?, ?)"
            " ON CONFLICT (kind, namespace) DO UPDATE SET objects = admission_counts.objects + excluded.objects",
            [(*group, change) for group, change in growth.items() if change],
        )

    def _write_terms(self, changes: dict[RowKey, Any]) -> Counter[tuple[str, bytes]]:
        """Returns by how many objects each kind and namespace grows."""
        added, removed, growth = [], [], Counter[tuple[str, bytes]]()
        for key, packed in changes.items():
            if key not in self._stored_terms:
                self._row(key)
            before, self._stored_terms[key] = self._stored_terms[key], packed
            old, new = _split(before), _split(packed)
            added += [(*key, term) for term in new - old]
            removed += [(*key, term) for term in old - new]
            growth[key[:2]] += (packed is not None) - (before is not None)
        self._many(f"DELETE FROM admission_terms WHERE {_KEY} AND term = ?", removed)
        self._many("INSERT INTO admission_terms (kind, namespace, name, term) VALUES (?, ?, ?, ?)", added)
        return growth

    def _many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self._transaction.execute_many(statement, rows)

    def _row(self, key: RowKey) -> Any:
        row = super()._row(key)
        self._stored_terms[key] = row[1] if row else None
        return row

    def _query(self, statement: str, parameters: Sequence[object]) -> Sequence[Any]:
        if self._pending:
            self.flush()
        return self._sql.query(statement, parameters)


def _terms_of(obj: Resource) -> bytes:
    return b"".join(_term(path, value) for path, value in index_terms(obj))
