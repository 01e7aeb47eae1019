"""Which statements of a session make one batch: those of a flush, of one `execute`, or of one `bulk_` call."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import ORMExecuteState, Session

from admission.sqlalchemy import _statements as statements
from admission.sqlalchemy._transaction import Transaction, closed_on_failure


class Sessions:
    """A statement that no session is known to group is a batch by itself, so a missed event never skips a check."""

    def __init__(
        self,
        engine: sa.Engine,
        transaction_of: Callable[[sa.Connection], Transaction],
        is_guarded_insert: Callable[[Any], bool],
    ) -> None:
        self._dialect, self._transaction_of, self._is_guarded_insert = engine.dialect, transaction_of, is_guarded_insert
        self._transactions = weakref.WeakKeyDictionary[Session, weakref.WeakSet[Transaction]]()
        self._flushes = weakref.WeakKeyDictionary[Session, weakref.ref[Any]]()
        self._executing = weakref.WeakSet[Session]()
        _ALL.add(self)
        _group_legacy_calls()

    def listeners(self) -> Iterator[tuple[Any, str, Any, dict[str, Any]]]:
        yield Session, "after_begin", self._after_begin, {}
        yield Session, "before_flush", self._before_flush, {}
        yield Session, "after_flush", self._after_flush, {"insert": True}
        yield Session, "after_flush_postexec", self._show, {"insert": True}
        yield Session, "do_orm_execute", self._execute, {}

    def is_flushing(self, transaction: Transaction) -> bool:
        """A flush that finds nothing to do never gets a transaction, and one that fails ends it."""
        flushes = (flush() for each in transaction.sessions if (flush := self._flushes.get(each)))
        return any(getattr(getattr(each, "transaction", None), "is_active", False) for each in flushes)

    def is_grouping(self, transaction: Transaction) -> bool:
        return any(each in self._executing for each in transaction.sessions) or self.is_flushing(transaction)

    def _after_begin(self, session: Session, _: Any, connection: sa.Connection) -> None:
        if connection.dialect is self._dialect:
            (transaction := self._transaction_of(connection)).sessions.add(session)
            self._transactions.setdefault(session, weakref.WeakSet()).add(transaction)

    def _before_flush(self, session: Session, flush: Any, _: Any) -> None:
        self._flushes[session] = weakref.ref(flush)

    def _after_flush(self, session: Session, _: Any) -> None:
        self._flushes.pop(session, None)
        self._check(session)

    def _check(self, session: Session) -> None:
        for transaction in self._open(session):
            if not transaction.deferrals and not self.is_grouping(transaction):
                transaction.check()

    def _show(self, session: Session, _: Any = None) -> None:
        for transaction in self._open(session):
            transaction.show()

    def _open(self, session: Session) -> list[Transaction]:
        return [each for each in self._transactions.get(session, ()) if not each.has_ended]

    def _execute(self, state: ORMExecuteState) -> Any:
        session, statement = state.session, state.statement
        if not isinstance(statement, sa.UpdateBase) or not state.is_orm_statement or session in self._executing:
            return None
        if session.get_bind(**state.bind_arguments).dialect is not self._dialect:
            return None
        if session.autoflush and state.execution_options.get("autoflush", True):
            statements.autoflush(session)  # as SQLAlchemy is about to, but as a batch of its own
        # The ORM would not expect a column that was added to the statement further down.
        is_returning = self._is_guarded_insert(statement) and statements.returns_rows(statement)
        added = (
            statements.not_returned(statement, [*statements.target_of(statement).primary_key]) if is_returning else []
        )
        with self.grouping(session):
            result = state.invoke_statement(statement.returning(*added) if added else None)
        with closed_on_failure(result):
            if statements.returns_rows(statement) and not isinstance(result, sa.CursorResult):
                result = result.freeze()()  # which loads its instances, in time to be given the mutators' values
            self.settle(session)
        return result.columns(*range(len(result.keys()) - len(added))) if added else result

    @contextlib.contextmanager
    def grouping(self, session: Session) -> Iterator[None]:
        """The statements of the block wait for `settle`."""
        is_outermost = session not in self._executing
        self._executing.add(session)
        try:
            yield
        except BaseException as error:
            for transaction in self._open(session):
                transaction.interrupt(error)
            raise
        finally:
            if is_outermost:
                self._executing.discard(session)

    def settle(self, session: Session) -> None:
        self._check(session)
        self._show(session)


_ALL = weakref.WeakSet[Sessions]()


@functools.cache
def _group_legacy_calls() -> None:
    """SQLAlchemy has no event for these, so their methods are wrapped."""

    def grouped(method: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(method)
        def call(session: Session, *arguments: Any, **options: Any) -> None:
            with contextlib.ExitStack() as stack:
                for each in (groupers := [*_ALL]):
                    stack.enter_context(each.grouping(session))
                method(session, *arguments, **options)
            for each in groupers:
                each.settle(session)

        return call

    for name in ("bulk_save_objects", "bulk_insert_mappings", "bulk_update_mappings"):
        setattr(Session, name, grouped(getattr(Session, name)))
