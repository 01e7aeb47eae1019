"""The documents from which kubectl learns what is served."""

import functools
import importlib.metadata
import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from admission.server._openapi import openapi
from api_types import Resource
from api_types._internal import kind_info, version_rank

_Document = dict[str, Any]


def discovery(kinds: Sequence[type[Resource]], can_watch: bool) -> dict[str, Callable[[], _Document]]:
    """By path. The large ones are made when first asked for."""
    by_version, groups = _by_version(kinds), dict[str, list[_Document]]()
    for api_version in by_version:
        group, _, version = api_version.rpartition("/")
        groups.setdefault(group, []).append({"groupVersion": api_version, "version": version})
    described = [
        {"name": name, "versions": versions, "preferredVersion": versions[0]} for name, versions in groups.items()
    ]
    fixed: dict[str, _Document] = {
        "/api": {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []},
        "/apis": {"apiVersion": "v1", "kind": "APIGroupList", "groups": described},
        **{f"/apis/{group['name']}": {"apiVersion": "v1", "kind": "APIGroup", **group} for group in described},
        **{f"/apis/{each}": _resource_list(each, _resources(served, can_watch)) for each, served in by_version.items()},
        "/openapi/v3": {
            "paths": {f"apis/{each}": {"serverRelativeURL": f"/openapi/v3/apis/{each}"} for each in by_version}
        },
    }
    documents: dict[str, Callable[[], _Document]] = {path: document.copy for path, document in fixed.items()}
    for version, served in by_version.items():
        documents[f"/openapi/v3/apis/{version}"] = functools.cache(functools.partial(openapi, served, version))
    return documents | {"/version": _version}


def core_resources(kinds: Iterable[type[Resource]], can_watch: bool, is_kubectl: bool) -> _Document:
    """kubectl prefers the core group, so there the name must not hide a served kind, such as the bundled Namespace."""
    is_taken = is_kubectl and any(kind.plural == "namespaces" or kind.kind == "Namespace" for kind in kinds)
    names = (
        {"name": "ns", "singularName": "ns"}
        if is_taken
        else {"name": "namespaces", "singularName": "namespace", "shortNames": ["ns"]}
    )
    verbs = ["get", "list", *(["watch"] if can_watch else [])]
    return _resource_list("v1", [{**names, "kind": "Namespace", "namespaced": False, "verbs": verbs}])


def _by_version(kinds: Sequence[type[Resource]]) -> dict[str, list[type[Resource]]]:
    """In order of preference: the kinds' own versions, first those that no kind has left behind, and then the rest."""
    by_version: dict[str, list[type[Resource]]] = {}
    for kind in kinds:
        if not kind.gvk.group:
            raise ValueError(f"to be served, {kind.kind} needs a group in its api_version, as in example.com/v1")
        for version in kind_info(kind).served_versions:
            by_version.setdefault(version, []).append(kind)
    others = {version for kind in kinds for version in kind_info(kind).served_versions[1:]}
    current = sorted(dict.fromkeys(kind.api_version for kind in kinds), key=lambda version: version in others)
    newest_first = sorted(others, key=lambda version: (version_rank(version) or (), version), reverse=True)
    return {version: by_version[version] for version in (*current, *newest_first)}


def _resource_list(version: str, resources: Iterable[_Document]) -> _Document:
    return {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": [*resources]}


def _resources(kinds: Iterable[type[Resource]], can_watch: bool) -> Iterable[_Document]:
    verbs = [
        "create",
        "delete",
        "deletecollection",
        "get",
        "list",
        "patch",
        "update",
        *(["watch"] if can_watch else []),
    ]
    for kind in kinds:
        common = {"kind": kind.kind, "namespaced": kind.namespaced}
        yield {"name": kind.plural, "singularName": kind.kind.lower(), "verbs": verbs, **common}
        if kind_info(kind).has_status:
            yield {"name": f"{kind.plural}/status", "singularName": "", "verbs": ["get", "patch", "update"], **common}


def _version() -> _Document:
    """Clients insist on every field, even those that mean nothing here."""
    major, minor, *_ = (version := importlib.metadata.version("admission")).split(".")
    return {
        "major": major,
        "minor": minor,
        "gitVersion": f"v{version}",
        **dict.fromkeys(("gitCommit", "gitTreeState", "buildDate", "goVersion"), ""),
        "compiler": platform.python_implementation(),
        "platform": f"{sys.platform}/{platform.machine()}",
    }
