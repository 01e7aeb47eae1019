import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import psycopg

from admission._storage import Wake
from admission.stores._postgres_wire import Session
from admission.stores._rows import RowReader, Sql
from admission.stores._sql_log import SqlLog, from_notice

_PAUSE = 0.5


class ListeningLog(SqlLog):
    """Hears of the commits of other processes too. Behind a pooler it hears nothing, and polling takes over."""

    def __init__(self, sql: Sql, rows: RowReader, is_format_2: bool, settings: dict[str, Any]) -> None:
        super().__init__(sql, rows, is_format_2)
        self._settings = settings

    @contextlib.contextmanager
    def waking(self, wake: Wake) -> Iterator[None]:
        threading.Thread(target=self._listen, args=(wake, done := threading.Event()), daemon=True).start()
        try:
            with super().waking(wake):
                yield
        finally:
            done.set()

    def _listen(self, wake: Wake, done: threading.Event) -> None:
        while not done.is_set():
            with contextlib.suppress(psycopg.Error), Session.connect(**self._settings, autocommit=True) as connection:
                if connection.is_behind_pooler():
                    return
                connection.execute("LISTEN admission_log")
                while not done.is_set():
                    for notification in connection.notifies(timeout=_PAUSE):
                        wake([from_notice(notification.payload)])
            done.wait(_PAUSE)
