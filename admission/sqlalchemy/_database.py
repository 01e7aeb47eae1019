"""The guard's own statements."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlalchemy.util import await_only

from admission._storage import Waiter
from admission._tables import Database, Query, Table, Values, cannot_check, in_parts, lost_lock, most_keys
from admission.sqlalchemy._models import Model

OWN = "admission_own_statement"


class _GreenletWaiter(Waiter):
    def _await(self, awaitable: Any) -> Any:
        return await_only(awaitable)


class Connected(Database):
    """Statements are built once for each shape, since building one costs more than running it."""

    def __init__(self, connection: sa.Connection, tables: Mapping[str, sa.Table]) -> None:
        self._connection, self._tables = connection, tables
        self.is_postgres = connection.dialect.name == "postgresql"
        self.options: Mapping[str, Any] = {}
        """Those of the application's statement that say which tables are meant."""
        if connection.dialect.is_async:
            self.waiter = _GreenletWaiter()

    def run(self, statement: Any, parameters: Any = None) -> sa.CursorResult[Any]:
        options = {**self.options, OWN: True, "stream_results": False, "yield_per": None}
        try:
            if isinstance(statement, str):
                return self._connection.exec_driver_sql(statement, None, options)
            return self._connection.execute(statement, parameters, execution_options=options)
        except sa.exc.StatementError as error:
            error.hide_parameters = True  # they may be a secret column's values
            if fault := lost_lock(error.orig or error):
                raise fault from error
            raise

    def begin(self, table: Table) -> None:
        pooled: Any = self._connection.connection
        if not self.is_postgres:
            home = cast(Model, table).source.tables[-1]
            self.run(_cached(table, "begin", lambda: sa.delete(home).where(sa.false())))
        if pooled.dbapi_connection.autocommit if self.is_postgres else not pooled.driver_connection.in_transaction:
            raise cannot_check("a write under AUTOCOMMIT", "make it in a transaction, so that it can be undone")

    def scalar(self, sql: str) -> object:
        return self.run(sql).scalar()

    def rows(self, query: Query, lock: str | None = None) -> Iterator[Sequence[Any]]:
        model = cast(Model, query.table)

        def build(rows: Any, tenant: Any) -> Any:
            return _locking(_whole_rows(model, rows, tenant), lock, model.source.tables)

        return self._select(query, ("rows", lock), build)

    def page(self, table: Table, after: Values | None, limit: int) -> Sequence[Sequence[Any]]:
        model = cast(Model, table)
        key = [model.source.columns[each] for each in model.key]
        statement = _whole_rows(model, *_with_tenant(model)).where(*_criteria(model)).order_by(*key).limit(limit)
        if after is not None:
            last = (sa.literal(value, column.type) for column, value in zip(key, after, strict=True))
            statement = statement.where(sa.tuple_(*key) > sa.tuple_(*last))
        return self.run(statement).all()

    def tally(self, query: Query, attribute: str | None) -> Iterator[Sequence[Any]]:
        def build(rows: Any, tenant: Any) -> Any:
            groups = tenant, cast(Model, query.table).source.columns[attribute] if attribute else None
            shown = (sa.null() if each is None else each.label(None) for each in groups)
            return (
                sa.select(*shown, sa.func.count())
                .select_from(rows)
                .group_by(*(each for each in groups if each is not None))
            )

        return self._select(query, ("tally", attribute), build)

    def tenants(self, table: Table, values: Sequence[Values]) -> Iterator[Sequence[Any]]:
        model = cast(Model, table)

        def build() -> Any:
            first = model.steps[0]
            rows, tenant = _joined(first.target.rows, model, model.steps[1:])
            return sa.select(*first.to, tenant.label(None)).select_from(rows).where(_among(first.to, len(values) == 1))

        return self._in_parts(_cached(model, ("tenants", len(values) == 1), build), values)

    def columns(
        self, table: str, wanted: Sequence[str], by: Sequence[str], values: Sequence[Values], lock: str | None
    ) -> Iterator[Sequence[Any]]:
        named = {each.name: each for each in self._tables[table].columns}
        statement = sa.select(*(named[each] for each in wanted)).where(
            _among([named[each] for each in by], len(values) == 1)
        )
        return self._in_parts(_locking(statement, lock, [self._tables[table]]), values)

    def update(self, table: Table, changes: Sequence[tuple[Values, Mapping[str, Any]]]) -> None:
        model, groups = cast(Model, table), defaultdict(list)
        for key, values in changes:
            for part in model.source.tables:
                if own := {
                    column.key: each
                    for name, each in values.items()
                    if (column := model.source.columns[name]).table is part
                }:
                    groups[part, frozenset(own)].append(
                        own | {f"admission_key_{n}": each for n, each in enumerate(key)}
                    )
        for (part, keys), parameters in groups.items():
            named = {each.name: each for each in part.columns}
            found = (
                named[each] == sa.bindparam(f"admission_key_{n}") for n, each in enumerate(model.key_in(part.fullname))
            )
            kept = {each: each for each in part.columns if each.onupdate is not None and each.key not in keys}
            self.run(sa.update(part).where(*found).values(kept), parameters)

    def _select(self, query: Query, shape: object, build: Callable[[Any, Any], Any]) -> Iterator[Sequence[Any]]:
        model, is_one = cast(Model, query.table), len(query.values) == 1
        tenants = [each for each in query.tenants or () if each is not None]
        has_null = query.tenants is not None and len(tenants) < len(query.tenants)
        count = None if query.tenants is None or len(tenants) > most_keys(1) else min(len(tenants), 2)

        def whole() -> Any:
            rows, tenant = _with_tenant(model)
            conditions = _criteria(model)
            if query.by:
                conditions.append(_among([model.source.columns[each] for each in query.by], is_one))
            if count is not None:
                listed = (
                    tenant == sa.bindparam("tenants")
                    if count == 1
                    else tenant.in_(sa.bindparam("tenants", expanding=True))
                )
                conditions.append(sa.or_(listed, tenant.is_(None)) if has_null else listed)
            return build(rows, tenant).where(*conditions)

        statement = _cached(model, (shape, query.by, is_one, count, has_null), whole)
        parameters = {} if count is None else {"tenants": tenants[0] if count == 1 else tenants}
        return (
            self._in_parts(statement, query.values, parameters)
            if query.by
            else iter(self.run(statement, parameters).all())
        )

    def _in_parts(
        self, statement: Any, values: Sequence[Values], others: Mapping[str, Any] = {}
    ) -> Iterator[Sequence[Any]]:
        if len(values) == 1:
            yield from self.run(statement, {**others, **{f"value_{n}": each for n, each in enumerate(values[0])}}).all()
            return
        for part in in_parts(values):
            listed = [each if len(each) > 1 else each[0] for each in part]
            yield from self.run(statement, {**others, "values": listed}).all()


