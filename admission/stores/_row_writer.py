"""The SQL that writes objects, with their indexes, their totals and the change log."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, cast

from admission._secrets import may_hold_secrets, secrets_in
from admission._storage import Place, event_type, first_version, log_bytes, place_of
from admission.stores._base import BuiltinReads
from admission.stores._declarations import Declarations
from admission.stores._format import Dialect
from admission.stores._locked_rows import LockedRows
from admission.stores._locks import value_locks, waiting_statement
from admission.stores._log_secrets import FORGET, Logged, holder_of, set_apart
from admission.stores._rows import (
    KEY,
    TERM_BYTES,
    Row,
    RowKey,
    SqlTransaction,
    compact,
    digest,
    kind_name,
    outdated_kind,
    row_key,
)
from admission.stores._searches import Query
from admission.stores._sql_log import as_notice
from api_types import Resource, total_at
from api_types._internal import EMPTY, Key, all_terms, key_of, kind_info

_LAST = "(SELECT MAX(version) FROM admission_log)"
_NEWEST = "(SELECT {} FROM admission_log ORDER BY version DESC LIMIT 1)".format
_ORDINAL = "COALESCE(ordinal, version)"  # before format 3, versions had no gaps
_LARGE = 32 << 10  # an entry of this many bytes counts as several changes, so the log is pruned at once
_PRUNE = (
    "DELETE FROM admission_log WHERE version < (SELECT version FROM admission_log"
    f" WHERE {_ORDINAL} >= {_NEWEST(_ORDINAL)} - ? AND bytes_so_far >= {_NEWEST('bytes_so_far')} - ?"
    " ORDER BY version LIMIT 1)"
)
# Versions keep up with the clock, so that a store that is restored from a backup gives none of the lost ones again.
_APPEND = (
    "INSERT INTO admission_log (version, ordinal, bytes_so_far, kind, type, document, previous, whole, holder)"
    f" SELECT {{greatest}}(version + 1, ?), {_ORDINAL} + 1, bytes_so_far + ?, ?, ?, ?, ?, ?, ?"
    " FROM admission_log ORDER BY version DESC LIMIT 1"
)
_READ_TOTALS = "SELECT amounts FROM admission_totals WHERE kind = ? AND namespace = ?"
_UPSERT = (
    "INSERT INTO admission_objects (kind, namespace, name, document, terms, amounts, version)"
    " VALUES (?, ?, ?, ?, ?, ?, {}) ON CONFLICT (kind, namespace, name) DO UPDATE SET"
    " document = excluded.document, terms = excluded.terms, amounts = excluded.amounts, version = excluded.version"
)


class _Entry(NamedTuple):
    """A change that waits for the commit to be numbered."""

    key: RowKey
    obj: Resource
    type: str
    logged: Logged
    takes_version: bool


class RowWriter(LockedRows):
    """Writes wait for `finish` or the next read, so that a large batch goes out in a few statements."""

    def __init__(self, sql: SqlTransaction, declared: Declarations, dialect: Dialect) -> None:
        super().__init__(sql, declared)
        self._transaction, self._dialect, self.is_remote = sql, dialect, dialect.notify is not None
        self._pending: dict[RowKey, Row | None] = {}
        self._entries: list[_Entry] = []
        self._versions: dict[Key, str] | None = None
        self._forgotten: dict[RowKey, int] = {}
        """The objects whose secrets leave the log, each with how many of `_entries` that concerns."""

    def assign_versions(self) -> Mapping[Key, str]:
        self._versions = {}
        return self._versions

    def lock_values(self, values: Collection[str]) -> None:
        self._transaction.later(waiting_statement(value_locks(values)))

    def put(self, obj: Resource) -> None:
        self._declared.kinds.own(type(obj))
        self._change(obj, self.row_for(obj, versioned=self._versions is not None))

    def delete(self, obj: Resource) -> None:
        # A control plane has asked already, unless a wrapper around the store hides that it can be asked.
        if self._versions is None and (fault := self.write_refusal(obj, None)):
            raise fault
        self._change(obj, None)

    def row_for(self, obj: Resource, versioned: bool) -> Row:
        """If it is `versioned`, the document leaves the version to its own column."""
        info, document = kind_info(type(obj)), obj.to_dict(stored=True)
        if versioned:
            document["metadata"].pop("resourceVersion", None)
        found = all_terms(obj)
        found += self._declared.unseen_terms(info.name, document) if self._declared.unseen else ()
        amounts = {path: str(total_at(obj, path)) for path in info.summed_paths}
        packed = b"".join(sorted({digest(*each) for each in found}))
        return Row(compact(document), None, packed, compact(amounts) if amounts else None)

    def replace_quietly(self, key: RowKey, row: Row) -> None:
        """For another form of the same object, which is no change to it."""
        self._pending[key] = row

    def forget_secrets(self, key: RowKey) -> None:
        """Remove the object's secrets from every entry of the log so far."""
        self._forgotten[key] = len(self._entries)

    def row(self, key: RowKey) -> Row | None:
        if key in self._pending:
            return self._pending[key]
        if key not in self._rows:
            pending, self._pending = self._pending, {}  # no other row bears on this one
            self._rows[key], self._pending = super().row(key), pending
        return self._rows[key]

    def finish(self, prune_to: Callable[[int], int | None] = lambda changes: None) -> set[Place]:
        """Write all that is pending, and return the places that changed. `prune_to` may give a size for the log."""
        entries, self._entries = self._entries, []
        behind = {each.key: len(entries) - place for place, each in enumerate(entries, 1) if each.takes_version}
        numbered = {key: row for key in behind if (row := self.row(key))}
        self._flush(skipping=numbered)
        if not entries:
            return set()
        if self._dialect.before_logging:
            self._transaction.later(self._dialect.before_logging)
        self._log(entries)
        rows = [(*key, row.document, row.terms, row.amounts, behind[key]) for key, row in numbered.items()]
        self._many(_UPSERT.format(f"{_LAST} - ?"), rows)
        if log_size := prune_to(sum(1 + each.logged.size // _LARGE for each in entries)):
            self._many(_PRUNE, [(log_size, log_bytes(log_size))])
        places = {place_of(each.obj) for each in entries}
        if self._dialect.notify:
            self._many(self._dialect.notify, [(as_notice(each),) for each in places])
        self._last = self._transaction.later(f"SELECT {_LAST}")
        self._behind = {key_of(each.obj): behind[each.key] for each in entries if each.takes_version}
        return places

    def publish_versions(self) -> None:
        """Call it after the commit."""
        if self._versions is not None:
            self._versions |= {key: str(self._last[0][0] - behind) for key, behind in self._behind.items()}

    def _change(self, obj: Resource, new: Row | None) -> None:
        if kind_name(type(obj)) in self._declared.behind:
            raise outdated_kind(type(obj))
        old = self.row(key := row_key(*key_of(obj)))
        self._pending[key] = new
        if not (last := new or old):
            return
        relabelled = old and new and _labels(old.document) != obj.metadata.labels
        logged = Logged(last.document, old.document if old and relabelled else None)
        if may_hold_secrets(obj):
            before = self.decode(self._declared.kinds.own(type(obj)), [old[:2]])[0] if old else None
            if before is not None and (not new or secrets_in(before) - secrets_in(obj)):
                self.forget_secrets(key)
            logged = set_apart(logged, obj if new or before is None else before, before)
        change, takes_version = event_type(old is not None, new is not None), bool(new) and self._versions is not None
        self._entries.append(_Entry(key, obj, change, logged if new else logged._replace(whole=None), takes_version))

    def _log(self, entries: Sequence[_Entry]) -> None:
        forgotten, self._forgotten = self._forgotten, {}
        self._many(FORGET, [(holder_of(key),) for key in forgotten])
        now, rows = first_version(), []
        for place, (key, _, change, logged, _) in enumerate(entries):
            kept = logged._replace(whole=None) if place < forgotten.get(key, 0) else logged
            rows.append((now, logged.size, key[0], change, *kept))
        self._many(_APPEND.format(greatest=self._dialect.greatest), rows)

    def _flush(self, skipping: Mapping[RowKey, Row] = EMPTY) -> None:  # type: ignore[assignment]
        pending, self._pending = self._pending, {}
        added, removed, growth = [], [], Counter[tuple[str, bytes]]()
        amounts = defaultdict[tuple[str, bytes], Counter[str]](Counter)
        for key, new in pending.items():
            old, self._rows[key] = self.row(key), new
            before, after = _split(old), _split(new)
            added += [(*key, each) for each in after - before]
            removed += [(*key, each) for each in before - after]
            growth[key[:2]] += (new is not None) - (old is not None)
            if (old and old.amounts) != (new and new.amounts):
                amounts[key[:2]].update(_amounts(new and new.amounts))
                amounts[key[:2]].subtract(_amounts(old and old.amounts))
        self._many(f"DELETE FROM admission_terms WHERE {KEY} AND term = ?", removed)
        self._many("INSERT INTO admission_terms (kind, namespace, name, term) VALUES (?, ?, ?, ?)", added)
        kept = ((key, row) for key, row in pending.items() if row and key not in skipping)
        self._many(
            _UPSERT.format("?"), [(*key, row.document, row.terms, row.amounts, row.version) for key, row in kept]
        )
        self._many(f"DELETE FROM admission_objects WHERE {KEY}", [key for key, row in pending.items() if not row])
        self._many(
            "INSERT INTO admission_counts (kind, namespace, objects) VALUES (?, ?, ?)"
            " ON CONFLICT (kind, namespace) DO UPDATE SET objects = admission_counts.objects + excluded.objects",
            [(*group, change) for group, change in growth.items() if change],
        )
        totals = self._query_all([(_READ_TOTALS, group) for group in amounts])
        self._many(
            "INSERT INTO admission_totals (kind, namespace, amounts) VALUES (?, ?, ?)"
            " ON CONFLICT (kind, namespace) DO UPDATE SET amounts = excluded.amounts",
            [
                (*group, _total_after(change, rows))
                for (group, change), rows in zip(amounts.items(), totals, strict=True)
            ],
        )

    def _many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self._transaction.execute_many(statement, rows)

    def _query(self, statement: str, parameters: Sequence[object]) -> Sequence[Any]:
        if self._pending:
            self._flush()
        return self._sql.query(statement, parameters)

    def _query_all(self, queries: Sequence[Query]) -> Sequence[Sequence[Any]]:
        """In one round trip."""
        if self._pending:
            self._flush()
        answers = [self._transaction.later(*each) for each in queries[:-1]]
        answers += [self._transaction.query(*each) for each in queries[-1:]]
        for (statement, key), rows in zip(queries, answers, strict=True):
            if statement == self._row_statement:
                self._rows[cast(RowKey, key)] = Row(*rows[0]) if rows else None
        return answers


class SqlWrite(BuiltinReads):
    """A transaction, as its caller has it."""

    def __init__(self, rows: RowWriter) -> None:
        self.with_stubs, self.assign_versions = rows, rows.assign_versions
        self.write_refusal, self.owned_kinds = rows.write_refusal, rows.owned_kinds
        if rows.is_remote:
            self.look_up, self.lock_values, self.delete_refusals = rows.look_up, rows.lock_values, rows.delete_refusals

    def put(self, obj: Resource) -> None:
        self.with_stubs.put(obj)

    def delete(self, obj: Resource) -> None:
        self.with_stubs.delete(obj)


def _split(row: Row | None) -> set[bytes]:
    return {row.terms[start : start + TERM_BYTES] for start in range(0, len(row.terms), TERM_BYTES)} if row else set()


def _total_after(change: Counter[str], stored: Sequence[Any]) -> str:
    for (text,) in stored:
        change.update(_amounts(text))
    return compact({path: str(total) for path, total in change.items() if total})


def _amounts(text: str | None) -> dict[str, Any]:
    return {path: Fraction(amount) for path, amount in json.loads(text or "{}").items()}


def _labels(document: str) -> object:
    return json.loads(document)["metadata"].get("labels", {}) if '"labels"' in document else {}
