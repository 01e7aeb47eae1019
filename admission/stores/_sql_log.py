"""Reading the change log of a SQL store."""

from collections.abc import Collection, Sequence
from typing import Any

from admission._storage import READ_BYTES, Event, Place, Wakers, out_of_reach
from admission.stores._rows import RowReader, Sql, kind_name
from api_types import Resource
from api_types._internal import bare_stub, key_of, provenance, readable
from fault import Gone

_LAST = "(SELECT MAX(version) FROM admission_log)"


class SqlLog(Wakers):
    """Its first row is never read. It marks the version up to which the log has been pruned."""

    def __init__(self, sql: Sql, rows: RowReader, is_format_2: bool) -> None:
        super().__init__()
        self._object = (
            "document, previous, NULL"
            if is_format_2
            else "COALESCE(whole, document), previous, holder IS NOT NULL AND whole IS NULL"
        )
        self._bytes = "0" if is_format_2 else "bytes_so_far"
        self._sql, self._rows = sql, rows

    def version(self) -> int:
        return int(self._sql.query(f"SELECT {_LAST}")[0][0] or 0)

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int) -> tuple[Sequence[Event[Any]], int]:
        by_name = {kind_name(kind): kind for kind in kinds}
        later = "FROM admission_log WHERE version > ?"
        room = f"(SELECT {self._bytes} {later} ORDER BY version LIMIT 1) + {READ_BYTES}"
        too_far = f"SELECT version {later} AND {self._bytes} > {room} ORDER BY version LIMIT 1"
        end = f"COALESCE((SELECT MAX(version) FROM admission_log WHERE version < ({too_far})), {_LAST})"
        known = "(SELECT version FROM admission_log WHERE version = ?)"  # not if it is pruned, or was lost in a restore
        wanted = f"version <= {end} AND kind IN ({', '.join(['?'] * len(by_name))}) ORDER BY version LIMIT ?"
        # One statement, so that the bounds and the changes are those of one moment.
        rows = self._sql.query(
            f"SELECT bounds.*, changes.* FROM (SELECT {known} AS known, {end} AS reached) AS bounds LEFT JOIN"
            f" (SELECT version, kind, type, {self._object} {later} AND {wanted}) AS changes ON 1 = 1"
            " ORDER BY changes.version",
            (*[after] * 6, *by_name, limit),
        )
        start, reached = rows[0][:2]
        if start is None:
            raise out_of_reach(after)
        events = [self._event(by_name[row[3]], row[2], *row[4:]) for row in rows if row[2] is not None]
        return events, rows[-1][2] if len(events) == limit else reached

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
        if provenance(obj).unreadable and change != "DELETED" and not is_scrubbed:
            if (now := self._rows.get(*key_of(obj))) is not None:
                readable(now)  # a new list would fail too, so say why
            raise Gone(
                f"the change {version} is in a form that no longer fits {kind.kind}; list again, and watch from there"
            )
        return Event(change, *shown)


def as_notice(place: Place) -> str:
    """Text that a database can pass on. A namespace that it garbles is left to polling."""
    return f"{place[0]} {ascii(place[1] or '')[1:-1][:253]}"


def from_notice(notice: str) -> Place:
    kind, _, namespace = notice.partition(" ")
    return kind, namespace or None
