"""The request of an AdmissionReview, as a write."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

from admission._core import Identity, Operation
from admission.kubernetes._subresources import (
    WITHOUT_THE_OBJECT,
    replicas_in,
    replicas_path,
    resource_of,
    subresources_of,
    verb_of,
)
from admission.kubernetes._webhook._adapting import is_kubernetes_own
from admission.kubernetes._webhook._live import LiveCluster
from admission.kubernetes._webhook._objects import decoded, decoded_or_stub, is_stub
from admission.kubernetes._webhook._write import Write
from api_types import Resource
from api_types._internal import Provenance, at, check_limits, describe, kind_info, merge_patch, same, with_metadata
from fault import BadRequest, Fault, Internal, NotFound
from fault._wording import quote

T = TypeVar("T")
HEAD = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
_OPERATIONS = {"CREATE": Operation.CREATE, "UPDATE": Operation.UPDATE, "DELETE": Operation.DELETE}


class Question:
    """Raises BadRequest for a review that no API server would send."""

    def __init__(self, review: dict[str, Any]) -> None:
        for key, value in HEAD.items():
            if review.get(key) != value:
                raise BadRequest(f"must be {value}", field=key)
        request = _Fields(review, "").part("request")
        self.uid, self._verb = request.get("uid", str), request.get("operation", str)
        if self._verb not in (*_OPERATIONS, "CONNECT"):
            raise BadRequest("must be CREATE, UPDATE, DELETE or CONNECT", field="request.operation")
        kind = request.part("kind")
        self.kind_name = f"{kind.get('group', str, '')}/{kind.get('kind', str)}"
        resource = request.part("resource", {})
        self._resource = resource.get("group", str, ""), resource.get("resource", str, "")
        self.subresource = request.get("subResource", str, "")
        self._identity, self._dry_run = _identity(request.part("userInfo", {})), request.get("dryRun", bool, False)
        self._namespace = request.get("namespace", str, "")
        self.sent = _document(request, "object") if self._verb in ("CREATE", "UPDATE") else None
        self._old = _document(request, "oldObject") if self._verb in ("UPDATE", "DELETE") else None
        self.name = (self.sent or self._old or {"metadata": {}})["metadata"].get("name") or ""
        if self._old and (not self.name or self._old["metadata"].get("name") != self.name):
            raise BadRequest("must be given, and the same as in any object", field="request.oldObject.metadata.name")

    def is_about_lease(self, namespace: str, name: str) -> bool:
        return (self.kind_name, self._namespace, self.name) == ("coordination.k8s.io/Lease", namespace, name)

    def kind_among(self, kinds: Mapping[str, type[Resource]]) -> type[Resource]:
        """Raises Internal if the webhook's configuration sends what it cannot check."""
        kind = kinds.get(self.kind_name)
        if self.subresource in WITHOUT_THE_OBJECT:
            kind = next((each for each in kinds.values() if resource_of(each) == self._resource), None)
        if kind is None or not self._is_write_of(kind):
            what = "/".join(filter(None, (self.kind_name.lstrip("/"), self.subresource)))
            advice = "print the manifests again, with the plugins that the webhook runs"
            raise Internal(f"cannot check a {self._verb} of {quote(what)}; {advice}", code="unknown-kind")
        return kind

    def _is_write_of(self, kind: type[Resource]) -> bool:
        if not self.subresource:
            return self._verb != "CONNECT"
        return self.subresource in ("status", *subresources_of(kind)) and self._verb == verb_of(self.subresource)

    def write(self, kind: type[Resource], live: LiveCluster, *, is_raw: bool) -> Write:
        """Raises a fault if the new object does not fit its class. A raw one still has what the server will discard."""
        before, after = self._old, self.sent
        if self.subresource == "eviction":
            is_dry = self._dry_run or bool(at(after, ("deleteOptions", "dryRun")))
            pod = decoded_or_stub(kind, self._stored(kind, live))
            return Write(Operation.DELETE, pod, None, self._identity, is_dry, is_eviction=True)
        if before and after and self.subresource == "scale":
            # If the object has changed since the Scale was made of it, this write fails and the server asks again.
            version = {"metadata": {"resourceVersion": before["metadata"].get("resourceVersion")}}
            change = functools.reduce(lambda inner, key: {key: inner}, replicas_path(kind)[::-1], replicas_in(after))
            before = merge_patch(self._stored(kind, live), version)
            after = merge_patch(before, change)
        elif before and after and self.subresource == "finalize" and before["metadata"].get("deletionTimestamp"):
            after = _with_part(after, "spec", before)  # it holds only finalizers, and no validator may keep those
        elif after and is_raw and kind_info(kind).has_status:
            after = self._as_kept(kind, before or {}, after)
        old = decoded_or_stub(kind, self._placed(kind, before)) if before else None
        new = self._new(kind, self._placed(kind, after), old) if after else None
        operation = Operation.UPDATE_STATUS if self.subresource == "status" else _OPERATIONS[self._verb]
        return Write(operation, old, new, self._identity, self._dry_run)

    def _stored(self, kind: type[Resource], live: LiveCluster) -> dict[str, Any]:
        namespace = self._namespace if kind.namespaced else None
        if (document := live.document(kind, namespace, self.name)) is None:
            raise NotFound(f"{describe((kind, namespace, self.name))} does not exist")
        return document

    def _as_kept(self, kind: type[Resource], old: dict[str, Any], sent: dict[str, Any]) -> dict[str, Any]:
        """A write of the status changes no spec, and other writes change no status, but for a Node's first."""
        if self.subresource == "status":
            kept = _with_part(old, "status", sent)
            return _with_part(kept, "metadata", sent) if is_kubernetes_own(kind) else kept
        if self.subresource == "approval" or (not old and resource_of(kind) == ("", "nodes")):
            return sent
        return _with_part(sent, "status", old)

    def _placed(self, kind: type[Resource], document: dict[str, Any]) -> dict[str, Any]:
        if not kind.namespaced or document["metadata"].get("namespace") or not self._namespace:
            return document
        return document | {"metadata": document["metadata"] | {"namespace": self._namespace}}

    @staticmethod
    def _new(kind: type[Resource], document: dict[str, Any], old: Resource | None) -> Resource:
        check_limits(document)
        try:
            new = decoded(kind, document)
        except Fault:
            # An object that does not decode must still be able to finish its deletion.
            if old is not None and is_stub(old) and old.metadata.deletion_timestamp:
                left = (new := decoded_or_stub(kind, document)).metadata.finalizers
                if {*left} < {*old.metadata.finalizers} and same(with_metadata(old, finalizers=left), new):
                    return new
            raise
        version = kind_info(kind).version_of(document)
        return with_metadata(new, provenance=Provenance(version=version.name)) if version else new


