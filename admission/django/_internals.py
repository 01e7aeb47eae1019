"""Django's private API: the methods at which the guard enters, and how to read and steer what it finds there."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from django.contrib.admin import ModelAdmin
from django.core.management.commands import loaddata
from django.db import connections, models, router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import sql
from django.db.models.constants import OnConflict
from django.db.models.deletion import Collector
from django.db.models.fields.related_descriptors import ReverseManyToOneDescriptor
from django.db.models.sql import compiler as compilers
from django.db.transaction import Atomic

from admission._tables import Values

Method: TypeAlias = Callable[..., Any]


class Methods:
    """Some methods of a class. Not every version of Django has each of them."""

    def __init__(self, cls: type, *names: str) -> None:
        self._cls, self._names = cls, [each for each in names if hasattr(cls, each)]

    def wrap(self, hook: Method) -> None:
        """The hook gets the method, and then its arguments."""

        def hooked(method: Method) -> Method:
            return functools.wraps(method)(lambda *arguments, **options: hook(method, *arguments, **options))

        for name in self._names:
            setattr(self._cls, name, hooked(getattr(self._cls, name)))


SELECT = Methods(compilers.SQLCompiler, "execute_sql")
INSERT = Methods(compilers.SQLInsertCompiler, "execute_sql")
UPDATE = Methods(compilers.SQLUpdateCompiler, "execute_sql", "execute_returning_sql")
DELETE = Methods(compilers.SQLDeleteCompiler, "execute_sql")
SAVE = Methods(models.Model, "save_base")  # it gets the options of `save`, by name
SAVE_TABLE = Methods(models.Model, "_save_table")
DELETE_COLLECTED = Methods(Collector, "delete")
RELATED_MANAGER = Methods(ReverseManyToOneDescriptor, "__get__")  # many-to-many and generic relations inherit it
LOAD = Methods(loaddata.Command, "loaddata")
MIGRATE = Methods(MigrationExecutor, "migrate")
ADMIN_FORM = Methods(ModelAdmin, "_changeform_view")
ADMIN_ACTION = Methods(ModelAdmin, "response_action")
SAVEPOINT = Methods(BaseDatabaseWrapper, "savepoint", "savepoint_commit", "savepoint_rollback")
END = Methods(BaseDatabaseWrapper, "commit", "rollback", "close")
LEAVE_BLOCK = Methods(Atomic, "__exit__")


class Statement(NamedTuple):
    """One that is about to be run."""

    compiler: Any

    @property
    def connection(self) -> Any:
        return self.compiler.connection

    @property
    def model(self) -> Any:
        return self.compiler.query.model._meta.concrete_model

    @property
    def instances(self) -> Sequence[Any]:
        """Those of an INSERT."""
        return self.compiler.query.objs  # type: ignore[no-any-return]

    @property
    def is_from_fixture(self) -> bool:
        return bool(self.compiler.query.raw)

    @property
    def assigned(self) -> list[str] | None:
        """The columns that an UPDATE or an upsert sets."""
        query = self.compiler.query
        if query.compiler == sql.UpdateQuery.compiler:
            return [field.column for field, _, _ in query.values]
        is_upsert = getattr(query, "on_conflict", None) is OnConflict.UPDATE
        return [each.column for each in query.update_fields] if is_upsert else None

    @property
    def waits_for_rows(self) -> bool:
        """Whether it is a SELECT that waits until it can lock its rows."""
        query = self.compiler.query
        is_locking = query.select_for_update and query.compiler == sql.Query.compiler and not query.explain_info
        return bool(is_locking and not (query.select_for_update_nowait or query.select_for_update_skip_locked))

    @property
    def is_confined(self) -> bool:
        return "is_confined" in vars(self.compiler)

    def matching(self, fields: Sequence[Any]) -> list[Values]:
        """These fields of the rows that it matches now."""
        select = self.compiler.query.chain(sql.Query)
        select.select_for_update = False
        select.clear_ordering()
        select.clear_select_clause()
        select.add_fields([each.attname for each in fields])
        return [*dict.fromkeys(map(tuple, select.get_compiler(connection=self.connection).results_iter()))]

    def run_for(self, keys: Any, execute: Method, *arguments: Any, **options: Any) -> Any:
        """Run an UPDATE or a DELETE for just these of its rows. Django sends none that can match nothing."""
        if keys == [] and execute.__name__ == "execute_returning_sql":
            return []
        compiler, query = self.compiler, self.compiler.query
        compiler.query, compiler.is_confined = query.clone(), True
        try:
            compiler.query.add_filter("pk__in", keys)
            return 0 if (result := execute(compiler, *arguments, **options)) is None else result
        finally:
            compiler.query = query
            del compiler.is_confined

    def run_returning(self, fields: Sequence[Any]) -> list[list[Any]]:
        """Run an INSERT. Django itself would fail to read its rows if a conflict is ignored."""
        self.compiler.returning_fields = fields
        with self.connection.cursor() as cursor:
            [statement] = self.compiler.as_sql()
            cursor.execute(*statement)
            return converted(self.connection, fields, cursor.fetchall())


def converted(connection: Any, fields: Sequence[Any], found: Sequence[Values]) -> list[list[Any]]:
    """A driver's rows, with the values that a QuerySet would give."""
    rows = [[bytes(each) if type(each) is memoryview else each for each in row] for row in found]
    for place, field in enumerate(fields):
        if field is not None:
            column = field.get_col(field.model._meta.db_table)
            for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection)):
                for row in rows:
                    row[place] = convert(row[place], column, connection)
    return rows


