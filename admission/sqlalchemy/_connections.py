"""How SQLAlchemy announces a write. Every one passes the connection as a statement, and sessions only group them."""

import contextlib
import functools
import itertools
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.sql import expression

from admission._tables import Guard, cannot_check, lost_lock
from admission.sqlalchemy import _statements as statements
from admission.sqlalchemy._database import OWN
from admission.sqlalchemy._models import Model
from admission.sqlalchemy._sessions import Sessions
from admission.sqlalchemy._transaction import Transaction, closed_on_failure
from admission.sqlalchemy._writes import Write, prepare_change, prepare_insert, prepare_instance


class Connections:
    """It listens to those of one engine, until `removal` is closed."""

    def __init__(self, guard: Guard, engine: sa.Engine, tables: Mapping[str, sa.Table]) -> None:
        self._guard, self._engine, self.tables = guard, engine, tables
        self._fold = str.lower if engine.name == "sqlite" else str  # SQLite's names have no case
        self._by_name = {self._fold(name): table for name, table in tables.items()}
        self._transactions = weakref.WeakKeyDictionary[sa.Connection, Transaction]()
        self._committing = weakref.WeakKeyDictionary[Any, Transaction]()
        self._sessions = Sessions(engine, self.transaction, self._is_guarded_insert)
        self.removal = contextlib.ExitStack()
        for target, name, listener, options in (*self._listeners(), *self._sessions.listeners()):
            sa.event.listen(target, name, listener, **options)
            self.removal.callback(sa.event.remove, target, name, listener)
        # No event follows a commit, and observers must know whether it went through.
        self._commit, vars(engine.dialect)["do_commit"] = engine.dialect.do_commit, self._commit_and_notify
        self.removal.callback(vars(engine.dialect).pop, "do_commit")

    def transaction(self, connection: sa.Connection) -> Transaction:
        if (found := self._transactions.get(connection)) is None:
            found = self._transactions[connection] = Transaction(self._guard, connection, self.tables)
        return found

    def _listeners(self) -> Iterator[tuple[Any, str, Any, dict[str, Any]]]:
        yield self._engine, "before_execute", self._before_execute, {"retval": True}
        yield self._engine, "before_cursor_execute", self._before_cursor_execute, {}
        yield self._engine, "after_execute", self._after_execute, {}
        yield self._engine, "handle_error", self._handle_error, {}
        for kind in (each for each in self._guard.kinds if len(cast(Model, each.table).source.tables) > 1):
            yield kind.table.model, "before_insert", functools.partial(self._before_insert, kind), {"propagate": True}
        for name in ("commit", "prepare_twophase", "commit_twophase"):
            yield self._engine, name, self._before_commit if name != "prepare_twophase" else self._settle, {}
        for name in ("rollback", "rollback_twophase"):
            yield self._engine, name, self._before_rollback, {}

    def _table_of(self, statement: Any) -> sa.Table | None:
        """The described table that it writes. A name may be spelt with or without the default schema."""
        target = statements.table_under(statements.target_of(statement))
        name, default = getattr(target, "name", ""), self._engine.dialect.default_schema_name
        schema = getattr(target, "schema", None)
        spellings = [name, f"{default}.{name}"] if schema in (None, default) else [f"{schema}.{name}"]
        names = map(self._fold, (getattr(target, "fullname", ""), *spellings))
        return next((self._by_name[each] for each in names if each in self._by_name), None)

    def _is_watched(self, statement: Any, table: sa.Table, parameters: statements.Parameters = ()) -> bool:
        if (conflict := statements.on_conflict(statement)) == "replace" or statement.is_delete:
            everything = [] if statement.is_delete else [each.name for each in table.columns]
            return self._guard.cascades.watches(table.fullname, None) or self._guard.cascades.watches(
                table.fullname, everything
            )
        if statement.is_insert and conflict != "update":
            return table.fullname in self._guard.cascades.kinds_in
        return self._guard.cascades.watches(
            table.fullname, statements.assigned(statement, statements.target_of(statement), parameters)
        )

    def _is_guarded_insert(self, statement: Any) -> bool:
        table = self._table_of(statement) if isinstance(statement, sa.Insert) and self._guard.is_on else None
        return table is not None and table.fullname in self._guard.cascades.kinds_in

    def _before_insert(self, kind: Any, mapper: Any, connection: sa.Connection, instance: object) -> None:
        if connection.dialect is self._engine.dialect and self._guard.is_on:
            (transaction := self.transaction(connection)).use(connection.get_execution_options())
            prepare_instance(transaction.batch, kind, instance)

    def _before_execute(self, connection: sa.Connection, given: Any, many: Any, one: Any, options: Any) -> Any:
        statement = statements.unwrapped(given)
        if isinstance(statement, expression.RollbackToSavepointClause):
            self.transaction(connection).restore(statement.ident)
        elif isinstance(statement, expression.SavepointClause):
            self.transaction(connection).save(statement.ident)
        is_checked = OWN not in options and self._guard.is_on
        if is_checked and statements.waits_for_rows(statement):
            self._lock_tenants(connection, statement, one, options)
        if not (is_checked and isinstance(statement, sa.UpdateBase)):
            return given, many, one
        parameters = many or ([one] if one else [])
        if (table := self._table_of(statement)) is None or not self._is_watched(statement, table, parameters):
            return given, many, one
        transaction = self.transaction(connection)
        transaction.require_whole()
        transaction.use(options)
        if not connection.in_transaction():
            connection.begin()
        with transaction.breaking():
            transaction.expected.append(write := self._prepare(transaction, table, statement, parameters))
        return write.statement, [*write.parameters], {}

    def _lock_tenants(self, connection: sa.Connection, statement: Any, parameters: Any, options: Any) -> None:
        """`with_for_update` locks the tenants before their rows, as every write does."""
        sources = statement.columns_clause_froms if connection.dialect.name == "postgresql" else ()
        for source, (name, kinds) in itertools.product(sources, self._guard.cascades.kinds_in.items()):
            named = {each.name: each for each in self.tables[name].columns}
            key = [source.corresponding_column(named[each]) for each in kinds[0].table.key_in(name)]
            if not any(each is None for each in key):
                (transaction := self.transaction(connection)).use(options)
                found = transaction.database.run(statements.selected(statement, key), parameters)
                transaction.batch.before_row_locks(name, [*map(tuple, found)])

    def _prepare(self, transaction: Transaction, table: sa.Table, statement: Any, parameters: Any) -> Write:
        kinds = self._guard.cascades.kinds_in.get(table.fullname, [])
        if statements.on_conflict(statement) in ("update", "replace"):
            way_out = "insert with on_conflict_do_nothing() and then update, or use Session.merge()"
            raise cannot_check(f"an upsert into {table.name}", way_out)
        if statement.is_insert:
            return prepare_insert(transaction.batch, kinds, table, statement, parameters)
        columns = (
            statements.assigned(statement, statements.target_of(statement), parameters) if statement.is_update else None
        )
        by = kinds[0].table.key_in(table.fullname) if kinds else None
        is_flush = self._sessions.is_flushing(transaction)
        return prepare_change(
            transaction.batch, transaction.database, table, by, statement, parameters, columns, is_flush
        )

    def _before_cursor_execute(
        self, connection: sa.Connection, cursor: Any, sql: str, parameters: Any, context: Any, many: bool
    ) -> None:
        if transaction := self._transactions.get(connection):
            transaction.require_whole()
        if getattr(context, "compiled", None) is None or OWN in context.execution_options or not self._guard.is_on:
            return
        unseen = [*statements.writes_in(context.compiled)]
        invoked = context.compiled.statement if context.invoked_statement is None else context.invoked_statement
        if isinstance(invoked, sa.UpdateBase) and not (transaction and transaction.start(context)):
            unseen.append(invoked)  # it was compiled by hand, or another listener has replaced it
        for statement in unseen:
            table = self._table_of(statement)
            if table is not None and self._is_watched(statement, table, context.compiled_parameters):
                what = f"a write to {table.name} that is compiled already, or inside another statement"
                raise cannot_check(what, "execute it by itself")

    def _after_execute(
        self, connection: sa.Connection, statement: Any, many: Any, one: Any, options: Any, result: Any
    ) -> None:
        transaction = self._transactions.get(connection)
        if transaction and (write := transaction.running.pop(result.context, None)):
            transaction.is_checked = False
            with transaction.breaking(), closed_on_failure(result):
                write.finish(result)
                if not (transaction.deferrals or self._sessions.is_grouping(transaction)):
                    transaction.check()
                    transaction.show()

    def _handle_error(self, context: Any) -> None:
        transaction = self._transactions.get(context.connection) if context.connection else None
        if not (transaction and (write := transaction.running.pop(context.execution_context, None))):
            return
        if len(write.parameters) > 1 or not isinstance(context.sqlalchemy_exception, sa.exc.DBAPIError):
            transaction.fail(context.original_exception)  # some of its rows may have been written
        if fault := lost_lock(context.original_exception):
            raise fault from context.original_exception

    def _settle(self, connection: sa.Connection, *twophase: Any) -> None:
        """Nothing is committed unchecked, whichever way its batch was left open."""
        if transaction := self._transactions.get(connection):
            try:
                transaction.check()
            except BaseException:
                if not connection.invalidated:
                    self._engine.dialect.do_rollback(connection.connection)  # SQLAlchemy takes the transaction as ended
                self._before_rollback(connection)
                raise

    def _before_commit(self, connection: sa.Connection, *twophase: Any) -> None:
        self._settle(connection)
        if transaction := self._transactions.pop(connection, None):
            if twophase:
                transaction.end(committed=True)
            else:
                self._committing[connection.connection] = transaction

    def _commit_and_notify(self, pooled: Any) -> None:
        transaction, committed = self._committing.pop(pooled, None) if self._committing else None, False
        try:
            self._commit(pooled)
            committed = True
        finally:
            if transaction:
                transaction.end(committed=committed)

    def _before_rollback(self, connection: sa.Connection, *twophase: Any) -> None:
        if transaction := self._transactions.pop(connection, None):
            transaction.end(committed=False)
