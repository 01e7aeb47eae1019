import contextlib
import os
import re
import sqlite3
import stat
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from admission._storage import Turns, after_fork, deadline_in, fork_guard, lock_timed_out
from admission.stores._format import SQLITE
from admission.stores._rows import SqlTransaction, damaged
from admission.stores._sql import SqlStore
from api_types import Resource
from fault import Fault, Internal, Unavailable

_POLL_SECONDS = 0.002
# Closing a new file would drop the POSIX locks that another thread's connection had taken on it meanwhile.
_CREATING = fork_guard()
_PARAMETERS = re.compile(r"\?(?:[\w.-]+=[^#]*|\w*)$")


class SqliteStore(SqlStore):
    """One file, for any number of threads and processes on one machine. Writers take turns; readers never wait."""

    _dialect = SQLITE

    def __init__(
        self,
        path: str,
        kinds: Iterable[type[Resource]],
        lock_timeout: float,
        read_only: bool,
        log_size: int,
        migrating: bool,
    ) -> None:
        super().__init__(kinds, lock_timeout, read_only, log_size)
        if path in ("", ":memory:"):
            raise ValueError("a SQLite store needs the path of a file; for none, use memory:")
        file = Path(path).absolute()
        if _PARAMETERS.search(file.name):
            raise ValueError("a SQLite URL takes no parameters; for a timeout, set lock_timeout")
        try:
            if not read_only:
                with _CREATING, contextlib.suppress(FileExistsError):
                    file.touch(0o600, exist_ok=False)  # it will hold secrets
            files = _Files(file)
        except OSError as error:
            code = "empty-store" if read_only and isinstance(error, FileNotFoundError) else "store-unavailable"
            raise Unavailable(f"cannot open {path}: {error.strerror}", code=code) from error
        self._files, self._connections = files, _Connections(files, read_only, lock_timeout)
        self._writers = Turns()
        try:
            self._open(self._connections, migrating)
        except Unavailable as fault:
            if fault.code != "store-unavailable" or _is_writable(file.resolve().parent):
                raise
            message = f"cannot open {path}: its folder must be writable, even to read, for SQLite's -wal and -shm files"
            raise Unavailable(message, code="store-unavailable") from fault

    @contextlib.contextmanager
    def _locked(self, namespaces: Collection[str | None]) -> Iterator[SqlTransaction]:
        deadline = deadline_in(self._lock_timeout)
        with self._writers.take(deadline), self._connections.borrow() as connection:
            connection.begin(deadline)
            try:
                if connection.has_log:
                    self._files.watch_side_files()
                yield connection
                connection.query("COMMIT")
                self._files.require_in_place()
            finally:
                connection.roll_back()

    def close(self) -> None:
        self._connections.close()


class _Files:
    """The database and its side files. SQLite goes on writing to one that is removed, and those writes are lost."""

    def __init__(self, database: Path) -> None:
        self.database = database
        status = database.stat()
        self._own = {str(database): (status.st_dev, status.st_ino)}
        self._watched: Mapping[str, tuple[int, int] | None] = self._own

    def watch_side_files(self) -> None:
        """Call it in a transaction, when they are sure to be in use."""
        if self._watched is self._own:
            self._watched = {**self._own, **{side: _identity(side) for side in map(str, _side_files(self.database))}}

    def forget_side_files(self) -> None:
        """The last connection to close removes them."""
        self._watched = self._own

    def require_in_place(self) -> None:
        for file, identity in self._watched.items():
            if identity is None or _identity(file) != identity:
                message = f"the store's file {Path(file).name} was removed or replaced while it was open; restart"
                raise Unavailable(message, code="store-unavailable")


