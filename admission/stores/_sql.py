"""What a store on any SQL database does: opening, migrating, reindexing, and refusing to write when out of date."""

import contextlib
import itertools
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any

from admission._storage import ObjectIndex, Transaction, note_committed_read
from admission.stores._base import BuiltinStore, Migrated
from admission.stores._declarations import Declarations
from admission.stores._format import Dialect, meta_row
from admission.stores._log_secrets import scrub_page
from admission.stores._records import NeedsMigration, Records
from admission.stores._rewriting import inspect, pages, rewrite
from admission.stores._row_writer import RowWriter, SqlWrite
from admission.stores._rows import RowReader, Sql, SqlTransaction, kind_name, outdated_kind
from admission.stores._sql_log import SqlLog
from api_types import Resource
from api_types._internal import Key, R, kind_info
from fault import Unavailable

_PRUNE_EVERY = 100  # writes


class SqlStore(BuiltinStore):
    _dialect: Dialect
    combines_writes = True

    @abstractmethod
    def _locked(self, namespaces: Collection[str | None]) -> AbstractContextManager[SqlTransaction]:
        """A transaction that holds the locks. The driver's errors leave it as faults."""

    def _open(self, sql: Sql, migrating: bool) -> None:
        """`sql` runs each statement on its own."""
        self._sql, self._writes = sql, itertools.count()
        self._refusal: NeedsMigration | None = None
        """Until `migrate` has accepted the classes."""
        try:
            records = Records(sql, self._dialect, self._kinds)
            if self._read_only and not records.format:
                raise Unavailable("the store is empty", code="empty-store")
            if not self._read_only and not records.are_current:
                self._refusal = records.refusal()  # with no lock, so that a refused process holds up no other
            if not (self._read_only or records.are_current or self._refusal):
                with self._locked({None}) as locked:
                    records = Records(locked, self._dialect, self._kinds)  # another process may have come first
                    if (refusal := records.refusal()) is None:
                        records.update(locked)
                    records, self._refusal = Records(locked, self._dialect, self._kinds), refusal
            if self._refusal and not migrating:
                raise self._refusal
            self._adopt(records)
        except BaseException:
            self.close()
            raise

    def _adopt(self, records: Records) -> None:
        self._format, self._declared = records.format, records.declared
        rows = _CommittedRows(self._sql, self._declared, self._format, self._require_current)
        self.with_stubs, self.write_refusal, self.owned_kinds = rows, rows.write_refusal, rows.owned_kinds
        self.labelled_page = rows.labelled_page
        if self._format > 1 and (self._refusal or not hasattr(self, "change_log")):
            self.change_log = self._new_log(self._sql, rows, self._format == 2)

    def _new_log(self, sql: Sql, rows: RowReader, is_format_2: bool) -> SqlLog:
        return SqlLog(sql, rows, is_format_2)

    def check_current(self) -> None:
        if not self._read_only:
            self._require_current(self._sql)
            self._require_known_versions()

    def _require_current(self, sql: Sql) -> None:
        version, text = meta_row(sql)
        if version != self._format or self._declared.is_outdated_by(text):
            message = "the store has since been opened with other declarations or a newer format; restart with those"
            raise Unavailable(message, code="outdated-process")

    def _require_known_versions(self) -> None:
        for kind in (each for each in self._kinds if kind_name(each) in self._declared.behind):
            raise outdated_kind(kind)

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        with self._writing_rows(self._locked(namespaces)) as rows:
            yield SqlWrite(rows)

    @contextlib.contextmanager
    def _writing_rows(self, locked: AbstractContextManager[SqlTransaction]) -> Iterator[RowWriter]:
        self._refuse_if_read_only()
        if self._refusal:
            raise self._refusal.replace()
        with locked as sql:
            self._require_current(sql)
            yield (rows := RowWriter(sql, self._declared, self._dialect))
            changed = rows.finish(self._prune_to)
        if changed:
            rows.publish_versions()
            self.change_log.announce(changed)

    def _prune_to(self, changes: int) -> int | None:
        is_due = changes > 1 or next(self._writes) % min(_PRUNE_EVERY, self._log_size // 10 + 1) == 0
        return self._log_size if is_due else None

    def recorded_rules(self, kind: type[Resource]) -> Collection[str]:
        statement = "SELECT name FROM admission_rules WHERE kind = ?"
        return {name for (name,) in self._sql.query(statement, (kind_name(kind),))} if self._format > 2 else ()

    def record_rules(self, names: Mapping[type[Resource], Collection[str]]) -> None:
        rows = [
            (kind_name(kind), name) for kind, each in names.items() for name in {*each} - {*self.recorded_rules(kind)}
        ]
        self._change_rules("INSERT INTO admission_rules (kind, name) VALUES (?, ?) ON CONFLICT DO NOTHING", rows)

    def retire_rules(self, names: Collection[str]) -> None:
        self._change_rules("DELETE FROM admission_rules WHERE name = ?", [(each,) for each in names])

    def _change_rules(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows and not (self._read_only or self._refusal):
            with self._locked({" "}) as sql:  # which is no namespace, so that no write is held up on PostgreSQL
                sql.execute_many(statement, rows)

    def unloaded_kinds(self) -> Sequence[str]:
        held = self._sql.query("SELECT DISTINCT CAST(kind AS TEXT) FROM admission_counts WHERE objects > 0")
        return sorted({kind for (kind,) in held} - {*map(kind_name, self._kinds)})

    def _migrate(self, drop_unknown: bool, dry_run: bool) -> Iterator[Migrated]:
        self._require_known_versions()
        filled = self._accept_classes() if self._refusal and not dry_run else ()
        whole = set(self._kinds)
        for kind in self._kinds:
            for page in pages(self.with_stubs, kind):
                results = [inspect(obj, text, drop_unknown) if isinstance(obj, Resource) else obj for obj, text in page]
                keys = [each[:3] for each in results if each.outcome == "rewritten"]
                if keys and not dry_run:
                    with self._writing_rows(self._locked({key[1] for key in keys})) as rows:
                        rewrite(rows, keys, drop_unknown)
                whole -= {kind} if any(each.fault for each in results) else set()
                for each in results:
                    yield each._replace(outcome="rewritten") if each[:3] in filled else each
            if not dry_run and kind_info(kind).has_hidden_fields:
                self._scrub_log(kind)
        if drop_unknown and not dry_run:
            self._forget_unknown(whole)

    def _accept_classes(self) -> Collection[Key]:
        with self._locked({None}) as sql:
            self._require_current(sql)
            filled = Records(sql, self._dialect, self._kinds).update(sql)
            records = Records(sql, self._dialect, self._kinds)
        self._adopt(records)
        self._refusal = None
        return filled

    def _scrub_log(self, kind: type[Resource]) -> None:
        after: int | None = 0
        while after is not None:
            with self._locked({None}) as sql:
                self._require_current(sql)
                after = scrub_page(sql, RowReader(sql, self._declared), kind, after)

    def _forget_unknown(self, kinds: Collection[type[Resource]]) -> None:
        with self._locked({None}) as sql:
            self._require_current(sql)
            Records(sql, self._dialect, self._kinds).forget_unknown(kinds)
            records = Records(sql, self._dialect, self._kinds)
        self._adopt(records)


class _CommittedRows(RowReader):
    """Reads outside a transaction, where nothing else has checked that the indexes are still this process's."""

    def __init__(self, sql: Sql, declared: Declarations, version: int, require_current: Callable[[Sql], None]) -> None:
        super().__init__(sql, declared, is_format_1=version == 1)
        self._require_current, self._unindexed = require_current, dict[type[Resource], ObjectIndex]()

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        # Only a read-only store has stale kinds, as in an audit of declarations that are not yet rolled out.
        if kind_name(kind) in self._declared.stale:
            return self._index(kind).referrers(kind, namespace, path, value)
        self._require_current(self._sql)
        return super().referrers(kind, namespace, path, value)

    def count_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> int:
        self._require_current(self._sql)
        return super().count_referrers(kind, namespace, path, value)

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if kind_name(kind) in self._declared.stale:
            return self._index(kind).total(kind, namespace, path)
        self._require_current(self._sql)
        return super().indexed_total(kind, namespace, path)

    def _record(self) -> str:
        return meta_row(self._sql)[1]

    def _query(self, statement: str, parameters: Sequence[object]) -> Sequence[Any]:
        note_committed_read()
        return super()._query(statement, parameters)

    def _index(self, kind: type[Resource]) -> ObjectIndex:
        if kind not in self._unindexed:
            self._unindexed[kind] = ObjectIndex(self.list(kind, None))
        return self._unindexed[kind]
