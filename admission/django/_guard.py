"""The guard of one of Django's databases."""

import contextlib
import weakref
from collections.abc import Collection, Iterable, Iterator
from typing import Any, cast

from django.db import DatabaseError, connections, transaction

from admission._core import Pipeline, Review
from admission._tables import Batch, Guard, lost_lock
from admission.django._calls import Call, Transaction
from admission.django._database import Connected
from admission.django._internals import block_commits, require_whole
from admission.django._models import Model, cascades, lineage, models_around

GUARDS: dict[str, "Guarded"] = {}
"""By the alias of the database."""


def active(alias: str | None) -> "Guarded | None":
    guard = GUARDS.get(alias or "")
    return guard if guard is not None and guard.is_on else None


class Guarded(Guard):
    """The guard of one database. As a context manager, it is removed when the block ends."""

    def __init__(self, pipeline: Pipeline, using: str) -> None:
        if (connection := connections[using]).vendor not in ("postgresql", "sqlite"):
            raise ValueError(f"only PostgreSQL and SQLite can be guarded, not {connection.display_name}")
        if not connection.features.can_return_rows_from_bulk_insert:
            raise ValueError("a guard needs SQLite 3.35 or later")
        if using in GUARDS:
            raise ValueError(f"the database {using!r} has a guard already; give one guard all the kinds")
        super().__init__(pipeline)
        tables = [cast(Model, kind.table) for kind in self.kinds]
        for table in tables:
            if not isinstance(table, Model):
                raise TypeError(f"{table.name} is not a kind of Django's; make it with admission.django.kind_of")
        self._follow(cascades(tables))
        self._using, self._models = using, models_around(tables)
        self._transactions = weakref.WeakKeyDictionary[Any, Transaction]()
        GUARDS[using] = self

    def remove(self) -> None:
        """Stop checking writes."""
        if GUARDS.get(self._using) is self:
            del GUARDS[self._using]

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Make one batch of the writes in a `with` block. If the block fails, they are rolled back."""
        with transaction.atomic(self._using) if self._transaction().call else contextlib.nullcontext(), self._call():
            yield

    def audit(self) -> Iterator[Review[Any]]:
        """Review every stored row as if it were being created, a page at a time and without a lock."""
        for page in self._audit_with(Connected(connections[self._using], self._models)):
            yield from page

    def _transaction(self, connection: Any = None) -> Transaction:
        connection = connections[self._using] if connection is None else connection
        if (found := self._transactions.get(connection)) is None:
            found = self._transactions[connection] = Transaction(self.pipeline)
        return found

    def _holds(self, model: Any) -> bool:
        """Whether a row of this model is, at least in part, a row of a kind."""
        return any(each._meta.db_table in self.cascades.kinds_in for each in lineage(model))

    def _reaches(self, model: Any, names: Collection[str] | None) -> bool:
        """Whether an update of these fields, or with None any write, can reach a guarded row."""
        for part in (each._meta for each in lineage(model)):
            fields = part.local_concrete_fields
            columns = [each.column for each in fields if names is None or each.name in names or each.attname in names]
            if self.cascades.watches(part.db_table, columns) or (
                names is None and self.cascades.watches(part.db_table, None)
            ):
                return True
        return False

    @contextlib.contextmanager
    def _call(self, instances: Iterable[Any] = (), owner: object = None) -> Iterator[Call]:
        """Join the open call, or else make one that is checked at the end of the block, and undone if it fails."""
        state = self._transaction(connection := connections[self._using])
        if call := state.call:
            call.note(instances)
            outer, call.owner = call.owner, None if owner is not None else call.owner  # only the first save settles it
            try:
                with transaction.atomic(self._using, savepoint=False):
                    yield call
            finally:
                call.owner = outer
            return
        database = Connected(connection, self._models)
        call = Call(Batch(self, database, state.journal), database)
        call.owner, stored = owner, list[bool]()
        call.note(instances)
        try:
            if not connection.in_atomic_block and not connection.get_autocommit():
                database.begin(self.kinds[0].table)  # SQLite would else commit when the savepoint is released
            with transaction.atomic(self._using):
                if block_commits(connection):
                    transaction.on_commit(lambda: stored.append(True), self._using)  # a later callback may raise
                state.call = call
                try:
                    yield call
                    self._settle(call)
                finally:
                    state.call = None
        except BaseException as error:
            if not stored:
                call.restore()
            if isinstance(error, DatabaseError) and (fault := lost_lock(error.__cause__ or error)):
                raise fault from error
            raise

    def _settle(self, call: Call, *, dry_run: bool = False) -> None:
        """Check it, unless that is done. What is written from now on, even by a rule, is a call of its own."""
        state = self._transaction(connection := connections[self._using])
        if state.call is call:
            state.call = None
            require_whole(connection)
            call.check(dry_run=dry_run)
