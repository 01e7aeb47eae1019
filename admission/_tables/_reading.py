"""The tables as a store that rules can read."""

import datetime
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from admission._storage import Lookup, Overlay, Reads
from admission._tables._kinds import Row, row_of
from admission._tables._schema import Database, Query, Values
from admission._tables._values import MISSING, NO_TENANT, key_from, namespace_of, text_of, value_from
from api_types._internal import amount_of, key_of, kind_info
from fault import Internal

Kind = type[Row[Any]]

_INEXACT_IN_SQLITE = Decimal, datetime.datetime, datetime.time
"""It holds these as floats and texts, which may differ where the ORM reads the same value."""


def as_rows(kind: Kind, found: Iterable[Sequence[Any]]) -> list[Row[Any]]:
    names = [*kind.table.types]
    return [row_of(kind, dict(zip(names, each, strict=False)), each[-1]) for each in found]


def by_key(
    database: Database, kind: Kind, keys: Sequence[Values], lock: Literal["update"] | None = None
) -> dict[str, Row[Any]]:
    found = database.rows(Query(kind.table, kind.table.key, keys), lock) if keys else ()
    return {row.metadata.name: row for row in as_rows(kind, found)}


class TableReader:
    """What the tables hold now. The reads of one method, kind and column take one statement together."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _one(self, method: Any, kind: Kind, namespace: str | None, *arguments: str) -> Any:
        return self.look_up([lookup := Lookup(method, kind, namespace, arguments)])[lookup]

    get = functools.partialmethod(_one, "get")
    list = functools.partialmethod(_one, "list")
    count = functools.partialmethod(_one, "count")
    referrers = functools.partialmethod(_one, "referrers")
    count_referrers = functools.partialmethod(_one, "count_referrers")
    indexed_total = functools.partialmethod(_one, "indexed_total")

    def look_up(self, lookups: Iterable[Lookup]) -> Mapping[Lookup, Any]:
        groups, answers = defaultdict(list), dict[Lookup, Any]()
        for each in lookups:
            path = each.arguments[0] if each.arguments and each.method != "get" else None
            groups[each.method, each.kind, path, each.namespace is None].append(each)
        for (method, kind, path, _), asked in groups.items():
            if not issubclass(kind, Row):
                raise Internal(f"{kind.kind} is not the kind of a table", code="unknown-kind")
            attribute = path and path.removeprefix("spec.")
            answers |= self._get(kind, asked) if method == "get" else self._search(method, kind, attribute, asked)
        return answers

    def _get(self, kind: Kind, asked: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        types = [kind.table.types[each] for each in kind.table.key]
        keys = [key for each in asked if (key := key_from(each.arguments[0], types))]
        found = {key_of(row)[1:]: row for row in by_key(self._database, kind, keys).values()}
        return {each: found.get((each.namespace, each.arguments[0])) for each in asked}

    def _search(self, method: str, kind: Kind, attribute: Any, asked: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        is_wide, is_by_value = asked[0].namespace is None, method.endswith("referrers")
        is_exact = self._database.is_postgres or kind.table.types.get(attribute) not in _INEXACT_IN_SQLITE
        query = _query(kind, attribute if is_by_value and is_exact else None, asked)
        is_empty = (query.by and not query.values) or query.tenants == []

        def place(namespace: str | None, value: Any) -> tuple[object, ...]:
            return None if is_wide else namespace, *([text_of(value)] if is_by_value else ())

        found: Any
        if method in ("list", "referrers"):
            found = defaultdict(list)
            for row in () if is_empty else as_rows(kind, self._database.rows(query)):
                found[place(row.metadata.namespace, vars(row.spec).get(attribute))].append(row)
        else:
            found = Counter()
            for tenant, value, count in () if is_empty else self._database.tally(query, attribute):
                weight = (amount_of(value) or Fraction()) if method == "indexed_total" else 1
                found[place(namespace_of(tenant), value)] += count * weight
        return {each: found[each.namespace, *each.arguments[1:]] for each in asked}


def _query(kind: Kind, attribute: str | None, asked: Sequence[Lookup]) -> Query:
    table, tenants = kind.table, None
    if asked[0].namespace is not None:
        namespaces: set[Any] = {each.namespace for each in asked}
        tenants = _values(namespaces - {NO_TENANT}, table.tenant_type)
        if NO_TENANT in namespaces:
            tenants += [None, str(NO_TENANT)] if table.tenant_type is str else [None]
    if attribute is None:
        return Query(table, tenants=tenants)
    values = _values({each.arguments[1] for each in asked}, table.types[attribute])
    return Query(table, (attribute,), [(each,) for each in values], tenants)


def _values(texts: Iterable[str], cls: type | None) -> list[Any]:
    return [value for text in texts if (value := value_from(text, cls)) is not MISSING]


class Before(Overlay):
    """The tables as they were before some changes that they already hold."""

    def __init__(
        self,
        database: Database,
        changes: Iterable[tuple[Row[Any] | None, Row[Any] | None]],
        lock_values: Callable[[Collection[str]], None] = lambda values: None,
    ) -> None:
        reader: Any = TableReader(database)
        reader.lock_values = lock_values
        super().__init__(reads := Reads(reader))
        self._reads, self.lock_values = reads, reads.lock_values
        for old, new in changes:
            self.change(key_of(new if old is None else old), new, old)  # type: ignore[arg-type]

    def look_up(self, lookups: Sequence[Lookup]) -> Mapping[Lookup, Any]:
        self._reads.read_ahead(each for each in lookups if each.method != "get" or not self._has_changed(each))
        return {}

    def _has_changed(self, lookup: Lookup) -> bool:
        return (kind_info(lookup.kind).name, lookup.namespace, *lookup.arguments) in self.changed
