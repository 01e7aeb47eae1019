"""Telling a batch of one INSERT, UPDATE or DELETE. This and `_hooks` are what knows Django's private API."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import sql
from django.db.models.constants import OnConflict
from django.db.models.expressions import RawSQL

from admission._tables import Values, cannot_check
from admission.django._database import converted
from admission.django._guard import GUARDS, Guarded
from admission.django._models import lineage

_MOST_PARAMETERS = 10_000


def active(alias: str | None) -> Guarded | None:
    guard = GUARDS.get(alias or "")
    return guard if guard is not None and guard.is_on else None


def insert(execute: Callable[..., Any], compiler: Any, returning_fields: Any = None) -> Any:
    query, guard = compiler.query, active(compiler.connection.alias)
    if guard is None:
        return execute(compiler, returning_fields)
    table = (meta := query.get_meta()).db_table
    if query.on_conflict is OnConflict.UPDATE and guard.watches(table, [each.column for each in query.update_fields]):
        raise cannot_check(f"an upsert into {meta.object_name}", "use update_or_create, or bulk_create and bulk_update")
    created = guard.created_by(table)
    # The mutators of a child may fill a column of its parent, whose row is inserted first.
    below = [each for each in lineage(type(query.objs[0])) if meta.concrete_model in lineage(each)[1:]]
    heirs = [kind for kind in guard.kinds if kind.table.model in below]
    if not (kinds := [*created, *(() if query.raw else heirs)]):
        return execute(compiler, returning_fields)
    with guard._call() as call:
        call.note(query.objs)
        for kind in kinds:
            call.mutate(kind, query.objs)
        if not created:
            return execute(compiler, returning_fields)
        named, asked = {each.column: each for each in meta.local_concrete_fields}, [*(returning_fields or ())]
        if not all(column in named for kind in created for column in kind.table.key_in(table)):
            raise cannot_check(f"an insert of {meta.object_name}", f"use {created[0].kind}, whose table it shares")
        fields = [*asked, *(named[each] for kind in created for each in kind.table.key_in(table))]
        compiler.returning_fields = fields  # and Django itself would fail to read them if a conflict is ignored
        with compiler.connection.cursor() as cursor:
            [statement] = compiler.as_sql()
            cursor.execute(*statement)
            rows = converted(compiler.connection, fields, cursor.fetchall())
        for kind in created:
            places = [fields.index(named[each]) for each in kind.table.key_in(table)]
            call.batch.after_insert(kind, [tuple([row[n] for n in places]) for row in rows])
        return [row[: len(asked)] for row in rows] if asked else []


def change(execute: Callable[..., Any], compiler: Any, *arguments: Any, **options: Any) -> Any:
    """An UPDATE or a DELETE, which is kept to the rows that were locked."""
    query, guard = compiler.query, active(compiler.connection.alias)
    if guard is None or getattr(compiler, "is_guarded", False):
        return execute(compiler, *arguments, **options)
    meta, is_update = query.get_meta(), isinstance(query, sql.UpdateQuery)
    columns = [field.column for field, _, _ in query.values] if is_update else None
    if not guard.watches(meta.db_table, columns):
        return execute(compiler, *arguments, **options)

    def find() -> list[Values]:
        select = query.chain(sql.Query)
        select.clear_ordering(force=True)
        select.clear_select_clause()
        select.select_for_update = False
        select.add_fields([each.attname for each in meta.pk_fields])
        return [*dict.fromkeys(map(tuple, select.get_compiler(connection=compiler.connection).results_iter()))]

    with guard._call() as call:
        keys = [*call.batch.before_change(meta.db_table, [each.column for each in meta.pk_fields], find, columns)]
        if not keys and execute.__name__ == "execute_returning_sql":
            return []
        compiler.query, compiler.is_guarded = query.clone(), True
        try:
            compiler.query.add_filter("pk__in", _among(compiler.connection, meta, keys))
            result = execute(compiler, *arguments, **options)
        finally:
            compiler.query, compiler.is_guarded = query, False
        call.batch.after_change()
        return 0 if result is None else result  # Django sends no statement that can match nothing


def _among(connection: Any, meta: Any, keys: Sequence[Values]) -> Any:
    if meta.is_composite_pk:
        return keys
    if connection.vendor == "sqlite" and len(keys) > _MOST_PARAMETERS:
        values = [meta.pk.get_db_prep_value(each, connection) for (each,) in keys]
        return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(values)])
    return [each for (each,) in keys]
