"""What a fork does to locks, threads and connections: the child gets copies that it must not use."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_restarts = weakref.WeakValueDictionary[tuple[int, Callable[[Any], object]], Any]()
_guards: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_forking = threading.RLock()
_held: "list[threading.RLock]" = []
_pipe: list[int] = []


def after_fork(obj: T, method: Callable[[T], object]) -> None:
    """Call `method(obj)` in the child of every fork, for as long as `obj` lives.

    Pass `Class.method`, since a bound one would keep `obj` alive. It must not wait, and should start no thread.
    """
    _restarts[id(obj), method] = obj


def fork_guard() -> "threading.RLock":
    """A lock for short steps that a child must not find half done.

    A fork waits for it, and no thread of the parent gets it again until the child has made its `after_fork` calls.
    """
    with _forking:
        _guards.add(guard := threading.RLock())
    return guard


def _before() -> None:
    _forking.acquire()
    for guard in tuple(_guards):
        guard.acquire()
        _held.append(guard)
    if _held:
        _pipe.extend(os.pipe())


def _in_parent() -> None:
    try:
        if _pipe:
            os.close(_pipe.pop())
            os.read(_pipe[0], 1)  # until the child closes its end
    finally:
        _release()


def _in_child() -> None:
    with contextlib.ExitStack() as calls:  # which makes them all, even if one raises
        calls.callback(_release)
        for (_, method), obj in reversed([*_restarts.items()]):
            calls.callback(method, obj)


def _release() -> None:
    while _pipe:
        os.close(_pipe.pop())
    while _held:
        _held.pop().release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
