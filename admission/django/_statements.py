"""Telling a batch of one statement."""

import functools
import json
from collections.abc import Sequence
from typing import Any

from django.db.models.expressions import RawSQL

from admission._tables import Values, cannot_check, most_keys
from admission.django._guard import active
from admission.django._internals import Method, Statement
from admission.django._models import lineage


def insert(execute: Method, compiler: Any, returning_fields: Any = None) -> Any:
    statement = Statement(compiler)
    if (guard := active(statement.connection.alias)) is None:
        return execute(compiler, returning_fields)
    table, instances = (meta := statement.model._meta).db_table, statement.instances
    if (upserted := statement.assigned) is not None and guard.cascades.watches(table, upserted):
        raise cannot_check(f"an upsert into {meta.object_name}", "use update_or_create, or bulk_create and bulk_update")
    created = guard.cascades.created_by(table)
    # The mutators of a child may fill a column of its parent, whose row is inserted first.
    below = [each for each in lineage(type(instances[0])) if statement.model in lineage(each)[1:]]
    heirs = [kind for kind in guard.kinds if kind.table.model in below and not statement.is_from_fixture]
    if not (kinds := [*created, *heirs]):
        return execute(compiler, returning_fields)
    with guard._call(instances) as call:
        for kind in kinds:
            call.mutate(kind, instances, early=kind not in created)
        if not created:
            return execute(compiler, returning_fields)
        named, asked = {each.column: each for each in meta.local_concrete_fields}, [*(returning_fields or ())]
        if not all(column in named for kind in created for column in kind.table.key_in(table)):
            raise cannot_check(f"an insert of {meta.object_name}", f"use {created[0].kind}, whose table it shares")
        fields = [*asked, *(named[each] for kind in created for each in kind.table.key_in(table))]
        rows = statement.run_returning(fields)
        for kind in created:
            places = [fields.index(named[each]) for each in kind.table.key_in(table)]
            call.batch.after_insert(kind, [tuple([row[n] for n in places]) for row in rows])
        return [row[: len(asked)] for row in rows] if asked else []


def change(execute: Method, compiler: Any, *arguments: Any, **options: Any) -> Any:
    """An UPDATE or a DELETE, which is kept to the rows that were locked."""
    statement = Statement(compiler)
    guard, meta, columns = active(statement.connection.alias), statement.model._meta, statement.assigned
    if guard is None or statement.is_confined or not guard.cascades.watches(meta.db_table, columns):
        return execute(compiler, *arguments, **options)
    with guard._call() as call:
        find = functools.partial(statement.matching, meta.pk_fields)
        keys = call.batch.before_change(meta.db_table, [each.column for each in meta.pk_fields], find, columns)
        result = statement.run_for(_among(statement.connection, meta, [*keys]), execute, *arguments, **options)
        call.batch.after_change()
        return result


def _among(connection: Any, meta: Any, keys: Sequence[Values]) -> Any:
    if meta.is_composite_pk:
        return keys
    if connection.vendor == "sqlite" and len(keys) > most_keys(1):
        values = [meta.pk.get_db_prep_value(each, connection) for (each,) in keys]
        return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(values)])
    return [each for (each,) in keys]


def select(execute: Method, compiler: Any, *arguments: Any, **options: Any) -> Any:
    """`select_for_update` locks the tenants before their rows, as every write does."""
    statement = Statement(compiler)
    guard = active(statement.connection.alias) if statement.waits_for_rows else None
    if guard and statement.connection.vendor == "postgresql" and not statement.connection.get_autocommit():
        parts = (each._meta for each in lineage(statement.model))
        if meta := next((each for each in parts if each.db_table in guard.cascades.kinds_in), None):
            with guard._call() as call:
                call.batch.before_row_locks(meta.db_table, statement.matching(meta.pk_fields))
    return execute(compiler, *arguments, **options)