def _cached(table: Table, shape: object, build: Callable[[], Any]) -> Any:
    if shape not in (statements := cast(Model, table).statements):
        statements[shape] = build()
    return statements[shape]


def _among(columns: Sequence[Any], is_one: bool) -> Any:
    if is_one:
        return sa.and_(*(each == sa.bindparam(f"value_{n}", type_=each.type) for n, each in enumerate(columns)))
    return (sa.tuple_(*columns) if len(columns) > 1 else columns[0]).in_(sa.bindparam("values", expanding=True))


def _locking(statement: Any, lock: str | None, tables: Sequence[sa.Table]) -> Any:
    return statement.with_for_update(of=tables, key_share=lock == "update") if lock else statement


def _criteria(model: Model) -> list[Any]:
    return [] if model.criterion is None else [model.criterion]


def _whole_rows(model: Model, rows: Any, tenant: Any) -> Any:
    return sa.select(*model.source.columns.values(), *([] if tenant is None else [tenant.label(None)])).select_from(
        rows
    )


def _with_tenant(model: Model) -> tuple[Any, Any]:
    return _joined(model.source.rows, model, model.steps)


def _joined(rows: Any, model: Model, steps: Sequence[Any]) -> tuple[Any, Any]:
    """`rows` with the tables of these steps, and the tenant's column among them. A path may pass a table twice."""
    last = rows
    for step in steps:
        target = cast(Any, aliased(step.target.rows, flat=True))
        pairs = zip(step.columns, step.to, strict=True)
        on = sa.and_(*(last.corresponding_column(each) == target.corresponding_column(to) for each, to in pairs))
        rows, last = rows.outerjoin(target, on), target
    return rows, None if model.tenant_column is None else last.corresponding_column(model.tenant_column)