def _with_part(document: dict[str, Any], part: str, source: dict[str, Any]) -> dict[str, Any]:
    others = {key: each for key, each in document.items() if key != part}
    return others | {part: source[part]} if part in source else others


class _Fields:
    def __init__(self, fields: dict[str, Any], path: str) -> None:
        self.fields, self._path = fields, path

    def get(self, key: str, cls: type[T], default: T | None = None) -> T:
        value = default if self.fields.get(key) is None else self.fields[key]
        if not isinstance(value, cls):
            wanted = {str: "a string", bool: "true or false", list: "a list", dict: "an object"}[cls]
            raise BadRequest(f"must be {wanted}", field=self._path + key)
        return value

    def part(self, key: str, default: dict[str, Any] | None = None) -> "_Fields":
        return _Fields(self.get(key, dict, default), f"{self._path}{key}.")

    def strings(self, key: str) -> list[str]:
        if not all(isinstance(each, str) for each in self.get(key, list, [])):
            raise BadRequest("must be a list of strings", field=self._path + key)
        return self.get(key, list, [])


def _document(request: _Fields, key: str) -> dict[str, Any]:
    metadata = (document := request.part(key)).part("metadata")
    for text in ("name", "namespace", "uid"):
        metadata.get(text, str, "")
    # On a create the field is the caller's, and the server refuses it later.
    text = metadata.get("resourceVersion", str, "") or "0"
    if key == "oldObject" and not (text.isascii() and text.isdecimal() and len(text) <= 20):
        raise BadRequest("must be a number", field="request.oldObject.metadata.resourceVersion")
    return document.fields


def _identity(user: _Fields) -> Identity:
    extra = user.part("extra", {})
    return Identity(
        user.get("username", str, "system:anonymous"),
        user.strings("groups"),
        uid=user.get("uid", str, "") or None,
        extra={key: extra.strings(key) for key in extra.fields},
    )
