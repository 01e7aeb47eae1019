"""The manifest layout: documents with `apiVersion`, `kind`, `metadata` and `spec`."""

import uuid
from typing import Any

from api_types import Resource
from api_types._internal import DEFAULT_NAMESPACE, SERVER_SET, Kinds, kind_info, must_be
from fault import Invalid

BUNDLED_GROUPS = ("funcd.io", "ai-gateway.local")
BUNDLED_ADVICE = " (if it is a bundled kind, add --builtin)"
_ID_NAMESPACE = uuid.UUID("63e50ab2-677a-54d3-8d1e-c0cb29ceae94")
_EXPORTED = {*SERVER_SET, "deletionGracePeriodSeconds", "deletionTimestamp", "managedFields", "selfLink"}


def derived_uid(kind: type[Resource], namespace: str | None, name: str) -> str:
    path = f"{kind.plural}/{namespace}/{name}" if kind.namespaced else f"{kind.plural}/{name}"
    return str(uuid.uuid5(_ID_NAMESPACE, path.encode(errors="replace").decode()))


def list_items(document: Any, kinds: Kinds) -> list[Any] | None:
    """The items, if it is a `List`, or a known kind's such as `FunctionList`, whose items need not name it."""
    if not isinstance(document, dict) or not isinstance(document.get("items", ""), list | None):
        return None
    items, name = document["items"] or [], _text(document.get("kind")) or ""
    if name == "List":
        return items
    implied = {"apiVersion": document.get("apiVersion"), "kind": name.removesuffix("List")}
    if known_kind(document, kinds) or not known_kind(implied, kinds):
        return None
    return [implied | item if isinstance(item, dict) else item for item in items]


def identity(manifest: Any) -> tuple[str | None, str | None, str | None]:
    """The kind, namespace and name that a manifest claims, as far as it does."""
    top = manifest if isinstance(manifest, dict) else {}
    metadata = top["metadata"] if isinstance(top.get("metadata"), dict) else {}
    return _text(top.get("kind")), _text(metadata.get("namespace")), _text(metadata.get("name"))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def kind_of(manifest: Any, kinds: Kinds) -> type[Resource]:
    """Raises Invalid."""
    if not isinstance(manifest, dict):
        advice = "; put several resources under the items of a kind: List" if isinstance(manifest, list) else ""
        raise Invalid(f"a document {must_be(manifest, 'object')}{advice}", code="wrong-type")
    if "apiVersion" not in manifest:
        raise Invalid("a document needs apiVersion, or _format_version if it holds collections", code="required")
    for key in ("apiVersion", "kind"):
        if not isinstance(manifest.get(key), str):
            raise Invalid("is required, as a string", code="required", field=key)
    if manifest["kind"] == "List":
        raise Invalid("a List needs a list of items, none of them a List", code="wrong-type", field="items")
    return kinds.find(manifest["apiVersion"], manifest["kind"])


def known_kind(manifest: Any, kinds: Kinds) -> type[Resource] | None:
    try:
        return kind_of(manifest, kinds)
    except Invalid:
        return None


def follows_kubernetes(manifest: Any, kinds: Kinds) -> bool:
    kind = known_kind(manifest, kinds)
    return kind is not None and kind_info(kind).follows_kubernetes


def as_applied(manifest: dict[str, Any], uid: str | None, namespace: str | None) -> dict[str, Any]:
    """What a server once set, as in the output of `kubectl get`, is ignored."""
    if not isinstance(manifest.get("metadata"), dict):
        return manifest
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _EXPORTED}
    if uid:
        metadata["uid"] = uid
    if namespace not in (None, DEFAULT_NAMESPACE) and metadata.get("namespace") in (None, ""):
        metadata["namespace"] = namespace
    return {**manifest, "metadata": metadata}
