"""Asking the API server itself, where the cache cannot be relied on."""

from collections.abc import Mapping
from typing import Any, Protocol

from admission.kubernetes._webhook._api import Api, path_of
from admission.kubernetes._webhook._mirror import Place
from api_types import Resource
from api_types._internal import DNS_LABEL


class Live(Protocol):
    def versions(
        self, kind: type[Resource], namespace: str | None, name: str | None
    ) -> tuple[Mapping[Place, int], int]:
        """The `resourceVersion` of each object, or of the one with that name, and that of the list."""

    def document(self, kind: type[Resource], namespace: str | None, name: str) -> dict[str, Any] | None: ...

    def is_terminating(self, namespace: str) -> bool: ...


class LiveCluster:
    def __init__(self, api: Api) -> None:
        self._api = api

    def versions(
        self, kind: type[Resource], namespace: str | None, name: str | None
    ) -> tuple[Mapping[Place, int], int]:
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
