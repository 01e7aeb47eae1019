"""The guard of one engine."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa
from sqlalchemy.orm import Session
from sqlalchemy.util import greenlet_spawn

from admission._core import Pipeline, Review
from admission._tables import Guard
from admission.sqlalchemy._connections import Connections
from admission.sqlalchemy._database import Connected
from admission.sqlalchemy._models import Model, cascades, tables_around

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
        self._follow(cascades(models))
        self._connections = Connections(self, self._engine, tables_around(models))

    def remove(self) -> None:
        """Stop checking writes."""
        self._connections.removal.close()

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
            for page in self._audit_with(Connected(connection, self._connections.tables)):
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
        transaction = self._connections.transaction(connection)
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