@functools.lru_cache(4096)
def selecting(using: str, vendor: str, field: Any, alias: str) -> tuple[str, Sequence[Any]]:
    """The SQL that reads a column, and its parameters. A field may have the database decrypt or convert it."""
    compiler, column = sql.Query(None).get_compiler(connection=connections[using]), field.get_col(alias)
    return column.select_format(compiler, *compiler.compile(column))  # type: ignore[no-any-return]


def assigning(connection: Any, field: Any, value: Any) -> tuple[str, Sequence[Any]]:
    """The SQL that stands for a value of a field in an UPDATE, and its parameters."""
    expression = models.Value(value, field).resolve_expression(for_save=True)
    return sql.Query(None).get_compiler(connection=connection).compile(expression)  # type: ignore[no-any-return]


def alias_for_write(queryset: Any) -> str:
    return str(queryset._db or router.db_for_write(queryset.model, **queryset._hints))


def attribute_of(manager: Any) -> str:
    """The name under which its instance has a many-to-many manager."""
    field = manager.instance._meta.get_field(manager.prefetch_cache_name)
    return str(field.get_accessor_name() if manager.reverse else field.name)


def collected(collector: Any) -> tuple[list[Any], list[Any], Iterator[Any]]:
    """The models from which a `delete` deletes, the fields that it sets, and the instances that it has loaded."""
    deleted = [*collector.data, *(each.model for each in collector.fast_deletes)]
    instances = (each for own in collector.data.values() for each in own)
    return deleted, [field for field, _ in collector.field_updates], instances


def last_table_in(
    instance: Any,
    raw: bool = False,
    cls: Any = None,
    force_insert: Any = False,
    force_update: bool = False,
    using: str | None = None,
    update_fields: Any = None,
) -> str | None:
    """From the arguments of SAVE_TABLE: the database, if this is the instance's own table and no parent's."""
    return using if cls is instance._meta.concrete_model else None


def returned_fields(model: Any) -> Sequence[Any]:
    """Those that an INSERT sets on the instance."""
    return [*model._meta.pk_fields, *model._meta.db_returning_fields]


def save_without_signals(instance: Any, using: str) -> None:
    cls = instance._meta.concrete_model
    instance._save_table(False, cls, instance._save_parents(cls, using, None, ()), False, using, None)


def block_commits(connection: Any) -> bool:
    """Whether the end of the innermost `atomic` block is that of the transaction."""
    return len(connection.atomic_blocks) == 1 and bool(connection.commit_on_exit)


def require_whole(connection: Any) -> None:
    connection.validate_no_broken_transaction()
