"""What a store on any SQL database does: opening, migrating, reindexing, and refusing to write when out of date."""

import contextlib
import itertools
import warnings
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction

from admission._storage import ObjectIndex, Transaction, WiringWarning, first_version
from admission.stores._base import BuiltinStore, Migrated
from admission.stores._declarations import Declarations
from admission.stores._fields import FieldRecord
from admission.stores._format import MIGRATIONS, Dialect, meta_row, read_meta, upgrade
from admission.stores._rewriting import inspect, pages, refresh, rewrite
from admission.stores._row_writer import RowWriter, SqlWrite
from admission.stores._rows import RowReader, Sql, SqlTransaction, kind_name, outdated_kind
from admission.stores._sql_log import SqlLog
from api_types import Resource
from api_types._internal import R
from fault import Internal, Unavailable

_PRUNE_EVERY = 100  # writes


class SqlStore(BuiltinStore):
    _dialect: Dialect

    @abstractmethod
    def _locked(self, namespaces: Collection[str | None]) -> AbstractContextManager[SqlTransaction]:
        """A transaction that holds the locks. The driver's errors leave it as faults."""

    def _open(self, sql: Sql) -> None:
        """`sql` runs each statement on its own."""
        self._sql, self._writes = sql, itertools.count()
        try:
            fields = self._read_record(sql)
            if self._read_only and not self._format:
                raise Unavailable("the store is empty", code="empty-store")
            if not self._read_only and not self._is_up_to_date(fields):
                with self._locked({None}) as locked:
                    self._bring_up_to_date(locked, self._read_record(locked))  # another process may have come first
                    self._read_record(locked)
            self._prepare_reads()
            for kind in self._own_kinds():
                if warning := fields.warning(kind):
                    warnings.warn(warning, WiringWarning, stacklevel=4)
        except BaseException:
            self.close()
            raise

    def _read_record(self, sql: Sql) -> FieldRecord:
        self._format, text = read_meta(sql, self._dialect)
        self._declared = Declarations(self._kinds, text)
        for kind in (each for each in self._own_kinds() if self._format and kind_name(each) in self._declared.stale):
            held = f"SELECT 1 FROM admission_counts WHERE kind = ? AND namespace {'=' if kind.namespaced else '>'} ?"
            if sql.query(f"{held} AND objects > 0 LIMIT 1", (kind_name(kind), b"")):
                scopes = ("cluster-scoped", "namespaced")[:: 1 if kind.namespaced else -1]
                message = "the stored {} objects are {}, but the class is {}; make it a new kind, and copy them over"
                raise Internal(message.format(kind.kind, *scopes), code="changed-scope")
        return FieldRecord(sql if self._format > 1 else None)

    def _own_kinds(self) -> Sequence[type[Resource]]:
        return [kind for kind in self._kinds if kind_name(kind) in self._declared.wanted]

    def _is_up_to_date(self, fields: FieldRecord) -> bool:
        is_recorded = not self._declared.stale and all(map(fields.is_current, self._own_kinds()))
        return self._format == len(MIGRATIONS) and is_recorded

    def _bring_up_to_date(self, sql: SqlTransaction, fields: FieldRecord) -> None:
        """Other kinds keep their record: a process that does not know them never writes them."""
        for statement in upgrade(self._dialect, self._format):
            sql.query(statement)
        stale, declared = self._declared.stale, Declarations(self._kinds, self._declared.updated())
        sql.query("UPDATE admission_meta SET declarations = ?", (declared.text,))
        newest = first_version()
        for kind in self._own_kinds():
            if kind_name(kind) in stale or not fields.has(kind):
                for page in pages(RowReader(sql, declared, lambda: declared.text), kind):
                    rows = RowWriter(sql, declared, self._dialect)
                    for obj in (each for each, _ in page if isinstance(each, Resource)):
                        refresh(rows, obj, with_document=not fields.has(kind))
                        version = obj.metadata.resource_version or ""
                        newest = max(newest, int(version) if version.isdecimal() and len(version) < 18 else 0)
                    rows.finish()
            if not fields.is_current(kind):
                fields.update(sql, kind)
        if not sql.query("SELECT 1 FROM admission_log LIMIT 1"):
            sql.query("INSERT INTO admission_log (version, kind, type, document) VALUES (?, '', '', '')", (newest,))

    def _prepare_reads(self) -> None:
        rows = _CommittedRows(self._sql, self._declared, self._format, self._require_current)
        self.with_stubs, self.write_refusal, self.owned_kinds = rows, rows.write_refusal, rows.owned_kinds
        if self._format > 1 and not hasattr(self, "change_log"):
            self.change_log = self._new_log(self._sql, rows)

    def _new_log(self, sql: Sql, rows: RowReader) -> SqlLog:
        return SqlLog(sql, rows)

    def _require_current(self, sql: Sql) -> None:
        version, text = meta_row(sql)
        if version != self._format or self._declared.is_outdated_by(text):
            message = "the store has since been opened with other declarations or a newer format; restart with those"
            raise Unavailable(message, code="outdated-process")

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        with self._writing_rows(namespaces) as rows:
            yield SqlWrite(rows)

    @contextlib.contextmanager
    def _writing_rows(self, namespaces: Collection[str | None]) -> Iterator[RowWriter]:
        self._refuse_if_read_only()
        with self._locked(namespaces) as sql:
            self._require_current(sql)
            yield (rows := RowWriter(sql, self._declared, self._dialect))
            changed = rows.finish(self._prune_to)
        if changed:
            rows.publish_versions()
            self.change_log.announce(changed)

    def _prune_to(self, changes: int) -> int | None:
        is_due = changes > 1 or next(self._writes) % min(_PRUNE_EVERY, self._log_size // 10 + 1) == 0
        return self._log_size if is_due else None

    def unloaded_kinds(self) -> Sequence[str]:
        held = self._sql.query("SELECT DISTINCT CAST(kind AS TEXT) FROM admission_counts WHERE objects > 0")
        return sorted({kind for (kind,) in held} - {*map(kind_name, self._kinds)})

    def _migrate(self, drop_unknown: bool, dry_run: bool) -> Iterator[Migrated]:
        for kind in (each for each in self._kinds if kind_name(each) in self._declared.behind):
            raise outdated_kind(kind)
        whole = set(self._kinds)
        for kind in self._kinds:
            for page in pages(self.with_stubs, kind):
                results = [inspect(obj, text, drop_unknown) if isinstance(obj, Resource) else obj for obj, text in page]
                keys = [each[:3] for each in results if each.outcome == "rewritten"]
                if keys and not dry_run:
                    with self._writing_rows({key[1] for key in keys}) as rows:
                        rewrite(rows, keys, drop_unknown)
                whole -= {kind} if any(each.fault for each in results) else set()
                yield from results
        if drop_unknown and not dry_run:
            self._forget_unknown(whole)

    def _forget_unknown(self, kinds: Collection[type[Resource]]) -> None:
        with self._locked({None}) as sql:
            self._require_current(sql)
            fields = self._read_record(sql)
            for kind in kinds:
                fields.update(sql, kind, forget=True)
            sql.query("UPDATE admission_meta SET declarations = ?", (self._declared.updated(map(kind_name, kinds)),))
            self._read_record(sql)
        self._prepare_reads()


class _CommittedRows(RowReader):
    """Reads outside a transaction, where nothing else has checked that the indexes are still this process's."""

    def __init__(self, sql: Sql, declared: Declarations, version: int, require_current: Callable[[Sql], None]) -> None:
        super().__init__(sql, declared, lambda: meta_row(sql)[1], is_format_1=version == 1)
        self._require_current, self._unindexed = require_current, dict[type[Resource], ObjectIndex]()

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        # Only a read-only store has stale kinds, as in an audit of declarations that are not yet rolled out.
        if kind_name(kind) in self._declared.stale:
            return self._index(kind).referrers(kind, namespace, path, value)
        self._require_current(self._sql)
        return super().referrers(kind, namespace, path, value)

    def indexed_total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if kind_name(kind) in self._declared.stale:
            return self._index(kind).total(kind, namespace, path)
        self._require_current(self._sql)
        return super().indexed_total(kind, namespace, path)

    def _index(self, kind: type[Resource]) -> ObjectIndex:
        if kind not in self._unindexed:
            self._unindexed[kind] = ObjectIndex(self.list(kind, None))
        return self._unindexed[kind]