class _Connection(SqlTransaction):
    """After one failure it refuses everything: SQLite may have rolled back, and would commit the rest piecemeal."""

    def __init__(self, file: Path, read_only: bool, lock_timeout: float) -> None:
        self._failure: sqlite3.Error | None = None
        self._lock_timeout, self._writes, self.has_log = lock_timeout, False, False
        # Where SQLite may not write, it opens for reading without a word, and stays so.
        self._degraded = not (read_only or _make_ready_for_writing(file))
        uri = f"{file.as_uri()}?mode={'ro' if read_only else 'rw'}"
        self._running = fork_guard()
        try:
            with self._running:
                self._raw = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
                after_fork(self, _Connection._drop_copy)
        except sqlite3.Error as error:
            raise _as_fault(error) from error

    def _drop_copy(self) -> None:
        """While a copy is open, SQLite believes that the child has the parent's locks, and takes none of its own.

        Closing it changes no file: the parent stands still and keeps its locks, and a write is in memory until COMMIT.
        """
        self._failure = sqlite3.ProgrammingError("this transaction belongs to the parent process")
        self._raw.close()

    @property
    def reusable(self) -> bool:
        return not (self._failure or self._degraded or self._raw.in_transaction)

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        return self._retry_while_busy(statement, parameters, None)

    def execute_many(self, statement: str, rows: Sequence[Sequence[object]], /) -> None:
        if not self._failure:
            try:
                with self._running:
                    self._raw.executemany(statement, rows)
                return
            except sqlite3.Error as error:
                self._failure = error
        raise _as_fault(self._failure) from self._failure

    def begin(self, deadline: float) -> None:
        if not self._writes:  # not before, so that a file that is refused stays untouched
            self.has_log = self._retry_while_busy("PRAGMA journal_mode = WAL", (), deadline) == [("wal",)]
            for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "cache_spill = OFF"):
                self._retry_while_busy(f"PRAGMA {setting}", (), deadline)
            self._writes = True
        self._retry_while_busy("BEGIN IMMEDIATE", (), deadline)

    def roll_back(self) -> None:
        if not self._failure and self._raw.in_transaction:
            self.query("ROLLBACK")

    def close(self) -> None:
        with self._running:
            self._raw.close()

    def _retry_while_busy(self, statement: str, parameters: Sequence[object], deadline: float | None) -> Sequence[Any]:
        """SQLite's own waiting backs off to 100 ms, so busy processes would starve the longest waiter."""
        while not self._failure:
            try:
                with self._running:
                    return self._raw.execute(statement, parameters).fetchall()
            except sqlite3.Error as error:
                deadline = deadline or time.monotonic() + self._lock_timeout
                if _is_busy(error) and time.monotonic() < deadline:
                    time.sleep(_POLL_SECONDS)
                else:
                    self._failure = error
        raise _as_fault(self._failure) from self._failure


class _Connections:
    """Idle connections. One that has failed is closed, so the next use finds the file as it is then."""

    def __init__(self, files: _Files, read_only: bool, lock_timeout: float) -> None:
        self._files, self._read_only, self._lock_timeout = files, read_only, lock_timeout
        self._idle: list[_Connection] = []
        self._closed = False
        after_fork(self, _Connections._start_afresh)

    def _start_afresh(self) -> None:
        self._idle = []
        self._files.forget_side_files()

    @contextlib.contextmanager
    def borrow(self) -> Iterator[_Connection]:
        if self._closed:
            raise Unavailable("the store is closed", code="store-unavailable")
        self._files.require_in_place()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = _Connection(self._files.database, self._read_only, self._lock_timeout)
        is_kept = False
        try:
            try:
                yield connection
            finally:
                is_kept = connection.reusable and not self._closed
        finally:  # also if that was interrupted
            if is_kept:
                self._idle.append(connection)
            else:
                self._files.forget_side_files()
                connection.close()
                self._close_idle()

    def query(self, statement: str, parameters: Sequence[object] = (), /) -> Sequence[Any]:
        with self.borrow() as connection:
            return connection.query(statement, parameters)

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                connection = self._idle.pop()
                self._files.forget_side_files()
                connection.close()


def _side_files(file: Path) -> list[Path]:
    return [Path(f"{file.resolve()}-{suffix}") for suffix in ("wal", "shm")]


def _identity(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 - every write asks six times
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _make_ready_for_writing(file: Path) -> bool:
    """Whether it may be written. Reading a read-only file leaves side files of its mode, which would outlast it."""
    if not _is_writable(file):
        return False
    for side in _side_files(file):
        with contextlib.suppress(OSError):
            if not side.stat().st_mode & stat.S_IWUSR:
                side.chmod(stat.S_IMODE(file.stat().st_mode))
    return True


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_busy(error: sqlite3.Error) -> bool:
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def _as_fault(error: sqlite3.Error) -> Fault:
    if _is_busy(error):
        return lock_timed_out()
    if str(error).startswith("Could not decode"):  # it goes on to quote the row, secrets and all
        error.args = ("a row is not UTF-8",)
        return damaged(str(error))
    passing = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
    if _primary_code(error) in passing:
        return Unavailable(f"the store cannot be used: {error}", code="store-unavailable")
    return Internal(f"the store failed: {error}", code="store-failed")
