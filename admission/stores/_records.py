"""What a SQL store has recorded, and what it takes to bring that in line with the classes of this process."""

import json
from collections.abc import Collection

from admission._storage import StoredKinds, first_version
from admission.stores._declarations import Declarations
from admission.stores._fields import FieldRecord
from admission.stores._format import MIGRATIONS, Dialect, read_meta, upgrade
from admission.stores._log_secrets import scrub_page
from admission.stores._rewriting import pages, refresh
from admission.stores._row_writer import RowWriter
from admission.stores._rows import RowReader, Sql, SqlTransaction, kind_name
from api_types import Resource
from api_types._internal import Key, at, find, key_of, kind_info, parse, provenance
from fault import Internal
from fault._wording import some


class NeedsMigration(Internal, TypeError):
    """Like other mistakes in a class, it is a TypeError, and no retry helps."""

    code = "needs-migration"


class Records:
    """The store's format, declarations and fields, as they were when it was made."""

    def __init__(self, sql: Sql, dialect: Dialect, kinds: StoredKinds) -> None:
        self._sql, self._dialect = sql, dialect
        self.format, text = read_meta(sql, dialect)
        self.declared, self._fields = Declarations(kinds, text), FieldRecord(sql if self.format > 1 else None)
        self._own = [kind for kind in kinds if kind_name(kind) in self.declared.wanted]
        self._stale = [kind for kind in self._own if kind_name(kind) in self.declared.stale]
        for kind in self._stale if self.format else ():
            self._require_same_scope(kind)
        for kind in self._own:
            self._fields.require_right_renames(kind)

    @property
    def are_current(self) -> bool:
        return self.format == len(MIGRATIONS) and not self._stale and all(map(self._fields.is_current, self._own))

    def refusal(self) -> NeedsMigration | None:
        """Why only `migrate` may update them."""
        reasons = [*filter(None, map(self._why_refused, self._own))]
        return NeedsMigration(". Also, ".join(reasons)) if reasons else None

    def update(self, sql: SqlTransaction) -> set[Key]:
        """Call it under the lock. It returns the objects whose generated defaults it has stored.

        Other kinds keep their record: a process that does not know them never writes them.
        """
        for statement in upgrade(self._dialect, self.format):
            sql.query(statement)
        declared = Declarations(self.declared.kinds, self.declared.updated())
        sql.query("UPDATE admission_meta SET declarations = ?", (declared.text,))
        newest, filled, reader = first_version(), set[Key](), RowReader(sql, declared)
        for kind in self._own:
            is_format_1, generated = not self._fields.has(kind), self._newly_generated(kind)
            if kind in self._stale or is_format_1:
                for page in pages(reader, kind):
                    rows = RowWriter(sql, declared, self._dialect)
                    for obj, text in ((obj, text) for obj, text in page if isinstance(obj, Resource)):
                        filled.update([key_of(obj)] if _unstored(obj, text, generated) else ())
                        refresh(rows, obj, with_document=is_format_1 or key_of(obj) in filled)
                        version = obj.metadata.resource_version or ""
                        newest = max(newest, int(version) if version.isdecimal() and len(version) < 18 else 0)
                    rows.finish()
                after: int | None = 0
                while after is not None:
                    after = scrub_page(sql, reader, kind, after)
            if not self._fields.is_current(kind):
                self._fields.update(sql, kind)
        if not sql.query("SELECT 1 FROM admission_log LIMIT 1"):
            sql.query("INSERT INTO admission_log (version, kind, type, document) VALUES (?, '', '', '')", (newest,))
        return filled

    def forget_unknown(self, kinds: Collection[type[Resource]]) -> None:
        """Call it under the lock, once no object of `kinds` holds a field that its class lacks."""
        for kind in kinds:
            self._fields.update(self._sql, kind, forget=True)
        self._sql.query("UPDATE admission_meta SET declarations = ?", (self.declared.updated(map(kind_name, kinds)),))

    def _why_refused(self, kind: type[Resource]) -> str | None:
        return self._fields.why_refused(kind) or self.declared.why_refused(kind) or self._unstored_defaults(kind)

    def _unstored_defaults(self, kind: type[Resource]) -> str | None:
        """Each read would make up another value. The rows of format 1 are all rewritten anyway."""
        if self._fields.has(kind) and (generated := self._newly_generated(kind)):
            for page in pages(RowReader(self._sql, self.declared), kind):
                for obj, text in page:
                    if isinstance(obj, Resource) and (paths := _unstored(obj, text, generated)):
                        return (
                            f"stored {kind.kind} objects are older than {some(paths, 10)}, whose default differs each "
                            "time; run admission migrate, which stores a value in each"
                        )
        return None

    def _newly_generated(self, kind: type[Resource]) -> list[str]:
        recorded = self.declared.recorded.get(kind_name(kind), {}).get("generated", ())
        return [path for path in kind_info(kind).generated_paths if path not in recorded]

    def _require_same_scope(self, kind: type[Resource]) -> None:
        held = f"SELECT 1 FROM admission_counts WHERE kind = ? AND namespace {'=' if kind.namespaced else '>'} ?"
        if self._sql.query(f"{held} AND objects > 0 LIMIT 1", (kind_name(kind), b"")):
            scopes = ("cluster-scoped", "namespaced")[:: 1 if kind.namespaced else -1]
            message = "the stored {} objects are {}, but the class is {}; make it a new kind, and copy them over"
            raise Internal(message.format(kind.kind, *scopes), code="changed-scope")


def _unstored(obj: Resource, text: str, paths: Collection[str]) -> list[str]:
    """Those of `paths` at which the object has a value, and its stored text has none."""
    if not paths or provenance(obj).unreadable:
        return []
    if version := kind_info(type(obj)).version_of(stored := json.loads(text)):
        stored = version.up(stored, stored=True)
    return [path for path in paths if any(at(stored, place) is None for place, _ in find(obj, parse(path)))]
