"""The documents from which kubectl learns what is served."""

import functools
import importlib.metadata
from collections.abc import Callable, Iterable
from typing import Any

from admission.server._openapi import openapi
from api_types import Resource
from api_types._internal import kind_info

_Document = dict[str, Any]

# `kubectl api-resources` fails on a version with no resources, and hides a resource with no verbs.
_PLACEHOLDER = {"name": "statuses", "singularName": "status", "kind": "Status", "namespaced": False, "verbs": []}


def discovery(kinds: Iterable[type[Resource]]) -> dict[str, Callable[[], _Document]]:
    """By path. The large ones are made when first asked for."""
    by_version: dict[str, list[type[Resource]]] = {}
    groups: dict[str, list[_Document]] = {}
    for kind in kinds:
        if not kind.gvk.group:
            raise ValueError(f"to be served, {kind.kind} needs a group in its api_version, as in example.com/v1")
        if kind.api_version not in by_version:
            groups.setdefault(kind.gvk.group, []).append(
                {"groupVersion": kind.api_version, "version": kind.gvk.version}
            )
        by_version.setdefault(kind.api_version, []).append(kind)
    described = [
        {"name": name, "versions": versions, "preferredVersion": versions[0]} for name, versions in groups.items()
    ]
    fixed: dict[str, _Document] = {
        "/api": {"kind": "APIVersions", "versions": ["v1"]},
        "/api/v1": _resource_list("v1", []) | {"resources": [_PLACEHOLDER]},
        "/apis": {"apiVersion": "v1", "kind": "APIGroupList", "groups": described},
        **{f"/apis/{group['name']}": {"apiVersion": "v1", "kind": "APIGroup", **group} for group in described},
        **{f"/apis/{version}": _resource_list(version, served) for version, served in by_version.items()},
        "/openapi/v3": {
            "paths": {f"apis/{each}": {"serverRelativeURL": f"/openapi/v3/apis/{each}"} for each in by_version}
        },
    }
    documents: dict[str, Callable[[], _Document]] = {path: document.copy for path, document in fixed.items()}
    for version, served in by_version.items():
        documents[f"/openapi/v3/apis/{version}"] = functools.cache(functools.partial(openapi, served))
    return documents | {"/version": lambda: {"gitVersion": f"v{importlib.metadata.version('admission')}"}}


def _resource_list(version: str, kinds: list[type[Resource]]) -> _Document:
    resources = []
    for kind in kinds:
        common = {"kind": kind.kind, "namespaced": kind.namespaced}
        verbs = ["create", "delete", "get", "list", "patch", "update"]
        resources.append({"name": kind.plural, "singularName": kind.kind.lower(), "verbs": verbs, **common})
        if kind_info(kind).has_status:
            verbs = ["get", "patch", "update"]
            resources.append({"name": f"{kind.plural}/status", "singularName": "", "verbs": verbs, **common})
    return {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": resources}
