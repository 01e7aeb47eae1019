"""Reading the change log of a SQL store."""

from collections.abc import Collection, Sequence
from typing import Any

from admission._storage import Event, Wakers, bounded, too_old
from admission.stores._rows import RowReader, Sql, kind_name
from api_types import Resource
from api_types._internal import bare_stub, provenance, readable

_BOUNDS = (
    "SELECT (SELECT MIN(version) FROM admission_log) AS oldest, (SELECT MAX(version) FROM admission_log) AS newest"
)


class SqlLog(Wakers):
    """Its first row is never read. It marks the version up to which the log has been pruned."""

    def __init__(self, sql: Sql, rows: RowReader, is_format_2: bool) -> None:
        super().__init__()
        self._object = (
            "document, previous, NULL"
            if is_format_2
            else "COALESCE(whole, document), previous, holder IS NOT NULL AND whole IS NULL"
        )
        self._sql, self._rows = sql, rows

    def version(self) -> int:
        return int(self._sql.query(_BOUNDS)[0][1] or 0)

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int) -> tuple[Sequence[Event[Any]], int]:
        by_name = {kind_name(kind): kind for kind in kinds}
        wanted = f"version > ? AND kind IN ({', '.join(['?'] * len(by_name))}) ORDER BY version LIMIT ?"
        # One statement, so that the bounds and the changes are those of one moment.
        rows = self._sql.query(
            f"SELECT bounds.*, changes.* FROM ({_BOUNDS}) AS bounds LEFT JOIN"
            f" (SELECT version, kind, type, {self._object} FROM admission_log WHERE {wanted}) AS changes ON 1 = 1"
            " ORDER BY changes.version",
            (after, *by_name, limit),
        )
        first, last = rows[0][:2]
        if first is None or after < first:
            raise too_old(after)
        events = (self._event(by_name[row[3]], row[2], *row[4:]) for row in rows if row[2] is not None)
        return bounded(events, limit, max(after, last))

    def _event(
        self,
        kind: type[Resource],
        version: int,
        change: Any,
        document: str,
        previous: str | None,
        is_scrubbed: bool | None,
    ) -> Event[Any]:
        obj, *old = self._rows.decode(kind, [(text, version) for text in (document, previous) if text])
        shown = [bare_stub(each) if provenance(each).unreadable else each for each in (obj, *old)]
        return Event(change, shown[0] if change == "DELETED" or is_scrubbed else readable(obj), *shown[1:])
