"""The caller of a write that has no argument to name one."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from admission._core._request import ANONYMOUS, Identity
from admission._storage import setting

_caller = ContextVar[Identity | Callable[[], Identity]]("caller", default=ANONYMOUS)


@contextlib.contextmanager
def acting_as(identity: Identity | Callable[[], Identity]) -> Iterator[None]:
    """Name the caller of this thread's or task's writes to guarded tables, and to a control plane without `identity=`.

    A function is asked at each write.
    """
    if not (isinstance(identity, Identity) or callable(identity)):
        raise TypeError(f'acting_as takes an Identity, such as Identity("alice"), not a {type(identity).__name__}')
    with setting(_caller, identity):
        yield


def current_identity() -> Identity:
    return caller if isinstance(caller := _caller.get(), Identity) else caller()
