"""Who is writing, and what."""

import enum
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, cast

import attrs

from admission._core._view import StoreView, Timeline
from admission._storage import NO_LOOP, Reads, StoreReader, Waiter, as_name
from api_types import GVK, Metadata, Resource
from api_types._internal import EMPTY, FrozenDict, Key, Provenance, R, assemble, key_of, provenance, with_metadata
from fault import Fault, Invalid

T = TypeVar("T")
R_co = TypeVar("R_co", bound=Resource, covariant=True)

_MISSING = Provenance(unreadable="it does not exist")


class Operation(enum.StrEnum):
    """What a write does to its object."""

    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    UPDATE_STATUS = "update-status"


def name_list(values: Iterable[str | int]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"expected a list of names, not the one string {values!r}")
    return tuple(map(as_name, values))


def _name_lists(values: Mapping[str, Iterable[str]]) -> Mapping[str, tuple[str, ...]]:
    return FrozenDict({key: name_list(each) for key, each in values.items()})


def _subject(value: str | int) -> str:
    return cast(str, as_name(value))


@attrs.frozen
class Identity:
    """Who is writing. `uid` and `extra` are as in a Kubernetes user, for an authenticator that knows them."""

    subject: str = attrs.field(converter=_subject)
    groups: tuple[str, ...] = attrs.field(default=(), converter=name_list)
    uid: str | None = attrs.field(default=None, kw_only=True, repr=False)
    extra: Mapping[str, tuple[str, ...]] = attrs.field(default=EMPTY, converter=_name_lists, kw_only=True, repr=False)


ANONYMOUS = Identity("anonymous")


class Change(NamedTuple):
    """One write of a batch. `old` is None on create, and `new` is None on delete."""

    operation: Operation
    old: Resource | None
    new: Resource | None

    @property
    def key(self) -> Key:
        """The object's kind, namespace and name, as `store.get` takes them."""
        return key_of(cast(Resource, self.old if self.new is None else self.new))


@attrs.frozen(eq=False, repr=False)
class Batch:
    """The changes that are checked together, available as `request.batch`. A single write is a batch of one."""

    changes: Sequence[Change]
    """The changes in the order given, except those that the running rule's rollout exempts."""
    _lasting: dict[object, Any] = attrs.field(factory=dict)
    _computed: dict[object, Any] = attrs.field(factory=dict, init=False)

    def once(self, key: object, compute: Callable[[], T], *, lasting: bool = False) -> T:
        """Call `compute` once for the whole batch and return its result, so that a rule stays linear in batch size.

        Set `lasting` if the result is a dict that depends only on `store.after`. An audit then keeps it between pages.
        """
        known = self._lasting if lasting else self._computed
        if key not in known:
            known[key] = compute()
        return cast(T, known[key])


@attrs.define(eq=False, repr=False, kw_only=True)
class Call(StoreView):
    """The view that one call of one rule gets, with all else that its request has only during that call."""

    batch: Batch
    admissions: Callable[[GVK, Operation], Sequence[Any]] = lambda gvk, operation: ()
    waiter: Waiter = NO_LOOP
    warnings: list[Fault] = attrs.field(factory=list)

    @property
    def is_remote(self) -> bool:
        return self._timeline is None

    def is_for(self, key: Key) -> bool:
        return self._key == key


def _or_anonymous(identity: Identity | None) -> Identity:
    return ANONYMOUS if identity is None else identity


def _operation(value: Operation | str) -> Operation:
    return value if isinstance(value, Operation) else Operation(value)


@attrs.frozen(eq=False)
class Request(Generic[R_co]):
    """One write, as a rule sees it."""

    operation: Operation = attrs.field(converter=_operation)
    gvk: GVK
    """The kind that the write is meant for. An object of another kind is refused."""
    object: R_co = cast(Any, None)
    """The object that would be stored. It is None on delete, though its type does not say so."""
    old: R_co | None = None
    """The object that is stored now. It is None on create, and always set otherwise."""
    identity: Identity = attrs.field(default=None, converter=_or_anonymous)
    dry_run: bool = False
    _store: StoreReader | None = attrs.field(default=None, repr=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.old if self.object is None else self.object, Resource):
            raise TypeError("a request needs a resource; decode a document with its kind's from_dict()")

    @staticmethod
    def create(
        obj: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        """A request to create `obj`."""
        return Request(Operation.CREATE, obj.gvk, obj, None, identity, dry_run, store)

    @staticmethod
    def update(
        obj: R, old: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        """A request to replace `old` with `obj`."""
        return Request(Operation.UPDATE, obj.gvk, obj, old, identity, dry_run, store)

    @staticmethod
    def delete(
        old: R, *, store: StoreReader | None = None, identity: Identity | None = None, dry_run: bool = False
    ) -> "Request[R]":
        """A request to delete `old`."""
        return Request(Operation.DELETE, old.gvk, cast(R, None), old, identity, dry_run, store)

    @property
    def key(self) -> Key:
        """The object's kind, namespace and name, on any operation."""
        return key_of(cast(R_co, self.old) if self.object is None else self.object)

    @property
    def namespace(self) -> str | None:
        """The namespace of the object, on any operation."""
        return self.key[1]

    @property
    def name(self) -> str:
        """The name of the object, on any operation."""
        return self.key[2]

    @property
    def change(self) -> Change:
        """The operation, with the old and the new object."""
        return Change(self.operation, self.old, self.object)

    @property
    def store(self) -> StoreView:
        """The stored objects. In a control plane, they can be read only until the transaction ends."""
        return self._call()

    @property
    def batch(self) -> Batch:
        """The changes that are checked together with this one, for a rule whose verdict depends on their order."""
        return self._call().batch

    @property
    def admissions(self) -> Sequence[Any]:
        """The rules that are enforced on this kind and operation, for a rule that must agree with another."""
        return self._call().admissions(self.gvk, self.operation)

    def warn(self, message: str, field: str | None = None) -> None:
        """Give the caller a warning without refusing the write. Keep secrets out of the message."""
        self._call().warnings.append(Invalid(message, code="warning", field=field))

    def wait(self, value: T | Awaitable[T]) -> T:
        """Wait for an awaitable on the loop of `admit_async`, and return its result. Other values pass through."""
        return self._call().waiter.wait(value)

    def _call(self) -> Call:
        """Outside a pipeline, as when a test calls a rule itself, the request is a batch of one."""
        if isinstance(self._store, Call) and self._store.is_for(self.key):
            return self._store
        timeline = Timeline(Reads.of(self._store), {self.key: (self.old, self.object)})
        return Call(timeline, self.key, batch=Batch((self.change,)))


def store_of(request: Request[Any]) -> StoreReader | None:
    """What was given as `store=`."""
    return request._store  # noqa: SLF001


def placeholder(key: Key) -> Resource:
    """Stands for an object that does not exist, so that a gate can refuse a caller who would else learn that."""
    empty: Resource = assemble(key[0], Metadata(namespace=key[1], name=key[2]), None, None)
    return with_metadata(empty, provenance=_MISSING)


def is_placeholder(obj: Resource | None) -> bool:
    return obj is not None and provenance(obj) is _MISSING
