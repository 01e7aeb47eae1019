import enum
from collections.abc import Awaitable, Iterable
from typing import Any, Generic, Self, TypeVar

import attrs

from admission._storage import ChangeSet, Reads, StoreReader, StoreView
from api_types import GVK, Resource
from api_types._internal import Key, R, key_of

T = TypeVar("T")


class Operation(enum.StrEnum):
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    UPDATE_STATUS = "update-status"


def names(values: Iterable[str]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"expected a list of names, not the one string {values!r}")
    return tuple(values)


@attrs.frozen
class Identity:
    """Who is writing."""

    subject: str
    groups: tuple[str, ...] = attrs.field(default=(), converter=names)


ANONYMOUS = Identity("anonymous")


@attrs.frozen(init=False, slots=False, eq=False)
class Request(Generic[R]):
    """One write, as an admission sees it."""

    operation: Operation
    gvk: GVK
    """The kind that the route is for. An object of another kind is refused."""
    object: R
    """What would be stored. It is None on delete, though typed for the rules that never see one."""
    old: R | None
    """What is stored now: None on create, and always set otherwise."""
    identity: Identity
    dry_run: bool
    store: StoreView = attrs.field(repr=False)

    def __init__(
        self,
        operation: Operation,
        gvk: GVK,
        object: R | None = None,
        old: R | None = None,
        identity: Identity | None = None,
        dry_run: bool = False,
        store: StoreReader | None = None,
    ) -> None:
        subject = old if object is None else object
        if not isinstance(subject, Resource):
            raise TypeError("a request needs a resource; decode a document with its kind's from_dict()")
        key = key_of(subject)
        if not (isinstance(store, StoreView) and store._key == key):  # noqa: SLF001
            store = StoreView(ChangeSet(Reads(store)), key)
        operation = operation if type(operation) is Operation else Operation(operation)
        identity = identity or ANONYMOUS
        vars(self).update(
            operation=operation, gvk=gvk, object=object, old=old, identity=identity, dry_run=dry_run, store=store
        )

    @staticmethod
    def create(
        obj: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        return Request(Operation.CREATE, obj.gvk, obj, None, identity, dry_run, store)

    @staticmethod
    def update(
        obj: R, old: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        return Request(Operation.UPDATE, obj.gvk, obj, old, identity, dry_run, store)

    @staticmethod
    def delete(
        old: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        return Request(Operation.DELETE, old.gvk, None, old, identity, dry_run, store)

    @property
    def namespace(self) -> str | None:
        """The namespace of the object, on any operation."""
        return self._key[1]

    @property
    def name(self) -> str:
        """The name of the object, on any operation."""
        return self._key[2]

    @property
    def _key(self) -> Key:
        return self.store._key  # noqa: SLF001

    @property
    def _changes(self) -> ChangeSet:
        return self.store._set  # noqa: SLF001

    def wait(self, value: T | Awaitable[T]) -> T:
        """The result of an awaitable, run on the loop of `admit_async`. Any other value is returned as it is."""
        return self._changes.reads.waiter.wait(value)

    def _with(self, **changes: Any) -> Self:
        copy = Request.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy
