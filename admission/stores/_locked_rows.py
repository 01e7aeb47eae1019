"""Reads inside a transaction. They are made in sets, and a row is decoded once however many ask for it."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from admission._storage import Lookup, SortKey
from admission.stores._declarations import Declarations
from admission.stores._rows import Row, RowKey, RowReader, Sql, digest, kind_name, position_of
from admission.stores._searches import START, Search, Searches
from api_types._internal import R

_BESIDE_THE_DOCUMENT = "namespace, name, terms, amounts, "


class LockedRows(RowReader):
    """A search reads only keys, and then the rows by key, so a row with many terms is not sent once for each."""

    is_remote: bool

    def __init__(self, sql: Sql, declared: Declarations) -> None:
        super().__init__(sql, declared)
        self._rows: dict[RowKey, Row | None] = {}
        """Those that were read, as they stand in the database. A write of one need not read it again."""
        self._decoded: dict[tuple[Any, ...], Any] = {}
        self._holder_columns = "namespace, name"

    def decode(self, kind: type[R], rows: Sequence[Sequence[Any]]) -> Sequence[R]:
        if new := [row for row in rows if (kind, *row) not in self._decoded]:
            self._decoded.update(zip(((kind, *row) for row in new), super().decode(kind, new), strict=True))
        return [self._decoded[kind, *row] for row in rows]

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        query = self._page_query(_BESIDE_THE_DOCUMENT, kind := self._class(kind), namespace, position_of(after), limit)
        return self._keep(kind, self._query(*query))

    def look_up(self, lookups: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        """It leaves out a kind that it has no index of. Lists and referrers are read on as they are iterated."""
        known = {kind for kind in self._declared.kinds if self._is_indexed(kind)}
        lookups = [each for each in lookups if each.kind in known]
        searched = {
            each: Search(kind_name(each.kind), each.namespace, digest(*each.arguments))
            for each in lookups
            if each.method == "referrers"
        }
        searches = Searches(searched.values(), self._holders_query, self._query_all)
        single = [each for each in lookups if each.method not in ("referrers", "list")]
        found = zip(single, searches.advance([*map(self._lookup_query, single)]), strict=True)
        read = set[RowKey]()
        return (
            {each: self._answer(each, rows) for each, rows in found}
            | {each: self._holders(each.kind, searches, search, read) for each, search in searched.items()}
            | self._lists([each for each in lookups if each.method == "list"])
        )

    def _lists(self, lookups: Sequence[Lookup]) -> dict[Lookup, Iterable[Any]]:
        """All are read when the first is needed."""
        queries = [self._page_query(_BESIDE_THE_DOCUMENT, *each[1:3], START, 1 << 62) for each in lookups]
        answers: Callable[[], Sequence[Sequence[Any]]] = functools.cache(lambda: self._query_all(queries))

        def objects(place: int) -> Iterator[Any]:
            yield from self._keep(lookups[place].kind, answers()[place])

        return {each: objects(place) for place, each in enumerate(lookups)}

    def _keep(self, kind: type[R], rows: Sequence[Any]) -> Sequence[R]:
        of_kind = kind_name(kind)
        for namespace, name, terms, amounts, document, version in rows:
            self._rows[of_kind, namespace, name] = Row(document, version, terms, amounts)
        return self.decode(kind, [row[-2:] for row in rows])

    def _holders(
        self, kind: type[R], searches: Searches, search: Search, read: set[RowKey] | None = None
    ) -> Iterator[R]:
        """`read` has the rows that were read for any of `searches`. What was read before may lie outside the lock."""
        read = set() if read is None else read
        for namespace, name in searches.rows(search):
            if (key := (search.kind, namespace, name)) not in read and self.is_remote:
                unread = {(each.kind, row[0], row[1]) for each, rows in searches.found.items() for row in rows} - read
                self._query_all([(self._row_statement, each) for each in unread])
                read |= unread
            # Outside the lock, the row may also have changed since it was found.
            if (row := self.row(key)) and (search.namespace is not None or search.term in row.terms):
                yield from self.decode(kind, [row[:2]])
