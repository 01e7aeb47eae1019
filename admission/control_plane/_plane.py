from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack, cast

from admission._core import (
    Identity,
    Operation,
    Pipeline,
    QuietPipeline,
    Review,
    kinds_named_by,
    request_key,
    warn_of_mistakes,
    without_subclass,
)
from admission._storage import (
    Page,
    ReadSession,
    Store,
    SupportsChangeLog,
    SupportsKinds,
    namespaces_in,
    read_page,
    supports,
)
from admission.control_plane import _lifecycle as lifecycle
from admission.control_plane._audit import audit_store
from admission.control_plane._lifecycle import existing
from admission.control_plane._proposal import Apply, Create, DeleteAll, Modify, Proposal
from admission.control_plane._ties import Ties
from admission.control_plane._watch import AsyncWatch, Position, Watch
from admission.control_plane._write import Setting, Write, WriteOptions
from api_types import Resource
from api_types._internal import Key, R, Selector, describe, key_of
from fault import BadRequest, Fault

Patch: TypeAlias = Mapping[str, Any] | Callable[[R], R]


class WatchOptions(TypedDict, total=False):
    after: str | None
    labels: str | Mapping[str, str] | None
    fields: str
    timeout: float | None


class ControlPlane:
    """Reads and writes a store through a pipeline.

    The check and the write share one transaction, so rules across resources hold under concurrent writes. Every write
    takes the keywords of `WriteOptions` and returns the resulting object. A refused write raises a fault that has the
    class of its first denial and carries all the others.
    """

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        pipeline, kinds = without_subclass(pipeline), _kinds_of(store)
        self._store, self._pipeline = store, pipeline
        if kinds is not None and not isinstance(pipeline, QuietPipeline):
            warn_of_mistakes(pipeline.stages, kinds, stacklevel=2)
        ties = Ties(_kinds_of(pipeline) if kinds is None else kinds, kinds_named_by(pipeline.stages))
        self._setting = Setting(store, pipeline, ties, ties.check_owners)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R:
        """Return one object, or raise NotFound."""
        return cast(R, existing(ReadSession(self._store), _key(kind, namespace, name)))

    def list(
        self,
        kind: type[R],
        namespace: str | None = None,
        *,
        labels: str | Mapping[str, str] = "",
        fields: str = "",
        limit: int | None = None,
        after: str | None = None,
    ) -> Page[R]:
        """Return the objects that match `labels` and `fields`, in `namespace` or, if that is None, in all of them."""
        return read_page(self._store, kind, _within(kind, namespace), Selector(labels, fields), limit, after)

    def namespaces(self, kind: type[Resource]) -> Sequence[str]:
        """The namespaces that hold an object of `kind`, in order."""
        return namespaces_in(self._store, kind) if kind.namespaced else []

    @property
    def can_watch(self) -> bool:
        """Whether the store keeps a change log."""
        return supports(self._store, SupportsChangeLog)

    def watch(self, kind: type[R], namespace: str | None = None, **options: Unpack[WatchOptions]) -> Watch[R]:
        """Iterate over the changes committed after the version `after`.

        Without `after`, the watch starts with an event for each current object. It ends after `timeout` seconds, and
        raises `Gone` if it falls further behind than the change log reaches.
        """
        return Watch(self._position(kind, namespace, **options))

    def watch_async(
        self, kind: type[R], namespace: str | None = None, **options: Unpack[WatchOptions]
    ) -> AsyncWatch[R]:
        """The same as `watch`, for use with `async for`."""
        return AsyncWatch(self._position(kind, namespace, **options))

    def create(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        """Store a new object. If its name is taken, raise Conflict with the code `already-exists`."""

        return cast(R, self._write_one(Create(obj), options))

    def update(self, obj: R, *, uid: str | None = None, force: bool = False, **options: Unpack[WriteOptions]) -> R:
        """Replace everything but the status.

        If `obj` has a `resourceVersion`, or `uid` is given, it must match the stored object. With `force`, a stored
        object that no longer decodes is replaced too, and the write is checked as a create.
        """
        proposal = Modify(key_of(obj), Operation.UPDATE, lambda old: lifecycle.update(old, obj, uid), obj)
        proposal.force = force
        return cast(R, self._write_one(proposal, options))

    def update_status(self, obj: R, *, uid: str | None = None, **options: Unpack[WriteOptions]) -> R:
        """Replace the status and nothing else."""
        proposal = Modify(key_of(obj), Operation.UPDATE_STATUS, lambda old: lifecycle.status_update(old, obj, uid), obj)
        return cast(R, self._write_one(proposal, options))

    def patch(
        self, kind: type[R], namespace: str | None, name: str, patch: Patch[R], **options: Unpack[WriteOptions]
    ) -> R:
        """Update with a merge patch or a function of the stored object. It runs under the lock, so no write is lost."""
        key = _key(kind, namespace, name)
        proposal = Modify(key, Operation.UPDATE, lambda old: lifecycle.update(old, _patched(old, patch)))
        return cast(R, self._write_one(proposal, options))

    def patch_status(
        self, kind: type[R], namespace: str | None, name: str, patch: Patch[R], **options: Unpack[WriteOptions]
    ) -> R:
        """The same as `patch`, except that only changes to the status are kept."""
        key = _key(kind, namespace, name)
        proposal = Modify(key, Operation.UPDATE_STATUS, lambda old: lifecycle.status_update(old, _patched(old, patch)))
        return cast(R, self._write_one(proposal, options))

    def delete(
        self,
        kind: type[R],
        namespace: str | None,
        name: str,
        *,
        resource_version: str | None = None,
        uid: str | None = None,
        orphan: bool = False,
        force: bool = False,
        **options: Unpack[WriteOptions],
    ) -> R:
        """Delete an object and everything that cascades from it. A version or uid, if given, must match.

        It returns the object as it was or, if a finalizer keeps it, as it is now. With `orphan`, the objects that it
        owns are kept. With `force`, a stored object that no longer decodes is deleted too, and only gates and
        references are checked.
        """
        key = _key(kind, namespace, name)
        proposal = Modify(key, Operation.DELETE, lambda old: lifecycle.deletion(old, resource_version, uid))
        proposal.orphan, proposal.force = orphan, force
        return cast(R, self._write_one(proposal, options))

    def delete_all(
        self,
        kind: type[R],
        namespace: str | None,
        *,
        labels: str | Mapping[str, str] = "",
        fields: str = "",
        names: Container[str] | None = None,
        orphan: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Sequence[R]:
        """Delete the objects in `namespace` that match the selectors and any `names`, as one batch. Return them."""
        proposal = DeleteAll(kind, _key(kind, namespace, "")[1], Selector(labels, fields), names)
        proposal.orphan = orphan
        _conclude(reviews := Write(self._setting, proposal, options).perform(), options, unnamed=0)
        return [cast(R, review.object or review.request.old) for review in reviews[: proposal.count]]

    def apply(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource] = (),
        *,
        force: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Sequence[Resource]:
        """Create or update `objects` and delete `delete` in one transaction. Rules check the batch's end state."""
        proposal = Apply(objects, delete)
        proposal.force = force
        _conclude(reviews := Write(self._setting, proposal, options).perform(), options, unnamed=0)
        return [review.object for review in reviews[: len(proposal.objects)]]

    def sync(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource] = (),
        *,
        prune: Iterable[tuple[type[Resource], str | None]] = (),
        identity: Identity | None = None,
        dry_run: bool = False,
        force: bool = False,
        on_progress: Callable[[], object] | None = None,
    ) -> Sequence[Review[Any]]:
        """Like `apply`, for a trusted source such as files. It returns every review instead of raising a denial.

        A new object keeps its uid, and every object keeps its status. For each kind and namespace in `prune`, stored
        objects that are not in `objects` are deleted. A dry run takes no lock, so the store may be read-only.
        """
        proposal, options = (
            Apply(objects, delete, prune, trusted=True),
            WriteOptions(identity=identity, dry_run=dry_run),
        )
        proposal.force = force
        return Write(self._setting, proposal, options, on_progress, locks=not dry_run).perform()

    def audit(self, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
        """Review each stored object as if it were being created among the others. No lock is taken.

        Gates and remote rules are skipped. An object is refused if it no longer decodes, or has a field that its class
        lacks. A cycle or a duplicate is reported for at least one of its objects, and for more if they are on different
        pages.
        """
        return audit_store(self._store, self._pipeline, kinds)

    def _write_one(self, proposal: Proposal, options: WriteOptions) -> Resource:
        _conclude(reviews := Write(self._setting, proposal, options).perform(), options, unnamed=1)
        return cast(Resource, reviews[0].object or reviews[0].request.old)

    def _position(
        self,
        kind: type[R],
        namespace: str | None,
        after: str | None = None,
        labels: str | Mapping[str, str] | None = None,
        fields: str = "",
        timeout: float | None = None,
    ) -> Position[R]:
        return Position(self._store, kind, _within(kind, namespace), Selector(labels, fields), after, timeout)


class PlaneForFiles(ControlPlane):
    """Takes owners on trust: they are referenced by uid, which only a real store gives."""

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        super().__init__(store, pipeline)
        self._setting = self._setting._replace(last_check=lambda request: ())


def _kinds_of(holder: object) -> Collection[type[Resource]] | None:
    """A released store may mean anything by `kinds`."""
    kinds = holder.kinds if supports(holder, SupportsKinds) else None
    are_kinds = isinstance(kinds, Collection) and all(
        isinstance(each, type) and issubclass(each, Resource) for each in kinds
    )
    return kinds if are_kinds else None


def _within(kind: type[Resource], namespace: str | None) -> str | None:
    return namespace if kind.namespaced else None


def _key(kind: type[Resource], namespace: str | None, name: str) -> Key:
    if kind.namespaced and namespace is None:
        raise BadRequest(f"a {kind.kind} is in a namespace; say which")
    return kind, _within(kind, namespace), name


def _patched(old: Resource, patch: Patch[Any]) -> Resource:
    new: Resource = patch(old) if callable(patch) else old.patch(patch)
    if key_of(new) != key_of(old):
        raise BadRequest("a patch cannot change an object's name or namespace")
    return new


def _conclude(reviews: Sequence[Review[Any]], options: WriteOptions, unnamed: int) -> None:
    """A fault names its object, except in the first `unnamed` reviews, where the caller knows which is meant."""
    on_warning, denials = options.get("on_warning"), []
    for place, review in enumerate(reviews):
        if on_review := options.get("on_review"):
            on_review(review)
        if review.denials or (on_warning and review.warnings):
            resource = describe(request_key(review.request)) if place >= unnamed else None
            denials += [denial.replace(resource=resource) for denial in review.denials]
            for warning in review.warnings if on_warning else ():
                on_warning(warning.replace(resource=resource))  # type: ignore[misc]
    if denials:
        raise Fault.combine(denials)
