from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack, cast

from admission._core import Identity, Pipeline, Review
from admission._storage import Page, Reader, Reads, Store, page
from admission.control_plane import _lifecycle as lifecycle
from admission.control_plane._judge import WriteContext
from admission.control_plane._lifecycle import Change, existing
from admission.control_plane._write import set_of_changes, write
from api_types import Resource
from api_types._internal import Key, R, describe, key_of
from fault import BadRequest, Fault


class WriteOptions(TypedDict, total=False):
    """What every write takes."""

    identity: Identity | None
    dry_run: bool
    on_warning: Callable[[Fault], object] | None


class ControlPlane:
    """A store behind a pipeline. Check and write share one transaction, so rules across resources cannot race.

    Every write takes `identity=`, `dry_run=` and `on_warning=`, and returns the resulting object. A refusal has the
    class of its first denial and carries all of them.
    """

    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._store, self._pipeline = store, pipeline

    def get(self, kind: type[R], namespace: str | None, name: str) -> R:
        """Raises NotFound."""
        return cast(R, existing(Reads(self._store), _key(kind, namespace, name)))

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
        return page(self._store, kind, namespace if kind.namespaced else None, labels, limit, after)

    def create(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        return cast(R, self._write_one(key_of(obj), lambda reader: lifecycle.creation(reader, obj), options))

    def update(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        """Replace all but the status. If `obj` has a `resourceVersion`, it must be the stored one."""
        return cast(R, self._change(key_of(obj), lambda old: lifecycle.update(old, obj), options))

    def update_status(self, obj: R, **options: Unpack[WriteOptions]) -> R:
        """Replace the status and nothing else."""
        return cast(R, self._change(key_of(obj), lambda old: lifecycle.status_update(old, obj), options))

    def patch(
        self, kind: type[R], namespace: str | None, name: str, patch: Mapping[str, Any], **options: Unpack[WriteOptions]
    ) -> R:
        """Update by a merge patch, applied under the lock, so that no other write is lost."""
        key = _key(kind, namespace, name)
        return cast(R, self._change(key, lambda old: lifecycle.update(old, _patched(old, patch)), options))

    def patch_status(
        self, kind: type[R], namespace: str | None, name: str, patch: Mapping[str, Any], **options: Unpack[WriteOptions]
    ) -> R:
        """As `patch`, but only what it does to the status counts."""
        key = _key(kind, namespace, name)
        return cast(R, self._change(key, lambda old: lifecycle.status_update(old, _patched(old, patch)), options))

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
        return cast(R, self._change(key, lambda old: lifecycle.deletion(old, resource_version, uid), options))

    def apply(
        self, objects: Iterable[Resource], delete: Iterable[Resource] = (), **options: Unpack[WriteOptions]
    ) -> Sequence[Resource]:
        """Create or update `objects` and delete `delete`: all or nothing, judged by the end state, in any order."""
        objects, delete = tuple(objects), tuple(delete)
        namespaces = {obj.metadata.namespace for obj in (*objects, *delete)}
        if not namespaces:
            return []
        reviews = self._write(
            namespaces, lambda reader: set_of_changes(reader, objects, delete, trusted=False), options
        )
        _conclude(reviews, options, name_objects=True)
        return [review.object for review in reviews[: len(objects)]]

    def _change(self, key: Key, propose: Callable[[Resource], Change], options: WriteOptions) -> Resource:
        return self._write_one(key, lambda reader: propose(existing(reader, key)), options)

    def _write_one(self, key: Key, propose: Callable[[Reader], Change], options: WriteOptions) -> Resource:
        [review] = self._write({key[1]}, lambda reader: [propose(reader)], options)
        _conclude([review], options, name_objects=False)
        return cast(Resource, review.object or review.request.old)

    def _write(
        self, namespaces: set[str | None], propose: Callable[[Reader], Sequence[Change]], options: WriteOptions
    ) -> Sequence[Review[Any]]:
        # A misspelt dry_run must not become a real write.
        if unknown := options.keys() - WriteOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        context = WriteContext(identity=options.get("identity"), dry_run=options.get("dry_run", False))
        return write(self._store, self._pipeline, namespaces, propose, context)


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
        if review.denials or (on_warning and review.warnings):
            resource = describe(review.request._key) if name_objects else None  # noqa: SLF001
            denials += [denial.replace(resource=resource) for denial in review.denials]
            for warning in review.warnings if on_warning else ():
                on_warning(warning.replace(resource=resource))  # type: ignore[misc]
    if denials:
        raise Fault.combine(denials)
