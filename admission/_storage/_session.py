import contextlib
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from typing import Any

from admission._storage._index import ObjectIndex
from admission._storage._protocols import (
    StoreReader,
    SupportsCount,
    SupportsGet,
    SupportsItemIndex,
    SupportsObjection,
    SupportsOwnedKinds,
    SupportsReferrers,
    SupportsTotal,
    supports,
)
from admission._storage._waiting import NO_LOOP, Cancelled, Waiter
from api_types import Resource
from api_types._internal import Key, R, Unreadable, kind_info
from fault import Fault, Gone, Internal, Unavailable


def store_failure(error: Exception) -> Fault:
    """What to raise for an error out of a store. Even a `NotFound` of its own is no verdict on the write."""
    if isinstance(error, Internal | Unavailable):
        return error
    failure = Internal("the store failed", code="store-failed")
    failure.__cause__ = error
    return failure


@contextlib.contextmanager
def failing_as_store() -> Iterator[None]:
    try:
        yield
    except Gone:
        raise
    except Exception as error:
        failure = store_failure(error)
        raise failure from failure.__cause__


class ReadSession:
    """One write's reads of any store. A read that the store lacks is answered from one `list` for each kind."""

    def __init__(self, store: StoreReader | None, waiter: Waiter = NO_LOOP) -> None:
        self.store, self.waiter = store, waiter
        self.failure: Fault | None = None
        """Kept here, so that it refuses the write even if a rule catches it or only warns."""
        self._got: dict[Key, Any] = {}
        self._listed: dict[object, ObjectIndex] = {}

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        if not supports(self.store, SupportsGet):
            return self._index(kind, namespace).get(kind, namespace, name)
        if (key := (kind, namespace, name)) not in self._got:  # or each mention of one large object would decode it
            found = self._ask("get", kind, namespace, name)
            self._got[key] = found if found is None or isinstance(found, kind) else next(self._each(kind, [found]))
        got: R | None = self._got[key]
        return got

    def list(self, kind: type[R], namespace: str | None) -> Iterator[R]:
        return self._index(kind, namespace).list(kind, namespace)

    def count(self, kind: type[R], namespace: str | None) -> int:
        if not supports(self.store, SupportsCount):
            return self._index(kind, namespace).count(kind, namespace)
        if isinstance(count := self._ask("count", kind, namespace), int):
            return count
        self.failure = store_failure(TypeError(f"asked for a count, the store gave a {type(count).__name__}"))
        raise self.failure

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        if "\0" in path:
            return self._item_referrers(kind, namespace, path, value)
        if not supports(self.store, SupportsReferrers) or path not in kind_info(kind).indexed_paths:
            return self._index(kind, namespace).referrers(kind, namespace, path, value)
        return self._each(kind, self._ask("referrers", kind, namespace, path, value))

    def total(self, kind: type[R], namespace: str | None, path: str) -> Fraction:
        if not supports(self.store, SupportsTotal) or path not in kind_info(kind).summed_paths:
            return self._index(kind, namespace).total(kind, namespace, path)
        return Fraction(self._ask("indexed_total", kind, namespace, path))

    def objection(self, old: Resource | None, new: Resource | None) -> Fault | None:
        return self._ask("objection", old, new) if supports(self.store, SupportsObjection) else None

    def owned_kinds(self, owner: Resource) -> Collection[type[Resource]] | None:
        """None if the store cannot tell."""
        return self._ask("owned_kinds", owner) if supports(self.store, SupportsOwnedKinds) else None

    def _item_referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        if supports(self.store, SupportsItemIndex):
            return self._each(kind, self._ask("item_referrers", kind, namespace, path, value))
        of_target = (kind, namespace, path.partition("\0")[0], value.partition("\0")[0])
        if of_target not in self._listed:
            self._listed[of_target] = ObjectIndex(self.referrers(*of_target))
        return self._listed[of_target].referrers(kind, namespace, path, value)

    def _index(self, kind: type[R], namespace: str | None) -> ObjectIndex:
        if (kind, namespace) not in self._listed:
            self._listed[kind, namespace] = ObjectIndex(self._each(kind, self._ask("list", kind, namespace)))
        return self._listed[kind, namespace]

    def _ask(self, method: str, *arguments: object) -> Any:
        if self.waiter.cancelled:
            raise Cancelled
        try:
            if self.store is None:
                raise Internal("a rule needs the stored objects; build the request with store=", code="no-store")
            answer = getattr(self.store, method)(*arguments)
            return answer if self.waiter is NO_LOOP and not hasattr(answer, "__await__") else self.waiter.wait(answer)
        except Exception as error:
            if isinstance(error, Unreadable) or (isinstance(error, Internal) and error.code == "unknown-kind"):
                raise  # the store is sound, and the rule may know what to do
            self.failure = store_failure(error)
        raise self.failure

    def _each(self, kind: type[R], objects: Iterable[R]) -> Iterator[R]:
        """A store may read lazily, and so fail part of the way."""
        try:
            for obj in objects:
                if not isinstance(obj, kind):
                    raise TypeError(f"asked for {kind.kind} objects, the store gave a {type(obj).__name__}")
                yield obj
                if self.waiter.cancelled:
                    raise Cancelled
        except Unreadable:
            raise
        except Exception as error:
            self.failure = store_failure(error)
        else:
            return
        raise self.failure
