"""OpenAPI for the kinds of one group and version."""

from collections.abc import Sequence
from typing import Any

from admission.server._bodies import JSON_PATCH, MERGE_PATCH
from api_types import GVK, Resource
from api_types._internal import SchemaWriter, kind_info, kind_schema

_SCHEMAS = "#/components/schemas/"
_GVK = "x-kubernetes-group-version-kind"
_TEXT: dict[str, Any] = {"type": "string"}
_OBJECT = {"type": "object"}


def _query(name: str, schema: dict[str, Any] = _TEXT) -> dict[str, Any]:
    return {"name": name, "in": "query", "schema": schema}


# kubectl leaves validation to the server only if a patch takes fieldValidation. It is strict whatever that says.
_WRITING = [_query("dryRun", {"type": "string", "enum": ["All"]}), _query("fieldValidation")]
_SELECTING = [_query("labelSelector"), _query("fieldSelector")]
_DELETING = [_WRITING[0], _query("propagationPolicy", _TEXT | {"enum": ["Background", "Foreground", "Orphan"]})]
_LISTING = [
    *_SELECTING,
    *(_query(name) for name in ("continue", "resourceVersion", "resourceVersionMatch")),
    *(_query(name, {"type": "integer", "minimum": 0}) for name in ("limit", "timeoutSeconds")),
    *(_query(name, {"type": "boolean"}) for name in ("watch", "allowWatchBookmarks", "sendInitialEvents")),
]
_PATCHES = {MERGE_PATCH: {"schema": _OBJECT}, JSON_PATCH: {"schema": {"type": "array", "items": _OBJECT}}}


def openapi(kinds: Sequence[type[Resource]], api_version: str) -> dict[str, Any]:
    writer = SchemaWriter(_SCHEMAS, optional_nulls=False)  # kubectl explain cannot show a list of types
    group, _, version = api_version.rpartition("/")
    schemas, paths = {}, dict[str, Any]()
    for kind in kinds:
        schema, gvk = kind_schema(writer, kind, api_version), kind.gvk._replace(version=version)
        schemas[_schema_name(gvk)] = schema | {_GVK: [gvk._asdict()]}
        paths |= _paths(kind, gvk)
    return {
        "openapi": "3.1.0",
        "info": {"title": group, "version": version},
        "paths": paths,
        "components": {
            "schemas": schemas | writer.definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}],
    }


def _schema_name(gvk: GVK) -> str:
    return ".".join((*reversed(gvk.group.split(".")), gvk.version, gvk.kind))


def _paths(kind: type[Resource], gvk: GVK) -> dict[str, Any]:
    one = {"$ref": _SCHEMAS + _schema_name(gvk)}
    many = {"type": "object", "properties": {"items": {"type": "array", "items": one}}}

    def operation(answer: Any, parameters: Any = (), body: Any = None, status: str = "200") -> dict[str, Any]:
        responses = {
            status: {"description": "Done.", "content": {"application/json": {"schema": answer}}},
            "default": {"description": "A Kubernetes Status.", "content": {"application/json": {"schema": _OBJECT}}},
        }
        takes = {"requestBody": {"required": True, "content": body}} if body else {}
        return {_GVK: gvk._asdict(), "parameters": list(parameters), "responses": responses} | takes

    whole = {"application/json": {"schema": one}}
    on_status = {
        "get": operation(one),
        "put": operation(one, _WRITING, whole),
        "patch": operation(one, _WRITING, _PATCHES),
    }
    on_collection = {
        "get": operation(many, _LISTING),
        "post": operation(one, _WRITING, whole, "201"),
        "delete": operation(many, [*_SELECTING, *_DELETING]),
    }
    root = f"/apis/{gvk.group}/{gvk.version}"
    everywhere = f"{root}/{kind.plural}"
    base = f"{root}/namespaces/{{namespace}}/{kind.plural}" if kind.namespaced else everywhere
    paths = {
        everywhere: {"get": operation(many, _LISTING)},
        base: on_collection,
        f"{base}/{{name}}": on_status | {"delete": operation(one, _DELETING)},
    } | ({f"{base}/{{name}}/status": on_status} if kind_info(kind).has_status else {})
    return {path: {"parameters": _path_parameters(path), **item} for path, item in paths.items()}


def _path_parameters(path: str) -> list[dict[str, Any]]:
    names = (name for name in ("namespace", "name") if f"{{{name}}}" in path)
    return [{"name": name, "in": "path", "required": True, "schema": _TEXT} for name in names]
