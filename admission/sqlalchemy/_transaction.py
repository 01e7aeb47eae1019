"""What the guard knows of the transaction on one connection."""

import contextlib
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from admission._tables import Batch, Guard, Journal, cannot_check
from admission.sqlalchemy._database import Connected
from admission.sqlalchemy._statements import show
from admission.sqlalchemy._writes import Write
from fault import Fault


class Transaction:
    """A write is checked after it is made. So a refusal breaks the transaction, until a rollback has undone it."""

    def __init__(self, guard: Guard, connection: sa.Connection, tables: Mapping[str, sa.Table]) -> None:
        self.database, self.journal = Connected(weakref.proxy(connection), tables), Journal(guard.pipeline)
        self.batch = Batch(guard, self.database, self.journal)
        self.sessions = weakref.WeakSet[Session]()
        self._failure: str | None = None
        self.expected: list[Write] = []
        """The statements that the batch has been told of, and that have not reached the database."""
        self.running: dict[Any, Write] = {}
        """Those that have, by their execution contexts."""
        self.deferrals, self.has_ended, self.is_checked = 0, False, True
        self._unshown: list[Any] = []
        self._savepoints: dict[str, tuple[int, object, bool]] = {}

    @contextlib.contextmanager
    def breaking(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise

    def use(self, options: Mapping[str, Any]) -> None:
        """Read the tables that a statement with these execution options writes."""
        self.database.options = {key: options[key] for key in options.keys() & {"schema_translate_map"}}

    def fail(self, error: BaseException) -> None:
        """The error itself is not kept, since its traceback would keep an abandoned connection and its locks."""
        self._failure = self._failure or (error.code if isinstance(error, Fault) else type(error).__name__)

    def require_whole(self) -> None:
        if self._failure:
            message = f"a write to a guarded table failed in this transaction ({self._failure}); roll back first"
            raise sa.exc.PendingRollbackError(message)

    def start(self, context: Any) -> bool:
        """Whether this statement is expected. An INSERT of many rows may reach the database in several parts."""
        for place in reversed(range(len(self.expected))):
            if context not in self.running and self.expected[place].statement is context.invoked_statement:
                self.running[context] = self.expected.pop(place)
        return context in self.running

    def interrupt(self, error: BaseException) -> None:
        """A call has failed. If some of its statements went through, nothing is left to check them."""
        if not self.is_checked and not self.deferrals:
            self.fail(error)

    def end(self, *, committed: bool) -> None:
        self.has_ended = True
        self.journal.end(committed=committed)

    def check(self) -> None:
        self.require_whole()
        with self.breaking():
            if self.running:
                raise cannot_check("a statement that failed part of the way", "roll back")
            self._unshown += self.batch.check()
            self.is_checked = True

    def show(self) -> None:
        """Give instances the values that mutators have set."""
        mutated, self._unshown = self._unshown, []
        for kind, key, values in mutated:
            for session in self.sessions if (mapper := kind.table.source.mapper) else ():
                if (instance := session.identity_map.get(mapper.identity_key_from_primary_key(key))) is not None:
                    show(instance, values)

    def save(self, name: str) -> None:
        self._savepoints[name] = self.journal.mark(), self.batch.mark(), self.is_checked

    def restore(self, name: str) -> None:
        """No savepoint can be made in a broken transaction, so this one is from before the failure."""
        heard, mark, self.is_checked = self._savepoints.get(name, (0, None, True))
        self.journal.undo(heard)
        self.batch.undo(mark)
        self._failure, self.expected, self.running, self._unshown = None, [], {}, []


@contextlib.contextmanager
def closed_on_failure(result: sa.Result[Any]) -> Iterator[None]:
    """SQLite commits nothing on a connection while the rows of a RETURNING are unread."""
    try:
        yield
    except BaseException:
        result.close()
        raise
