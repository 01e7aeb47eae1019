import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Unpack, cast

from admission._core import Identity, Operation, Pipeline, QuietPipeline, Review, request_key, warn_of_mistakes
from admission._storage import Page, ReadSession, Store, SupportsKinds, read_page, supports
from admission.control_plane import _lifecycle as lifecycle
from admission.control_plane._audit import audit_store
from admission.control_plane._lifecycle import existing
from admission.control_plane._proposal import Apply, Create, Modify, Proposal
from admission.control_plane._write import Write, WriteOptions
from api_types import Resource
from api_types._internal import Key, R, describe, key_of
from fault import BadRequest, Fault


class ControlPlane:
    """A store behind a pipeline. Check and write share one transaction, so rules across resources cannot race.

    Every write takes the keywords of `WriteOptions`, and returns the resulting object. A refusal has the class of its
    first denial and carries all of them.
    """

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._store, self._pipeline = store, pipeline
        kinds = store.kinds if supports(store, SupportsKinds) else None  # a released store may mean anything by it
        if _are_kinds(kinds) and not isinstance(pipeline, QuietPipeline):
            warn_of_mistakes(pipeline.stages, kinds, stacklevel=2)

    def get(self, kind: type[R], namespace: str | None, name: str) -> R:
        """Raises NotFound."""
        return cast(R, existing(ReadSession(self._store), _key(kind, namespace, name)))

    def list(
        self,
        kind: type[R],
        namespace: str | None = None,
        *,
        labels: str | Mapping[str, str] = "",
        limit: int | None = None,
        after: str | None = None,
    ) -> Page[R]:
        """The objects in `namespace`, or in all, that match the selector `labels`."""
        return read_page(self._store, kind, namespace if kind.namespaced else None, labels, limit, after)

    def create(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        return cast(R, self._write_one(Create(obj), options))

    def update(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        """Replace all but the status. If `obj` has a `resourceVersion`, it must be the stored one."""
        proposal = Modify(key_of(obj), Operation.UPDATE, lambda old: lifecycle.update(old, obj), obj)
        return cast(R, self._write_one(proposal, options))

    def update_status(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        """Replace the status and nothing else."""
        proposal = Modify(key_of(obj), Operation.UPDATE_STATUS, lambda old: lifecycle.status_update(old, obj), obj)
        return cast(R, self._write_one(proposal, options))

    def patch(
        self, kind: type[R], namespace: str | None, name: str, patch: Mapping[str, Any], **options: Unpack[WriteOptions]
    ) -> R:
        """Update by a merge patch, applied under the lock, so that no other write is lost."""
        key = _key(kind, namespace, name)
        proposal = Modify(key, Operation.UPDATE, lambda old: lifecycle.update(old, _patched(old, patch)))
        return cast(R, self._write_one(proposal, options))

    def patch_status(
        self, kind: type[R], namespace: str | None, name: str, patch: Mapping[str, Any], **options: Unpack[WriteOptions]
    ) -> R:
        """As `patch`, but only what it does to the status counts."""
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
        **options: Unpack[WriteOptions],
    ) -> R:
        """Delete the object if it has this version and uid, and return it as it was."""
        key = _key(kind, namespace, name)
        proposal = Modify(key, Operation.DELETE, lambda old: lifecycle.deletion(old, resource_version, uid))
        return cast(R, self._write_one(proposal, options))

    def apply(
        self, objects: Iterable[Resource], delete: Iterable[Resource] = (), **options: Unpack[WriteOptions]
    ) -> Sequence[Resource]:
        """Create or update `objects` and delete `delete` as one batch: all or nothing, checked by its end state."""
        reviews = self._write(proposal := Apply(objects, delete), options)
        _conclude(reviews, options, name_objects=True)
        return [review.object for review in reviews[: len(proposal.objects)]]

    def sync(
        self,
        objects: Iterable[Resource],
        delete: Iterable[Resource] = (),
        *,
        prune: Iterable[tuple[type[Resource], str | None]] = (),
        identity: Identity | None = None,
        dry_run: bool = False,
        on_progress: Callable[[], object] | None = None,
    ) -> Sequence[Review[Any]]:
        """`apply` for a source that you trust, such as files. It returns every review, and raises for no denial.

        A new object keeps its uid, and any object its status. For each kind and namespace in `prune`, the stored
        objects that `objects` lacks are deleted. A dry run takes no lock, so the store may be read-only.
        """
        options = WriteOptions(identity=identity, dry_run=dry_run)
        return self._write(Apply(objects, delete, prune, trusted=True), options, on_progress, locks=not dry_run)

    def audit(self, kinds: Iterable[type[Resource]]) -> Iterator[Review[Any]]:
        """A review of each stored object, as if it were being created among the others. It takes no lock.

        Gates and remote rules are skipped.
        A cycle or a duplicate is reported for at least one of its objects, and for more if they lie on different pages.
        """
        return audit_store(self._store, self._pipeline, kinds)

    def _write_one(self, proposal: Proposal, options: WriteOptions) -> Resource:
        [review] = self._write(proposal, options)
        _conclude([review], options, name_objects=False)
        return cast(Resource, review.object or review.request.old)

    def _write(
        self,
        proposal: Proposal,
        options: WriteOptions,
        on_progress: Callable[[], object] | None = None,
        locks: bool = True,
    ) -> Sequence[Review[Any]]:
        scopes = {self._scope(*each) for each in proposal.reach()}

        def lock() -> AbstractContextManager[Any]:
            return self._store.transaction(scopes) if locks else contextlib.nullcontext(self._store)

        return Write(lock, self._pipeline, proposal, options, on_progress).perform() if scopes else []

    def _scope(self, kind: type[Resource], operation: Operation, namespace: str | None) -> str | None:
        try:
            return self._pipeline.lock_scope(kind.gvk, operation, namespace)
        except Fault:
            return namespace  # the run meets the same fault, and reports it


def _are_kinds(kinds: object) -> bool:
    return isinstance(kinds, Collection) and all(
        isinstance(each, type) and issubclass(each, Resource) for each in kinds
    )


def _key(kind: type[Resource], namespace: str | None, name: str) -> Key:
    if kind.namespaced and namespace is None:
        raise BadRequest(f"a {kind.kind} is in a namespace; say which")
    return kind, namespace if kind.namespaced else None, name


def _patched(old: Resource, patch: Mapping[str, Any]) -> Resource:
    if key_of(new := old.patch(patch)) != key_of(old):
        raise BadRequest("a patch cannot change an object's name or namespace")
    return new


def _conclude(reviews: Sequence[Review[Any]], options: WriteOptions, name_objects: bool) -> None:
    on_warning, denials = options.get("on_warning"), []
    for review in reviews:
        if on_review := options.get("on_review"):
            on_review(review)
        if review.denials or (on_warning and review.warnings):
            resource = describe(request_key(review.request)) if name_objects else None
            denials += [denial.replace(resource=resource) for denial in review.denials]
            for warning in review.warnings if on_warning else ():
                on_warning(warning.replace(resource=resource))  # type: ignore[misc]
    if denials:
        raise Fault.combine(denials)
