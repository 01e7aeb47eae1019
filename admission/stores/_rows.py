"""Objects as rows, for both databases: their keys, their text, and the SQL that reads them."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

from admission._storage import Labels, Lookup, SortKey
from admission.stores._declarations import Declarations, is_behind
from admission.stores._searches import START, Position, Query, Search, Searches
from api_types import Resource, total_at
from api_types._internal import OWNERS, R, describe, key_of, kind_info, label_term, stub_of, terms
from fault import Conflict, Fault, Internal, Unavailable
from fault._wording import printable

RowKey: TypeAlias = tuple[str, bytes, bytes]

KEY = "kind = ? AND namespace = ? AND name = ?"
TERM_BYTES = 16
_LONGEST_KEY = 512  # PostgreSQL cannot index much more than 2 KB a row
_COUNT, _TOTAL = "SUM(objects) FROM admission_counts", "amounts FROM admission_totals"
_SAME_ROW = "kind = t.kind AND namespace = t.namespace AND name = t.name"
_NOT_LOADED = "a kind that is not loaded; load its plugin"
_NOT_IN_CLASS = "through a field that its class lacks; admission audit lists the objects that hold such fields"
compact = json.JSONEncoder(separators=(",", ":")).encode


class Sql(Protocol):
    """Runs statements whose parameters are marked `?`."""

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]: ...


class SqlTransaction(Sql, Protocol):
    """It may hold statements back until an answer is needed."""

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None: ...

    def later(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        """`query`, but the rows need only be there after the next one, or the commit."""
        return self.query(statement, parameters)


class Row(NamedTuple):
    document: str
    version: int | None
    terms: bytes
    amounts: str | None


def kind_name(kind: type[Resource]) -> str:
    return kind_info(kind).name


def key_bytes(text: str | None) -> bytes:
    """Bytes sort alike everywhere and may hold NUL, which PostgreSQL's text may not."""
    data = (text or "").encode(errors="surrogatepass")
    return data if len(data) <= _LONGEST_KEY else data[:_LONGEST_KEY] + hashlib.sha256(data).digest()


def row_key(kind: type[Resource], namespace: str | None, name: str) -> RowKey:
    return kind_name(kind), key_bytes(namespace), key_bytes(name)


def digest(path: str, value: str) -> bytes:
    """So that an index holds no secret and nothing long."""
    return hashlib.sha256(f"{path}\0{value}".encode(errors="surrogatepass")).digest()[:TERM_BYTES]


def damaged(how: str) -> Internal:
    return Internal(f"the store is damaged: {how}; restore it from a backup", code="store-failed")


def outdated_kind(kind: type[Resource]) -> Unavailable:
    message = f"the store holds {kind.kind} in a version that this process does not know; upgrade it"
    return Unavailable(message, code="outdated-process")


def position_of(after: SortKey | None) -> Position:
    return (key_bytes(after[0]), key_bytes(after[1])) if after else START


def _past(namespace: str | None, after: Position = START) -> tuple[str, tuple[bytes, ...]]:
    """The condition for the rows of `namespace`, or of all, that come after a position."""
    if namespace is None:
        return "(namespace, name) > (?, ?)", after
    if (own := key_bytes(namespace)) < after[0]:
        return "1 = 0", ()
    return "namespace = ? AND name > ?", (own, after[1] if own == after[0] else b"")


