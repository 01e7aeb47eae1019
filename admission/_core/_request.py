import functools
import operator
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

import attrs

from admission._core._changes import ANONYMOUS, Batch, Change, Identity, Operation
from admission._core._context import Context, ContextView, NoReads
from admission._core._overridable import overridable
from admission._core._rollout import Mode
from admission._storage import ReadSession, StoreReader, StoreView
from api_types import GVK, Resource
from api_types._internal import Key, R, key_of
from fault import Invalid

T = TypeVar("T")

_GIVEN = "_given_store"


@attrs.frozen(init=False, slots=False, eq=False)
class Request(Generic[R]):
    """One write, as an admission sees it."""

    operation: Operation
    gvk: GVK
    """The kind that the write is meant for. An object of another kind is refused."""
    object: R
    """The object that would be stored. It is None on delete, though its type does not say so."""
    old: R | None
    """The object that is stored now. It is None on create, and always set otherwise."""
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
        fields = vars(self)
        fields["operation"] = operation if type(operation) is Operation else Operation(operation)
        fields["gvk"], fields["object"], fields["old"] = gvk, object, old
        fields["identity"], fields["dry_run"] = identity or ANONYMOUS, dry_run
        fields["store" if isinstance(store, ContextView) and store.key == key_of(subject) else _GIVEN] = store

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
        return request_key(self)[1]

    @property
    def name(self) -> str:
        """The name of the object, on any operation."""
        return request_key(self)[2]

    @overridable
    def batch(self) -> Batch:
        """The changes that are checked together with this one, for a rule whose verdict depends on their order."""
        return batch_of(self)

    @overridable
    def admissions(self) -> Sequence[Any]:
        """The admissions that are enforced on this kind and operation, for a rule that must agree with another."""
        return admissions_of(self)

    def warn(self, message: str, field: str | None = None) -> None:
        """Give the caller a warning without refusing the write. Keep secrets out of the message."""
        context = view_of(self).context
        name = context.stage.name if context.stage else ""
        context.warnings += (Invalid(message, code="warning", field=field, admission=name),)

    def wait(self, value: T | Awaitable[T]) -> T:
        """Wait for an awaitable on the loop of `admit_async`, and return its result. Other values pass through."""
        return view_of(self).context.before.waiter.wait(value)


def _own_view(request: Request[Any]) -> ContextView:
    """For a request outside any run, which most never are: a run gives its own copy a view."""
    (context := Context(ReadSession(vars(request)[_GIVEN]))).show([request])
    return ContextView(context, request_key(request))


Request.store = functools.cached_property(_own_view)  # type: ignore[assignment]
vars(Request)["store"].__set_name__(Request, "store")
view_of: Callable[[Request[Any]], ContextView] = operator.attrgetter("store")


def batch_of(request: Request[Any]) -> Batch:
    """`request.batch`, even where a host's subclass has an attribute of its own under that name."""
    return view_of(request).context.batch()


def admissions_of(request: Request[Any]) -> Sequence[Any]:
    """The same for `request.admissions`."""
    enforced = (each.admission for each in view_of(request).context.stages if each.rollout.mode is Mode.ENFORCE)
    return [each for each in enforced if each.handles(request.gvk, request.operation)]


def store_behind(request: Request[Any]) -> StoreReader | None:
    """A request from inside a batch keeps its view of it. Any other reads afresh each time that it is run."""
    if (view := vars(request).get("store")) is None:
        return vars(request)[_GIVEN]  # type: ignore[no-any-return]
    return view if view.context.is_batch else view.context.before.store  # type: ignore[no-any-return]


def request_key(request: Request[Any]) -> Key:
    subject: Any = request.old if request.object is None else request.object
    return type(subject), subject.metadata.namespace, subject.metadata.name


def request_is_remote(request: Request[Any]) -> bool:
    return isinstance(view_of(request).context.before, NoReads)


def change_of(request: Request[Any]) -> Change:
    return Change(request.operation, request.old, request.object)


def request_with(request: Request[R], **changes: Any) -> Request[R]:
    """A copy that keeps the class and the attributes of a host's own subclass."""
    copy = object.__new__(type(request))
    object.__setattr__(copy, "__dict__", request.__dict__ | changes)
    return copy


def contradiction(request: Request[Any]) -> str | None:
    """How the request disagrees with itself, if it does."""
    obj, old, operation = request.object, request.old, request.operation
    if (obj is None) != (operation == "delete") or (old is None) != (operation == "create"):
        return "a create has only an object, a delete only the old one, and an update both"
    for each in (obj, old):
        if each is not None and each.gvk != request.gvk:
            return f"this request is for a {request.gvk.kind}, but its object is a {each.api_version} {each.kind}"
    if obj and old and (obj.metadata.namespace, obj.metadata.name) != (old.metadata.namespace, old.metadata.name):
        return "an update cannot change an object's name or namespace"
    return None
