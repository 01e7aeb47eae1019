"""Threads that are used again. Unlike those of a pool they have no limit, end when idle, and never hold up an exit."""

import contextvars
import os
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

_Inbox: TypeAlias = "queue.SimpleQueue[Callable[[], object]]"

_IDLE_SECONDS = 2
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def start(work: Callable[[], object]) -> None:
    """Call `work` on another thread, with the caller's context variables. It must not raise."""
    try:
        inbox = _idle.pop()
    except IndexError:
        threading.Thread(target=_serve, args=(inbox := queue.SimpleQueue(),), name="admission", daemon=True).start()
    inbox.put(partial(contextvars.copy_context().run, work))


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except queue.Empty:
            try:
                return _idle.remove(inbox)
            except ValueError:  # it has just been taken
                continue
