"""The guard's own statements. They are SQL, because a QuerySet has managers and would lose rows in inner joins."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from admission._tables import Database, Query, Table, Values, in_parts, most_keys, refusal
from admission.django._internals import assigning, converted, selecting
from admission.django._models import Model, parent_links, table_of
from fault import Invalid

_LOCKS = {"update": " FOR NO KEY UPDATE", "delete": " FOR UPDATE"}


class Column(NamedTuple):
    alias: str
    field: Any

    def __str__(self) -> str:
        return f"{self.alias}.{_quoted(self.field.column)}"


class Source(NamedTuple):
    """The tables of a model, joined with those on the way to its tenant."""

    sql: str
    columns: Mapping[str, Column]
    tenant: Sequence[Column]
    """One, or none."""
    own: str
    """The aliases of the model's own tables."""
    dangles: str
    """The condition that a foreign key on the way leads to no row."""


def _quoted(name: str) -> str:
    return (name if name.startswith('"') else f'"{name}"').replace("%", "%%")


@functools.lru_cache(1024)
def _source(table: Model, start: int = 0) -> Source:
    """With `start`, it begins at the target of that many foreign keys of the path."""
    names, joins = (f"t{n}" for n in itertools.count()), list[str]()

    def join(model: Any, how: str, via: Column | None) -> dict[str, str]:
        aliases = {(name := model._meta.db_table): next(names)}
        on = f" ON {via} = {Column(aliases[name], via.field.target_field)}" if via else ""
        joins.append(f"{how if via else ''} {_quoted(name)} {aliases[name]}{on}")
        for link in parent_links(model):
            if (parent := table_of(link.target_field)) not in aliases:
                aliases[parent] = next(names)
                on = f"{Column(aliases[table_of(link)], link)} = {Column(aliases[parent], link.target_field)}"
                joins.append(f"{how} {_quoted(parent)} {aliases[parent]} ON {on}")
        return aliases

    model = table.path[start - 1].target_field.model if start else table.model
    own = aliases = join(model, " JOIN", None)
    tenant, gaps = list[Column](), []
    for field in table.path[start:]:
        if tenant:
            to = (via := tenant[0]).field.target_field
            aliases = join(via.field.related_model, " LEFT JOIN", via)
            gaps.append(f"{via} IS NOT NULL AND {Column(aliases[table_of(to)], to)} IS NULL")
        tenant = [Column(aliases[table_of(field)], field)]
    columns = {each.attname: Column(own[table_of(each)], each) for each in model._meta.concrete_fields}
    return Source("".join(joins), columns, tenant, ", ".join(own.values()), " OR ".join(gaps))


