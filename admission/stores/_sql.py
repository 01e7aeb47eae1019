"""What a store on any SQL database does: opening, migrating, reindexing, and refusing to write when out of date."""

import contextlib
import json
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager

from admission._storage import ObjectIndex, SortKey, Transaction, sort_key
from admission.stores._base import BuiltinStore
from admission.stores._format import (
    MIGRATIONS,
    Dialect,
    declarations,
    foreign_references,
    meta_row,
    outdates,
    read_meta,
    upgrade,
)
from admission.stores._rows import RowReader, RowWriter, Sql, SqlTransaction, kind_name
from api_types import Resource
from api_types._internal import R
from fault import Internal, Unavailable

_REINDEX_BATCH = 1000


class SqlStore(BuiltinStore):
    _dialect: Dialect

    @abstractmethod
    def _locked(self, namespaces: Collection[str | None]) -> AbstractContextManager[SqlTransaction]:
        """A transaction that holds the locks. The driver's errors leave it as faults."""

    def _open(self, sql: Sql) -> None:
        """`sql` runs each statement on its own."""
        self._sql, self._own = sql, declarations(self._kinds)
        self._unindexed: dict[type[Resource], ObjectIndex] = {}
        try:
            version, self._recorded = read_meta(sql, self._dialect)
            if self._read_only and version < len(MIGRATIONS):
                if not version:
                    raise Unavailable("the store is empty", code="empty-store")
                message = f"the store has format {version}; open it for writing once, to migrate it"
                raise Internal(message, code="older-format")
            if not self._read_only and (version < len(MIGRATIONS) or self._outdated_kinds()):
                self._bring_up_to_date()
            self._outdated = self._outdated_kinds()
            self._foreign = foreign_references(json.loads(self._recorded), self._own)
            self._rows = RowReader(sql, self._kinds, self._foreign)
        except BaseException:
            self.close()
            raise

    def _outdated_kinds(self) -> Sequence[type[Resource]]:
        recorded = json.loads(self._recorded)
        return [kind for kind in self._kinds if recorded.get(kind_name(kind)) != self._own[kind_name(kind)]]

    def _bring_up_to_date(self) -> None:
        with self._locked({None}) as sql:
            version, self._recorded = read_meta(sql, self._dialect)  # another process may have come first
            for statement in upgrade(self._dialect, version):
                sql.query(statement)
            rows = RowWriter(sql, self._kinds)
            for kind in self._outdated_kinds():
                after = None
                while objects := rows.page(kind, None, after, _REINDEX_BATCH):
                    rows.reindex(objects)
                    after = sort_key(objects[-1])
            # Other kinds keep their record: a process that does not know them never writes them.
            self._recorded = json.dumps(json.loads(self._recorded) | self._own, sort_keys=True)
            sql.query("UPDATE admission_meta SET declarations = ?", (self._recorded,))

    def _require_current(self, sql: Sql) -> None:
        version, declared = meta_row(sql)
        if version != len(MIGRATIONS) or (
            declared != self._recorded and outdates(json.loads(declared), json.loads(self._recorded), self._own)
        ):
            message = "the store has since been opened with other declarations or a newer format; restart with those"
            raise Unavailable(message, code="outdated-process")

    @contextlib.contextmanager
    def transaction(self, namespaces: Collection[str | None]) -> Iterator[Transaction]:
        self._refuse_if_read_only()
        with self._locked(namespaces) as sql:
            self._require_current(sql)
            yield (rows := RowWriter(sql, self._kinds, self._foreign))
            rows.flush()

    def unloaded_kinds(self) -> Sequence[str]:
        held = self._sql.query("SELECT DISTINCT CAST(kind AS TEXT) FROM admission_counts WHERE objects > 0")
        return sorted(kind for (kind,) in held if kind not in self._own)

    def unloaded_referrer(self, obj: Resource) -> str | None:
        return self._rows.unloaded_referrer(obj)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        return self._rows.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return self._rows.list(kind, namespace)

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._rows.count(kind, namespace)

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        return self._rows.page(kind, namespace, after, limit)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterable[R]:
        # Only a read-only store has outdated kinds, as in an audit of declarations that are not yet rolled out.
        if kind_name(kind) in map(kind_name, self._outdated):
            if kind not in self._unindexed:
                self._unindexed[kind] = ObjectIndex(self.list(kind, None))
            return self._unindexed[kind].referrers(kind, namespace, path, value)
        self._require_current(self._sql)
        return self._rows.referrers(kind, namespace, path, value)
