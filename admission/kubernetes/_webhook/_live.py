"""Asking the API server itself, where the cache cannot be relied on."""

from collections.abc import Mapping
from typing import Any

from admission.kubernetes._webhook._api import Api, path_of
from admission.kubernetes._webhook._ledger import Busy, Ledger
from admission.kubernetes._webhook._mirror import Place
from admission.kubernetes._webhook._objects import version
from admission.kubernetes._webhook._reads import Get, Read
from api_types import Resource
from api_types._internal import DNS_LABEL


class LiveCluster:
    def __init__(self, api: Api) -> None:
        self._api = api

    def versions(
        self, kind: type[Resource], namespace: str | None, name: str | None
    ) -> tuple[Mapping[Place, int], int]:
        """The `resourceVersion` of each object, or of the one with that name, and that of the list."""
        if not _may_exist(namespace):
            return {}, 0
        pages = [*self._api.pages(path_of(kind, namespace), name, only_metadata=True)]
        found = (each["metadata"] for page in pages for each in page["items"] or ())
        versions = {(each.get("namespace"), each["name"]): int(each["resourceVersion"]) for each in found}
        return versions, int(pages[0]["metadata"]["resourceVersion"])

    def document(self, kind: type[Resource], namespace: str | None, name: str) -> dict[str, Any] | None:
        """From a list, which needs no further right."""
        pages = self._api.pages(path_of(kind, namespace), name) if name and _may_exist(namespace) else ()
        head = {"apiVersion": kind.api_version, "kind": kind.kind}
        return next((head | each for page in pages for each in page["items"] or ()), None)

    def is_terminating(self, namespace: str) -> bool:
        found = _may_exist(namespace) and self._api.get(f"/api/v1/namespaces/{namespace}")
        return bool(found and found["metadata"].get("deletionTimestamp"))


def _may_exist(namespace: str | None) -> bool:
    """A rule may take one from any field, and no other text belongs in a URL."""
    return namespace is None or not any(DNS_LABEL.check(namespace))


def catch_up(ledger: Ledger, live: LiveCluster, read: Read, deadline: float) -> None:
    """Wait until the cache has what the server had a moment ago, as far as `read` goes. Raises Busy at the deadline."""
    mirror, name = ledger[read.kind], read.name if isinstance(read, Get) else None
    versions, position = live.versions(read.kind, read.namespace, name) if name != "" else ({}, 0)
    newest = max(versions.values(), default=0)

    def has_deleted(place: tuple[str | None, str]) -> bool:
        return place not in versions and 0 < version(mirror.cached(place)) <= position

    if not ledger.wait_for(lambda: mirror.cache.position >= newest, deadline):
        raise _behind(read)
    with ledger.lock:
        listed = mirror.cache.index.list(read.kind, read.namespace) if name is None else ()
        places = [(read.namespace, name)] if name else [(obj.metadata.namespace, obj.metadata.name) for obj in listed]
        gone = [*filter(has_deleted, places)]
    if not ledger.wait_for(lambda: not any(map(has_deleted, gone)), deadline):
        raise _behind(read)


def _behind(read: Read) -> Busy:
    return Busy(f"the webhook's watch of {read.kind.plural} is behind; try again", code="watch-behind")
