"""One request that writes, from its body to its answer."""

from collections.abc import Awaitable, Callable, Container, Sequence
from typing import Any, TypeAlias, TypeVar

import attrs
from starlette.datastructures import QueryParams
from starlette.responses import Response

from admission._core import Identity, Review
from admission._storage import on_thread
from admission.control_plane import AsyncControlPlane, WriteOptions
from admission.server import _options as asked
from admission.server._access import Access
from admission.server._bodies import JSON_PATCH, Body, addressed
from admission.server._json_patch import JsonPatch
from admission.server._responses import add_warnings, fault_response, json_response
from admission.server._unseen import with_unseen
from admission.server._views import Document, View
from api_types import Resource
from api_types._internal import kind_info
from fault import Conflict, Fault, Invalid

T = TypeVar("T")
_Write: TypeAlias = Callable[[], Awaitable[Resource | Sequence[Resource]]]

_SMALL = 16_384  # bytes
_WHOLE = ("create", "update")  # the verbs whose answer is about as large as their body


@attrs.define
class Writing:
    plane: AsyncControlPlane
    access: Access
    view: View
    query: QueryParams
    body: Body
    names: Container[str] = ()
    """The objects of a collection that the caller may delete."""

    async def respond(self, identity: Identity) -> Response:
        warnings: list[Fault] = []
        reviews: list[Review[Any]] = []
        try:
            options = WriteOptions(identity=identity, on_warning=warnings.append, on_review=reviews.append)
            prepare = self._delete if self.access.verb == "delete" else self._put
            write = await _aside(lambda: prepare(options), is_small := self._is_small())
            result = await write()
            response = await _aside(lambda: self._answer(result), is_small and self.access.verb in _WHOLE)
        except Fault as fault:
            if reviews and reviews[0].committed:
                fault = fault.replace(message=f"the write was stored, but {fault.message}")
            response = fault_response(fault, self.access)
        add_warnings(response, warnings, self.access)
        if reviews:
            response.headers["Audit-Id"] = reviews[0].id
        return response

    def _is_small(self) -> bool:
        """Whether it is sure to be quick to decode. YAML may expand, and a kind's own code may wait for anything."""
        is_plain = not self.body.media_type.endswith("yaml") and not kind_info(self.view.kind).has_models
        return is_plain and len(self.body.content) <= _SMALL

    def _answer(self, result: Resource | Sequence[Resource]) -> Response:
        document = self.view.one(result) if isinstance(result, Resource) else self.view.many(result, {})
        return json_response(document, 201 if self.access.verb == "create" else 200)

    def _delete(self, options: WriteOptions) -> _Write:
        plane, kind, namespace, name = self.plane, self.view.kind, self.access.namespace, self.access.name
        given = self.body.object() if self.body.content else {}
        options["dry_run"] = asked.is_dry_run(self.query, given)  # kubectl asks for it in the body only
        orphan = asked.orphans(self.query, given)
        if name is None:
            asked.refuse_unknown_to_delete_all(self.query, given)
            selection = asked.selection(self.query)
            return lambda: plane.delete_all(kind, namespace, **selection, names=self.names, orphan=orphan, **options)
        version, uid = asked.preconditions(given)
        return lambda: plane.delete(kind, namespace, name, resource_version=version, uid=uid, orphan=orphan, **options)

    def _put(self, options: WriteOptions) -> _Write:
        plane, access, kind = self.plane, self.access, self.view.kind
        options["dry_run"] = asked.is_dry_run(self.query, {})
        target = kind, access.namespace, access.name or ""
        if access.verb == "patch":
            patch = self._patch()
            if access.subresource:
                return lambda: plane.patch_status(*target, patch, **options)
            return lambda: plane.patch(*target, lambda old: _with_same_uid(old, patch(old)), **options)
        document = self._addressed(self.body.object())
        if access.verb == "update" and not self.view.secrets:
            write = plane.patch_status if access.subresource else plane.patch
            return lambda: write(*target, lambda old: self._replace(old, document), **options)
        if access.verb == "update":
            new, update = kind.from_dict(document), plane.update_status if access.subresource else plane.update
            return lambda: update(new, uid=new.metadata.uid, **options)
        if isinstance(metadata := document.get("metadata"), dict) and isinstance(metadata.get("name"), str):
            self.access = Access("create", kind, access.namespace, metadata["name"])  # kubectl says what was refused
        obj = kind.from_dict(document)
        return lambda: plane.create(obj, **options)

    def _replace(self, old: Resource, document: Document) -> Resource:
        new = self._keeping_secrets(self.view.kind.from_dict, old, document, is_patch=False)
        if new.metadata.uid and new.metadata.uid != old.metadata.uid:
            raise Conflict("is not that of the stored object", code="stale-version", field="metadata.uid")
        return new

    def _keeping_secrets(
        self, build: Callable[[Document], Resource], old: Resource, document: Document, is_patch: bool
    ) -> Resource:
        if self.view.secrets:
            return build(document)
        return with_unseen(
            build, attrs.evolve(self.view, secrets=True).one(old), self.view.one(old), document, is_patch
        )

    def _patch(self) -> Callable[[Resource], Resource]:
        if self.body.media_type != JSON_PATCH:
            document = self._addressed(self.body.object())
            return lambda old: self._keeping_secrets(old.patch, old, document, is_patch=True)
        patch, view = JsonPatch(self.body.value()), self.view

        def apply(old: Resource) -> Resource:
            whole = attrs.evolve(view, secrets=True).one(old)
            if not isinstance(patched := patch.apply(whole, None if view.secrets else view.one(old)), dict):
                raise Invalid("the patch must leave an object", code="patch-failed")
            return view.kind.from_dict(self._addressed(patched))

        return apply

    def _addressed(self, document: Document) -> Document:
        return addressed(document, self.access, self.view.api_version)


async def _aside(work: Callable[[], T], is_quick: bool) -> T:
    return work() if is_quick else await on_thread(work)


def _with_same_uid(old: Resource, new: Resource) -> Resource:
    if new.metadata.uid and new.metadata.uid != old.metadata.uid:
        raise Invalid("is not that of the stored object, and cannot change", code="immutable", field="metadata.uid")
    return new