class RowReader:
    """A row that does not decode comes as a stub."""

    def __init__(self, sql: Sql, declared: Declarations, is_format_1: bool = False) -> None:
        self._sql, self._declared = sql, declared
        self._version, amounts = ("NULL", "NULL") if is_format_1 else ("version", "amounts")
        self._row_statement = f"SELECT document, {self._version}, terms, {amounts} FROM admission_objects WHERE {KEY}"
        joined = (f"(SELECT {each} FROM admission_objects WHERE {_SAME_ROW})" for each in ("document", self._version))
        self._holder_columns = f"namespace, name, {', '.join(joined)}"

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        row = self.row(row_key(kind := self._class(kind), namespace, name))
        return None if row is None else self.decode(kind, [row[:2]])[0]

    def row(self, key: RowKey) -> Row | None:
        rows = self._query(self._row_statement, key)
        return Row(*rows[0]) if rows else None

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return self.page(kind, namespace, None, 1 << 62)

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        query = self._page_query("", kind := self._class(kind), namespace, position_of(after), limit)
        return self.decode(kind, self._query(*query))

    def labelled_page(
        self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int, labels: Labels
    ) -> Sequence[R]:
        """`page`, without the objects that the index shows to lack one of the values of each of `labels`."""
        if not self._is_indexed(kind := self._class(kind)):
            return self.page(kind, namespace, after, limit)
        wanted = [[digest(*label_term(key, value)) for value in values] for key, values in labels]
        first, *others = (f"term IN ({', '.join('?' * len(each))})" for each in wanted)
        also = "".join(f" AND (SELECT MAX(1) FROM admission_terms WHERE {_SAME_ROW} AND {each}) = 1" for each in others)
        past, bounds = _past(namespace, position_of(after))
        rows = self._query(
            f"SELECT {self._holder_columns} FROM admission_terms AS t"
            f" WHERE kind = ? AND {past} AND {first}{also} ORDER BY namespace, name LIMIT ?",
            (kind_name(kind), *bounds, *(term for each in wanted for term in each), limit),
        )
        return self.decode(kind, [row[2:] for row in rows])

    def scan(self, kind: type[Resource], batch: int) -> Iterator[Sequence[Any]]:
        """Every row, in batches, as its namespace, name, text and version."""
        after = START
        while rows := self._query(*self._page_query("namespace, name, ", kind, None, after, batch)):
            yield rows
            after = rows[-1][:2]

    def _page_query(self, more: str, kind: type[Resource], namespace: str | None, after: Position, limit: int) -> Query:
        past, bounds = _past(namespace, after)
        rows = f"admission_objects WHERE kind = ? AND {past} ORDER BY namespace, name LIMIT ?"
        return f"SELECT {more}document, {self._version} FROM {rows}", (kind_name(kind), *bounds, limit)

    def count(self, kind: type[R], namespace: str | None) -> int:
        return int(self._read(Lookup("count", kind, namespace)))

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if not self._is_indexed(kind := self._class(kind)):
            return sum((total_at(obj, path) for obj in self.list(kind, namespace)), Fraction())
        return Fraction(self._read(Lookup("indexed_total", kind, namespace, (path,))))

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        info = kind_info(kind := self._class(kind))
        if self._is_indexed(kind) and (path in info.indexed_paths or path in info.item_paths):
            search = Search(kind_name(kind), namespace, digest(path, value))
            return self._holders(kind, Searches([search], self._holders_query, self._query_all), search)
        return (obj for obj in self.list(kind, namespace) if value in terms(obj, path))

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        if self._is_indexed(kind := self._class(kind)) and path in kind_info(kind).indexed_paths:
            return int(self._read(Lookup("count_referrers", kind, namespace, (path, value))))
        return sum(1 for _ in self.referrers(kind, namespace, path, value))

    def _read(self, lookup: Lookup) -> Any:
        return self._answer(lookup, self._query(*self._lookup_query(lookup)))

    def _lookup_query(self, lookup: Lookup) -> Query:
        method, kind, namespace, arguments = lookup
        if method == "get":
            return self._row_statement, row_key(kind, namespace, *arguments)
        if method == "count_referrers":
            within, bounds = _past(namespace)
            holders = f"admission_terms WHERE kind = ? AND term = ? AND {within}"
            return f"SELECT COUNT(*) FROM {holders}", (kind_name(kind), digest(*arguments), *bounds)
        return self._namespace_query(_COUNT if method == "count" else _TOTAL, kind, namespace)

    def _answer(self, lookup: Lookup, rows: Sequence[Any]) -> Any:
        match lookup.method:
            case "get":
                return self.decode(lookup.kind, [rows[0][:2]])[0] if rows else None
            case "count" | "count_referrers":
                return int(rows[0][0] or 0)
        return sum((Fraction(json.loads(amounts).get(lookup.arguments[0], 0)) for (amounts,) in rows), Fraction())

    def owned_kinds(self, owners: Sequence[Resource]) -> Collection[type[Resource]]:
        names = [*self._declared.wanted]
        queries = [
            self._holding_query(names, each, digest(OWNERS, each.metadata.uid or "")) for each in owners if names
        ]
        holding = {name for rows in self._query_all(queries) for (name,) in rows}
        return [kind for kind in self._declared.kinds if kind_name(kind) in holding]

    def write_refusal(self, old: Resource | None, new: Resource | None) -> Fault | None:
        if kind_name(kind := type(cast(Resource, old if new is None else new))) in self._declared.behind:
            return outdated_kind(kind)
        return self.delete_refusals([old])[0] if new is None and old is not None else None

    def delete_refusals(self, objects: Sequence[Resource]) -> Sequence[Fault | None]:
        """For each, the error if it is used by an object whose kind or field this process does not know."""
        asked = [(place, query) for place, obj in enumerate(objects) for query in self._unseen_user_queries(obj)]
        faults: list[Fault | None] = [None] * len(objects)
        for (place, _), rows in zip(asked, self._query_all([each for _, each in asked]) if asked else (), strict=True):
            for (name,) in rows[:1]:
                how = _NOT_LOADED if name in self._declared.foreign else _NOT_IN_CLASS
                message = f"{describe(key_of(objects[place]))} is used by a {name}, {how}"
                faults[place] = Conflict(message, code="still-referenced")
        return faults

    def _unseen_user_queries(self, obj: Resource) -> Iterator[Query]:
        users = [(name, digest(OWNERS, obj.metadata.uid or "")) for name in self._declared.foreign]
        for name, reference in self._declared.unseen:
            if reference["to"] == kind_name(type(obj)) and reference.get("protects", True):
                handle = obj.metadata.uid if reference.get("by_uid") else obj.metadata.name
                users.append((name, digest(reference["path"], handle or "")))
        for term in {term for _, term in users}:
            yield self._holding_query([name for name, each in users if each == term], obj, term)

    def decode(self, kind: type[R], rows: Sequence[Sequence[Any]]) -> Sequence[R]:
        objects, record = [], None
        for text, version in rows:
            try:
                document = json.loads(text)
                stored_as, _ = document.get("apiVersion"), document["metadata"]["name"]
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise damaged(f"a {kind.kind} in admission_objects is not a JSON object with a name") from None
            if version is not None:
                document["metadata"]["resourceVersion"] = str(version)
            try:
                if stored_as != kind.api_version and not kind_info(kind).version_of(document):
                    record = json.loads(self._record()).get(kind_name(kind), {}) if record is None else record
                    document["apiVersion"] = _undeclared_version(kind, stored_as, record)
                objects.append(kind.from_dict(document, stored=True))
            except Unavailable:
                raise
            except Fault as fault:
                objects.append(stub_of(kind, document, str(fault)[:300]))
        return objects

    def _record(self) -> str:
        """The store's declarations as they are now."""
        return self._declared.text

    def _is_indexed(self, kind: type[Resource]) -> bool:
        return (name := kind_name(kind)) not in self._declared.foreign and name not in self._declared.stale

    def _class(self, kind: type[R]) -> type[R]:
        """Another process's kind can be read, though its index may follow other declarations."""
        return kind if kind_name(kind) in self._declared.foreign else self._declared.kinds.own(kind)

    def _namespace_query(self, what: str, kind: type[Resource], namespace: str | None) -> Query:
        within, bounds = ("", ()) if namespace is None else (" AND namespace = ?", (key_bytes(namespace),))
        return f"SELECT {what} WHERE kind = ?{within}", (kind_name(self._class(kind)), *bounds)

    def _holding_query(self, names: Sequence[str], near: Resource, term: bytes) -> Query:
        """For those of the kinds `names` that have an object with this term in or below the scope of `near`."""
        within, bounds = _past(near.metadata.namespace)
        holds = f"SELECT 1 FROM admission_terms WHERE kind = known.column1 AND term = ? AND {within}"
        statement = f"SELECT column1 FROM (VALUES {', '.join(['(?)'] * len(names))}) AS known WHERE EXISTS ({holds})"
        return statement, (*names, term, *bounds)

    def _holders(self, kind: type[R], searches: Searches, search: Search) -> Iterator[R]:
        return (self.decode(kind, [row[2:]])[0] for row in searches.rows(search))

    def _holders_query(self, search: Search, after: Position, limit: int) -> Query:
        past, bounds = _past(search.namespace, after)
        rows = f"admission_terms AS t WHERE kind = ? AND term = ? AND {past} ORDER BY namespace, name LIMIT ?"
        return f"SELECT {self._holder_columns} FROM {rows}", (search.kind, search.term, *bounds, limit)

    def _query(self, statement: str, parameters: Sequence[object]) -> Sequence[Any]:
        return self._sql.query(statement, parameters)

    def _query_all(self, queries: Sequence[Query]) -> Sequence[Sequence[Any]]:
        return [self._query(*each) for each in queries]


def _undeclared_version(kind: type[Resource], stored_as: object, record: dict[str, Any]) -> str:
    """A kind keeps its objects when only the name of its version changes."""
    if is_behind(kind, record):
        raise outdated_kind(kind)
    if stored_as in record.get("convertedFrom", ()) or any(each.converts for each in kind_info(kind).versions.values()):
        raise Internal(f"it has the version {printable(str(stored_as))}, which is not declared")
    return kind.api_version
