"""The request of an AdmissionReview, as a write."""

from collections.abc import Mapping
from typing import Any, TypeVar

from admission._core import Identity, Operation
from admission.kubernetes._webhook._objects import decoded, decoded_or_stub, is_stub
from admission.kubernetes._webhook._write import Write
from api_types import Resource
from api_types._internal import Provenance, check_limits, kind_info, same, with_metadata
from fault import BadRequest, Fault, Internal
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
        self._subresource = request.get("subResource", str, "")
        self._identity, self._dry_run = _identity(request.part("userInfo", {})), request.get("dryRun", bool, False)
        self._namespace = request.get("namespace", str, "")
        self.sent = _document(request, "object") if self._verb in ("CREATE", "UPDATE") else None
        self._old = _document(request, "oldObject") if self._verb in ("UPDATE", "DELETE") else None
        self.name = (self.sent or self._old or {"metadata": {}})["metadata"].get("name") or ""
        if self._old and (not self.name or self._old["metadata"].get("name") != self.name):
            raise BadRequest("must be given, and the same as in any object", field="request.oldObject.metadata.name")

    def kind_among(self, kinds: Mapping[str, type[Resource]]) -> type[Resource]:
        """Raises Internal if the webhook's configuration sends what it cannot check."""
        kind = kinds.get(self.kind_name)
        if kind is None or self._verb == "CONNECT" or self._subresource not in ("", "status"):
            what = "/".join(filter(None, (self.kind_name.lstrip("/"), self._subresource)))
            advice = "print the manifests again, with the plugins that the webhook runs"
            raise Internal(f"cannot check a {self._verb} of {quote(what)}; {advice}", code="unknown-kind")
        return kind

    def write(self, kind: type[Resource]) -> Write:
        """Raises a fault if the new object does not fit its class."""
        old = decoded_or_stub(kind, self._placed(kind, self._old)) if self._old else None
        new = self._new(kind, self._placed(kind, self.sent), old) if self.sent else None
        is_of_status = self._subresource == "status" and self._verb == "UPDATE"
        operation = Operation.UPDATE_STATUS if is_of_status else _OPERATIONS[self._verb]
        return Write(operation, old, new, self._identity, self._dry_run)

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
