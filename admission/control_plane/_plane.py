import functools
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack, cast

import attrs

from admission._core import Identity, Operation, Phase, Pipeline, Review
from admission._declared import enforced_names, wired
from admission._storage import (
    Page,
    Reads,
    Store,
    as_name,
    change_log_of,
    kinds_of,
    namespaces_in,
    read_page,
    record_rules,
)
from admission.control_plane._audit import audit_store
from admission.control_plane._checking import Wiring
from admission.control_plane._dependencies import Dependencies
from admission.control_plane._edits import Edit, Edits
from admission.control_plane._queue import WriteQueue
from admission.control_plane._watch import AsyncWatch, Position, Watch
from admission.control_plane._write import CallerError, Write, WriteOptions
from api_types import Resource
from api_types._internal import Key, R, Selector, describe, key_of
from fault import BadRequest, Fault, NotFound

T = TypeVar("T")
Patch: TypeAlias = Mapping[str, Any] | Callable[[R], R]


class WatchOptions(TypedDict, total=False):
    """The keyword arguments of `watch`."""

    after: str | None
    labels: str | Mapping[str, str] | None
    fields: str
    timeout: float | None


class ControlPlane:
    """Reads and writes a store through a pipeline.

    The check and the write share one transaction, so rules across objects hold under concurrent writes. Every write
    takes the keywords of `WriteOptions` and returns the resulting object. A refused write raises its first error,
    whose `leaves()` are all of them.

    It adds the rules that the pipeline lacks to enforce what the kinds declare, and raises what `pipeline_for` raises
    for a mistake in wiring.
    """

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        are_all_known = bool(kinds_of(store) or pipeline.kinds)
        pipeline, kinds = wired(pipeline, kinds_of(store))
        self._store, self._queue = store, WriteQueue(store)
        self._wiring = Wiring(store, pipeline, Dependencies(kinds_of(store) or kinds, are_all_known))
        record_rules(store, {kind: enforced_names(pipeline, kind) for kind in kinds_of(store) or ()})

    def get(self, kind: type[R], namespace: str | None, name: str) -> R:
        """Return one object, or raise NotFound."""
        if (obj := Reads(self._store).get(*(key := _key(kind, namespace, name)))) is None:
            raise NotFound(f"{describe(key)} does not exist")
        return cast(R, obj)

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

    def check_current(self) -> None:
        """For a readiness probe. Raise Unavailable if the store has moved on, so that this process may not write."""
        if hasattr(self._store, "check_current"):
            self._store.check_current()

    @property
    def can_watch(self) -> bool:
        """Whether the store keeps a change log."""
        return change_log_of(self._store) is not None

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
        return cast(R, self._write_one(Edit(Operation.CREATE, key_of(obj), obj), options))

    def update(self, obj: R, *, uid: str | None = None, force: bool = False, **options: Unpack[WriteOptions]) -> R:
        """Replace everything but the status.

        If `obj` has a `resourceVersion`, or `uid` is given, it must match the stored object. With `force`, a stored
        object that no longer decodes is replaced too, and the write is checked as a create.
        """
        return cast(R, self._write_one(Edit(Operation.UPDATE, key_of(obj), obj, uid=uid), options, force=force))

    def update_status(self, obj: R, *, uid: str | None = None, **options: Unpack[WriteOptions]) -> R:
        """Replace the status and nothing else."""
        return cast(R, self._write_one(Edit(Operation.UPDATE_STATUS, key_of(obj), obj, uid=uid), options))

    def patch(
        self, kind: type[R], namespace: str | None, name: str, patch: Patch[R], **options: Unpack[WriteOptions]
    ) -> R:
        """Update with a merge patch or a function of the stored object. It runs under the lock, so no write is lost."""
        edit = Edit(Operation.UPDATE, _key(kind, namespace, name), patch=functools.partial(_patched, patch))
        return cast(R, self._write_one(edit, options))

    def patch_status(
        self, kind: type[R], namespace: str | None, name: str, patch: Patch[R], **options: Unpack[WriteOptions]
    ) -> R:
        """The same as `patch`, except that only changes to the status are kept."""
        edit = Edit(Operation.UPDATE_STATUS, _key(kind, namespace, name), patch=functools.partial(_patched, patch))
        return cast(R, self._write_one(edit, options))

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
        edit = Edit(Operation.DELETE, _key(kind, namespace, name), resource_version=resource_version, uid=uid)
        return cast(R, self._write_one(edit, options, force=force, orphan=orphan))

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
        selector = Selector(labels, fields)

        def matches(obj: Resource) -> bool:
            return selector.matches(obj.metadata) and (names is None or obj.metadata.name in names)

        edit = Edit(Operation.DELETE, _key(kind, namespace, ""), matches=matches)
        return self._write(Edits([edit], is_batch=True, orphan=orphan), options, lambda objects: objects)

    def apply(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource] = (),
        *,
        force: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Sequence[Resource]:
        """Create or update `objects` and delete `delete` in one transaction. Rules check the batch's end state."""
        puts = _puts(objects)
        edits = Edits([*puts, *_deletes(delete)], is_batch=True, force=force)
        return self._write(edits, options, lambda objects: objects[: len(puts)])

    def sync(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource] = (),
        *,
        prune: Iterable[tuple[type[Resource], str | None]] = (),
        may_prune: Callable[[Resource], bool] = lambda obj: True,
        identity: Identity | None = None,
        dry_run: bool = False,
        force: bool = False,
        on_progress: Callable[[], object] | None = None,
    ) -> Sequence[Review[Any]]:
        """Like `apply`, for a trusted source such as files. It returns every review instead of raising an error.

        A new object keeps its uid, and every object keeps its status. For each kind and namespace in `prune`, stored
        objects that are not in `objects` are deleted if `may_prune` agrees. A dry run takes no lock, so the store may
        be read-only.
        """
        edits = [*_puts(objects), *_deletes(delete)]
        named = {each.key for each in edits}

        def is_pruned(obj: Resource) -> bool:
            return key_of(obj) not in named and _call_back(may_prune, obj)

        edits += [Edit(Operation.DELETE, (kind, namespace, ""), matches=is_pruned) for kind, namespace in prune]
        options = WriteOptions(identity=identity, dry_run=dry_run)
        batch = Edits(edits, is_batch=True, trusted=True, force=force)
        progress = on_progress and functools.partial(_call_back, on_progress)
        write = Write(self._wiring, batch, options, progress, locks=not dry_run)
        return self._perform(write, lambda: write.outcome()[0])

    def audit(self, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
        """Review each stored object as if it were being created among the others. No lock is taken.

        Gates and remote rules are skipped. An object is refused if it no longer decodes, or has a field that its class
        lacks. A cycle or a duplicate is reported for at least one of its objects, and for more if they are on different
        pages.
        """
        return audit_store(self._wiring, kinds)

    def _write_one(self, edit: Edit, options: WriteOptions, *, force: bool = False, orphan: bool = False) -> Resource:
        edits = Edits([edit], force=force, orphan=orphan)
        return self._write(edits, options, lambda objects: cast(Resource, objects[0]))

    def _write(self, edits: Edits, options: WriteOptions, pick: Callable[[Sequence[Any]], T]) -> T:
        """`pick` gets the object of each change that was asked for: as it is now or, if it is gone, as it was."""

        def result() -> T:
            reviews, asked = write.outcome()
            _conclude(reviews, options, unnamed=0 if edits.is_batch else 1)
            return pick([each.request.old if each.object is None else each.object for each in reviews[:asked]])

        return self._perform(write := Write(self._wiring, edits, options), result)

    def _perform(self, write: Write, result: Callable[[], T]) -> T:
        """Every method that writes ends here, and does nothing before that could block."""
        self._queue.perform(write)
        return result()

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
    """Runs only some `phases`, and takes owners on trust: they are referenced by uid, which only a real store gives."""

    def __init__(self, store: Store, pipeline: Pipeline, phases: Collection[Phase]) -> None:
        super().__init__(store, pipeline)
        self._wiring = attrs.evolve(self._wiring, phases=phases, checks_owners=False)


def _within(kind: type[Resource], namespace: str | None) -> str | None:
    return as_name(namespace) if kind.namespaced else None


def _key(kind: type[Resource], namespace: str | None, name: str) -> Key:
    if kind.namespaced and namespace is None:
        raise BadRequest(f"every {kind.kind} is in a namespace; say which")
    return kind, _within(kind, namespace), as_name(name)


def _puts(objects: Iterable[Resource]) -> list[Edit]:
    return [Edit(None, key_of(obj), obj) for obj in objects]


def _deletes(objects: Iterable[Resource]) -> list[Edit]:
    return [
        Edit(Operation.DELETE, key_of(obj), resource_version=obj.metadata.resource_version, uid=obj.metadata.uid)
        for obj in objects
    ]


def _call_back(function: Callable[..., T], *arguments: object) -> T:
    """What the caller's own code raises must reach the caller, and not pass for a failure of the store."""
    try:
        return function(*arguments)
    except Fault:
        raise
    except Exception as error:
        raise CallerError from error


def _patched(patch: Patch[Any], old: Resource) -> Resource:
    new = _call_back(patch, old) if callable(patch) else _call_back(old.patch, patch)
    if not isinstance(new, Resource):
        raise CallerError from TypeError(f"a patch function must return the {old.kind}, not {type(new).__name__}")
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
            resource = describe(review.request.key) if place >= unnamed else None
            denials += [denial.replace(resource=resource) for denial in review.denials]
            for warning in review.warnings if on_warning else ():
                on_warning(warning.replace(resource=resource))  # type: ignore[misc]
    if denials:
        raise Fault.combine(denials)
