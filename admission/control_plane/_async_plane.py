"""The control plane for asyncio. Its methods are those of the blocking plane, and differ only in how they wait."""

import functools
import itertools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar, Unpack, cast

from admission._core import Pipeline, Review
from admission._storage import Store, on_thread
from admission.control_plane._plane import ControlPlane, WatchOptions
from admission.control_plane._watch import AsyncWatch
from admission.control_plane._write import Write
from api_types import Resource
from api_types._internal import R

P = ParamSpec("P")
T = TypeVar("T")
_Blocking: TypeAlias = Callable[Concatenate[ControlPlane, P], T]
_Async: TypeAlias = Callable[Concatenate["AsyncControlPlane", P], Coroutine[Any, Any, T]]

_AUDITED_AT_ONCE = 1000


class _Deferring(ControlPlane):
    """A method that writes gives a coroutine for its result."""

    def __init__(self, plane: ControlPlane) -> None:
        self._wiring, self._queue = plane._wiring, plane._queue

    def _perform(self, write: Write, result: Callable[[], T]) -> T:
        async def perform() -> T:
            await self._queue.perform_async(write)
            return result()

        return cast(T, perform())


def _awaitable(method: _Blocking[P, T], *, writes: bool = False) -> _Async[P, T]:
    @functools.wraps(method)
    async def call(self: "AsyncControlPlane", /, *arguments: P.args, **options: P.kwargs) -> T:
        own = getattr(self._plane, method.__name__)
        if writes and getattr(own, "__func__", None) is method:
            return await cast(Coroutine[Any, Any, T], method(self._deferring, *arguments, **options))
        return cast(T, await on_thread(lambda: own(*arguments, **options)))  # a read, or a host's override

    return call


class AsyncControlPlane:
    """`ControlPlane` with coroutines. It never blocks the loop, and waiting calls hold no thread.

    Rules see the caller's context variables, and an async remote rule or prober runs on the caller's loop. A write that
    is cancelled before its commit begins is not stored.
    """

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._plane = ControlPlane(store, pipeline)
        self._deferring = _Deferring(self._plane)

    get = _awaitable(ControlPlane.get)
    list = _awaitable(ControlPlane.list)
    namespaces = _awaitable(ControlPlane.namespaces)
    check_current = _awaitable(ControlPlane.check_current)
    create = _awaitable(ControlPlane.create, writes=True)
    update = _awaitable(ControlPlane.update, writes=True)
    update_status = _awaitable(ControlPlane.update_status, writes=True)
    patch = _awaitable(ControlPlane.patch, writes=True)
    patch_status = _awaitable(ControlPlane.patch_status, writes=True)
    delete = _awaitable(ControlPlane.delete, writes=True)
    delete_all = _awaitable(ControlPlane.delete_all, writes=True)
    apply = _awaitable(ControlPlane.apply, writes=True)
    sync = _awaitable(ControlPlane.sync, writes=True)

    @property
    def can_watch(self) -> bool:
        """Whether the store keeps a change log."""
        return self._plane.can_watch

    def watch(self, kind: type[R], namespace: str | None = None, **options: Unpack[WatchOptions]) -> AsyncWatch[R]:
        """`ControlPlane.watch`, for use with `async for`."""
        return self._plane.watch_async(kind, namespace, **options)

    async def audit(self, kinds: Iterable[type[Resource]]) -> AsyncIterator[Review[Any]]:
        """`ControlPlane.audit`, for use with `async for`."""
        reviews = self._plane.audit(kinds)
        while some := await on_thread(lambda: [*itertools.islice(reviews, _AUDITED_AT_ONCE)]):
            for review in some:
                yield review


class _SharingQueue(AsyncControlPlane):
    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._deferring = plane, _Deferring(plane)


def async_plane_of(plane: ControlPlane) -> AsyncControlPlane:
    """The two share a queue, so that their writes are combined."""
    return _SharingQueue(plane)


def blocking_plane_of(plane: AsyncControlPlane) -> ControlPlane:
    return plane._plane