class Connected(Database):
    def __init__(self, connection: Any, models: Mapping[str, Any]) -> None:
        self._connection, self._models = connection, models
        self.is_postgres = connection.vendor == "postgresql"
        self._tenantless = defaultdict[Model, set[Values]](set)

    def begin(self, table: Table) -> None:
        if not self.is_postgres:
            self.scalar(f"DELETE FROM {self._connection.ops.quote_name(table.home)} WHERE 0")

    def scalar(self, sql: str) -> object:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchone()[0] if cursor.description else None

    def rows(self, query: Query, lock: str | None = None) -> Sequence[Sequence[Any]]:
        source = _source(table := cast(Model, query.table))
        end = f"{_LOCKS[lock]} OF {source.own}" if lock and self.is_postgres else ""
        rows = [*self._matching(query, [*source.columns.values(), *source.tenant], end)]
        if source.dangles and query.by == table.key:
            places = [[*table.types].index(each) for each in table.key]
            self._tenantless[table].update(tuple(row[n] for n in places) for row in rows if row[-1] is None)
        return rows

    def require_tenants(self) -> None:
        """Django checks foreign keys at the commit. So a row could be checked without a tenant, and then get one."""
        for table, keys in self._tenantless.items():
            source = _source(table)
            key = [source.columns[each] for each in table.key]
            if keys and any(self._among(key, source.sql, key, [*keys], [f"({source.dangles})"])):
                first = table.path[0]
                message = f"there is no such {first.related_model.__name__}; create it, or name one that exists"
                raise refusal([Invalid(message, code="reference-not-found", field=f"spec.{first.attname}")])

    def page(self, table: Table, after: Values | None, limit: int) -> Sequence[Sequence[Any]]:
        source = _source(cast(Model, table))
        key = [source.columns[each] for each in table.key]
        where = [f"({_listed(key)}) > ({_slots(len(key))})"] if after else []
        parameters, end = self._prepared(key, [after] if after else []), f" ORDER BY {_listed(key)} LIMIT {limit}"
        return self._select([*source.columns.values(), *source.tenant], source.sql, where, parameters, end)

    def tally(self, query: Query, attribute: str | None) -> Iterator[Sequence[Any]]:
        source = _source(cast(Model, query.table))
        groups = [*source.tenant, *([source.columns[attribute]] if attribute else [])]
        shown = [next(iter(source.tenant), "NULL"), source.columns.get(attribute or "", "NULL"), "COUNT(*)"]
        return self._matching(query, shown, f" GROUP BY {_listed(groups)}" if groups else "")

    def tenants(self, table: Table, values: Sequence[Values]) -> Iterator[Sequence[Any]]:
        path = cast(Model, table).path
        source = _source(cast(Model, table), 1)
        to = [source.columns[path[0].target_field.attname]]
        return self._among([*to, *source.tenant], source.sql, to, values)

    def columns(
        self, table: str, wanted: Sequence[str], by: Sequence[str], values: Sequence[Values], lock: str | None
    ) -> Iterator[Sequence[Any]]:
        named = {each.column: Column("t", each) for each in self._models[table]._meta.local_concrete_fields}
        end = _LOCKS[lock] if lock and self.is_postgres else ""
        shown, key = [named[each] for each in wanted], [named[each] for each in by]
        return self._among(shown, f"{_quoted(table)} t", key, values, end=end)

    def update(self, table: Table, changes: Sequence[tuple[Values, Mapping[str, Any]]]) -> None:
        fields, groups = cast(Model, table).fields, defaultdict(list)
        source = _source(cast(Model, table))
        own = [source.columns[each] for each in table.key]
        for key, values in changes:
            for name, value in values.items():
                slot, parameters = assigning(self._connection, fields[name], value)
                groups[name, slot].append([*parameters, *self._prepared(own, [key])])
        for (name, slot), rows in groups.items():
            field = fields[name]
            part = [Column(source.columns[name].alias, each) for each in field.model._meta.pk_fields]
            found = f"SELECT {_listed(part)} FROM {source.sql} WHERE ({_listed(own)}) = ({_slots(len(own))})"
            where = f"({', '.join(_quoted(each.field.column) for each in part)}) = ({found})"
            with self._connection.cursor() as cursor:
                cursor.executemany(
                    f"UPDATE {_quoted(table_of(field))} SET {_quoted(field.column)} = {slot} WHERE {where}", rows
                )

    def _matching(self, query: Query, shown: Sequence[Any], end: str) -> Iterator[Sequence[Any]]:
        source, where, parameters = _source(cast(Model, query.table)), [], []
        if query.tenants is not None and len(query.tenants) <= most_keys(1):
            parameters = self._prepared(source.tenant, [(each,) for each in query.tenants if each is not None])
            either = [f"{source.tenant[0]} IN ({_slots(len(parameters))})"] if parameters else []
            either += [f"{source.tenant[0]} IS NULL"] if len(parameters) < len(query.tenants) else []
            where.append(f"({' OR '.join(either)})")
        if not query.by:
            return iter(self._select(shown, source.sql, where, parameters, end))
        by = [source.columns[each] for each in query.by]
        return self._among(shown, source.sql, by, query.values, where, parameters, end)

    def _among(
        self,
        shown: Sequence[Any],
        tables: str,
        by: Sequence[Column],
        values: Sequence[Values],
        where: Sequence[str] = (),
        parameters: Sequence[Any] = (),
        end: str = "",
    ) -> Iterator[Sequence[Any]]:
        slot = "%s" if len(by) == 1 else f"({_slots(len(by))})"
        for part in in_parts(values):
            among = f"({_listed(by)}) IN ({', '.join([slot] * len(part))})"
            yield from self._select(shown, tables, [*where, among], [*parameters, *self._prepared(by, part)], end)

    def _prepared(self, columns: Sequence[Column], rows: Sequence[Values]) -> list[Any]:
        fields, connection = [each.field for each in columns], self._connection
        return [
            field.get_db_prep_value(each, connection) for row in rows for field, each in zip(fields, row, strict=True)
        ]

    def _select(
        self, shown: Sequence[Any], tables: str, where: Sequence[str], parameters: Sequence[Any], end: str
    ) -> list[list[Any]]:
        conditions = f" WHERE {' AND '.join(where)}" if where else ""
        database = self._connection.alias, self._connection.vendor
        read = [(each, ()) if isinstance(each, str) else selecting(*database, each.field, each.alias) for each in shown]
        with self._connection.cursor() as cursor:
            sql = f"SELECT {_listed([text for text, _ in read])} FROM {tables}{conditions}{end}"
            cursor.execute(sql, [*(each for _, own in read for each in own), *parameters])
            return converted(self._connection, [getattr(each, "field", None) for each in shown], cursor.fetchall())


def _listed(columns: Sequence[Any]) -> str:
    return ", ".join(map(str, columns))


def _slots(count: int) -> str:
    return ", ".join(["%s"] * count)
