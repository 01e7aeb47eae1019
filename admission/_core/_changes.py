"""Who is writing, and what."""

import enum
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import attrs

from api_types import Metadata, Resource
from api_types._internal import EMPTY, FrozenDict, Key, Provenance, assemble, provenance

T = TypeVar("T")

_MISSING = Provenance(unreadable="it does not exist")


class Operation(enum.StrEnum):
    """What a write does to its object."""

    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    UPDATE_STATUS = "update-status"


def name_list(values: Iterable[str]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"expected a list of names, not the one string {values!r}")
    return tuple(values)


def _name_lists(values: Mapping[str, Iterable[str]]) -> Mapping[str, tuple[str, ...]]:
    return FrozenDict({key: name_list(each) for key, each in values.items()})


@attrs.frozen
class Identity:
    """Who is writing. `uid` and `extra` are as in a Kubernetes user, for an authenticator that knows them."""

    subject: str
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
        obj: Any = self.old if self.new is None else self.new
        return type(obj), obj.metadata.namespace, obj.metadata.name


def placeholder(key: Key) -> Resource:
    """Stands for an object that does not exist, so that a gate can refuse a caller who would else learn that."""
    vars(metadata := Metadata(namespace=key[1], name=key[2]))["provenance"] = _MISSING
    return cast(Resource, assemble(key[0], metadata, None, None))


def is_missing(obj: Resource | None) -> bool:
    return obj is not None and provenance(obj) is _MISSING


def is_placeholder(obj: Resource | None) -> bool:
    """Whether it has nothing but metadata, as it is missing or its row does not decode."""
    return obj is not None and obj.spec is None and bool(provenance(obj).unreadable)


class Batch:
    """The changes that are checked together, available as `request.batch`. A single write is a batch of one."""

    def __init__(self, changes: Sequence[Change], lasting: dict[object, Any]) -> None:
        self._changes, self._lasting = changes, lasting
        self._computed: dict[object, Any] = {}

    @property
    def changes(self) -> Sequence[Change]:
        """The changes in the order given, except those that the running admission's rollout exempts."""
        return self._changes

    def once(self, key: object, compute: Callable[[], T], *, lasting: bool = False) -> T:
        """Call `compute` once for the whole batch and return its result, so that a rule stays linear in batch size.

        Set `lasting` if the result is a dict that depends only on `store.after`. An audit then keeps it between pages.
        """
        known = self._lasting if lasting else self._computed
        if key not in known:
            known[key] = compute()
        value: T = known[key]
        return value
