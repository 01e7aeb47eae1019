"""How SQLAlchemy announces a write. Every one passes the connection as a statement, and sessions only group them."""

import contextlib
import functools
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa
from sqlalchemy.orm import Session
from sqlalchemy.sql import expression
from sqlalchemy.util import greenlet_spawn

from admission._core import Pipeline, Review
from admission._tables import Guard, cannot_check, lost_lock
from admission.sqlalchemy import _statements as statements
from admission.sqlalchemy._database import OWN, Connected
from admission.sqlalchemy._models import Model, cascades, tables_around
from admission.sqlalchemy._sessions import Sessions
from admission.sqlalchemy._transaction import Transaction, closed_on_failure
from admission.sqlalchemy._writes import Write, prepare_change, prepare_insert, prepare_instance

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession


def guard(engine: "sa.Engine | AsyncEngine", pipeline: Pipeline) -> "Guarded":
    """Check every write that is made through `engine` to the tables of the pipeline's kinds, until it is removed."""
    return Guarded(engine, pipeline)


class Guarded(Guard):
    """The guard of one engine. As a context manager, it is removed when the block ends."""

    def __init__(self, engine: "sa.Engine | AsyncEngine", pipeline: Pipeline) -> None:
        self._engine: sa.Engine = getattr(engine, "sync_engine", cast(sa.Engine, engine))
        if not isinstance(self._engine, sa.Engine):
            raise TypeError(f"a guard needs an Engine or an AsyncEngine, not a {type(engine).__name__}")
        if (dialect := self._engine.dialect).name not in ("postgresql", "sqlite"):
            raise ValueError(f"only PostgreSQL and SQLite can be guarded, not {dialect.name}")
        if "do_commit" in vars(dialect):
            raise ValueError("this engine has a guard already; give one guard all the kinds")
        super().__init__(pipeline)
        models = [cast(Model, kind.table) for kind in self.kinds]
        for model in models:
            _verify(model, dialect.name)
        self.follow(cascades(models))
        self._tables = tables_around(models)
        self._transactions = weakref.WeakKeyDictionary[sa.Connection, Transaction]()
        self._committing = weakref.WeakKeyDictionary[Any, Transaction]()
        self._sessions = Sessions(self._engine, self._transaction, self._is_guarded_insert)
        self._removal = contextlib.ExitStack()
        for target, name, listener, options in (*self._listeners(), *self._sessions.listeners()):
            sa.event.listen(target, name, listener, **options)
            self._removal.callback(sa.event.remove, target, name, listener)
        # No event follows a commit, and observers must know whether it went through.
        self._commit, vars(dialect)["do_commit"] = dialect.do_commit, self._commit_and_notify
        self._removal.callback(vars(dialect).pop, "do_commit")

    def remove(self) -> None:
        """Stop checking writes."""
        self._removal.close()

    def deferred(self, session: "Session | sa.Connection | AsyncSession | AsyncConnection") -> "_Deferred":
        """Make one batch of the writes in a `with` or `async with` block. If the block fails, they are rolled back."""
        return _Deferred(
            self._deferring(getattr(session, "sync_session", getattr(session, "sync_connection", session)))
        )

    def audit(self) -> Iterator[Review[Any]]:
        """Review every stored row as if it were being created, a page at a time and without a lock."""
        if self._engine.dialect.is_async:
            raise TypeError("the engine is async; use audit_async")
        return (review for page in self._pages() for review in page)

    async def audit_async(self) -> AsyncIterator[Review[Any]]:
        """`audit` for an `AsyncEngine`."""
        pages = self._pages()
        try:
            while page := await greenlet_spawn(next, pages, None):
                for review in page:
                    yield review
        finally:
            await greenlet_spawn(pages.close)

    def _pages(self) -> Any:
        with self._engine.connect() as connection:
            for page in self.audit_with(Connected(connection, self._tables)):
                connection.rollback()
                yield page

    @contextlib.contextmanager
    def _deferring(self, holder: Any) -> Iterator[None]:
        flush: Callable[[], None] = getattr(holder, "flush", lambda: None)
        flush()
        is_session = isinstance(holder, Session)
        connection = holder.connection({"clause": cast(Model, self.kinds[0].table).tables[0]}) if is_session else holder
        if connection.dialect is not self._engine.dialect:
            raise ValueError("this session does not use the guarded engine")
        transaction = self._transaction(connection)
        transaction.database.begin(self.kinds[0].table)  # sqlite3 would else commit when the savepoint is released
        transaction.deferrals += 1
        try:
            with holder.begin_nested():
                if is_session:
                    holder.connection({"bind": connection.engine})  # which makes the savepoint
                yield
                flush()
                if transaction.deferrals == 1:
                    transaction.check()
                    transaction.show()
        finally:
            transaction.deferrals -= 1

    def _transaction(self, connection: sa.Connection) -> Transaction:
        if (found := self._transactions.get(connection)) is None:
            found = self._transactions[connection] = Transaction(self, connection, self._tables)
        return found

    def _listeners(self) -> Iterator[tuple[Any, str, Any, dict[str, Any]]]:
        yield self._engine, "before_execute", self._before_execute, {"retval": True}
        yield self._engine, "before_cursor_execute", self._before_cursor_execute, {}
        yield self._engine, "after_execute", self._after_execute, {}
        yield self._engine, "handle_error", self._handle_error, {}
        for kind in (each for each in self.kinds if len(cast(Model, each.table).source.tables) > 1):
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
        return next(
            (self._tables[each] for each in (getattr(target, "fullname", ""), *spellings) if each in self._tables), None
        )

    def _is_watched(self, statement: Any, table: sa.Table, parameters: statements.Parameters = ()) -> bool:
        if (conflict := statements.on_conflict(statement)) == "replace" or statement.is_delete:
            everything = [] if statement.is_delete else [each.name for each in table.columns]
            return self.watches(table.fullname, None) or self.watches(table.fullname, everything)
        if statement.is_insert and conflict != "update":
            return table.fullname in self.cascades.kinds_in
        return self.watches(table.fullname, statements.assigned(statement, statements.target_of(statement), parameters))

    def _is_guarded_insert(self, statement: Any) -> bool:
        table = self._table_of(statement) if isinstance(statement, sa.Insert) and self.is_on else None
        return table is not None and table.fullname in self.cascades.kinds_in

    def _before_insert(self, kind: Any, mapper: Any, connection: sa.Connection, instance: object) -> None:
        if connection.dialect is self._engine.dialect and self.is_on:
            (transaction := self._transaction(connection)).use(connection.get_execution_options())
            prepare_instance(transaction.batch, kind, instance)

    def _before_execute(self, connection: sa.Connection, given: Any, many: Any, one: Any, options: Any) -> Any:
        statement = statements.unwrapped(given)
        if isinstance(statement, expression.RollbackToSavepointClause):
            self._transaction(connection).restore(statement.ident)
        elif isinstance(statement, expression.SavepointClause):
            self._transaction(connection).save(statement.ident)
        if not isinstance(statement, sa.UpdateBase) or OWN in options or not self.is_on:
            return given, many, one
        parameters = many or ([one] if one else [])
        if (table := self._table_of(statement)) is None or not self._is_watched(statement, table, parameters):
            return given, many, one
        transaction = self._transaction(connection)
        transaction.require_whole()
        transaction.use(options)
        if not connection.in_transaction():
            connection.begin()
        with transaction.breaking():
            transaction.expected.append(write := self._prepare(transaction, table, statement, parameters))
        return write.statement, [*write.parameters], {}

    def _prepare(self, transaction: Transaction, table: sa.Table, statement: Any, parameters: Any) -> Write:
        kinds = self.cascades.kinds_in.get(table.fullname, [])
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
        if getattr(context, "compiled", None) is None or OWN in context.execution_options or not self.is_on:
            return
        unseen = [*statements.writes_in(context.compiled)]
        is_plain = isinstance(context.invoked_statement, sa.UpdateBase)
        if is_plain and not (transaction and transaction.start(context)):
            unseen.append(context.invoked_statement)  # another listener may have replaced it
        for statement in unseen:
            table = self._table_of(statement)
            if table is not None and self._is_watched(statement, table, context.compiled_parameters):
                raise cannot_check(f"a write to {table.name} inside another statement", "execute it by itself")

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


class _Deferred:
    def __init__(self, block: contextlib.AbstractContextManager[None]) -> None:
        self._block = block

    def __enter__(self) -> None:
        self._block.__enter__()

    def __exit__(self, *exception: Any) -> None:
        self._block.__exit__(*exception)

    async def __aenter__(self) -> None:
        await greenlet_spawn(self.__enter__)

    async def __aexit__(self, *exception: Any) -> None:
        await greenlet_spawn(self.__exit__, *exception)


def _verify(model: Model, database: str) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"{model.name} is not a kind of SQLAlchemy's; make it with admission.sqlalchemy.kind_of")
    if model.source.mapper and any(
        each.local_table not in model.tables for each in model.source.mapper.self_and_descendants
    ):
        raise ValueError(f"{model.name} has gained a subclass since its kind was made; import all models before that")
    parts: list[Any] = [each for table in model.tables for each in (*table.constraints, *table.columns)]
    actions = {
        str(value).upper() for each in parts for key, value in each.dialect_kwargs.items() if "on_conflict" in key
    }
    if database == "sqlite" and actions & {"REPLACE", "IGNORE", "FAIL"}:
        raise ValueError(f"{model.name} has a constraint with ON CONFLICT, whose effects cannot be checked")
