"""OpenAPI for the kinds of one group and version."""

from collections.abc import Sequence
from typing import Any

from admission.server._inputs import MERGE_PATCH
from api_types import Resource
from api_types._internal import SchemaWriter, kind_info, kind_schema

_SCHEMAS = "#/components/schemas/"
_GVK = "x-kubernetes-group-version-kind"
_TEXT, _OBJECT = {"type": "string"}, {"type": "object"}


def _query(name: str, schema: dict[str, Any] = _TEXT) -> dict[str, Any]:
    return {"name": name, "in": "query", "schema": schema}


# kubectl leaves validation to the server only if a patch takes fieldValidation. It is strict whatever that says.
_WRITING = [_query("dryRun", {"type": "string", "enum": ["All"]}), _query("fieldValidation")]
_LISTING = [_query("labelSelector"), _query("limit", {"type": "integer", "minimum": 0}), _query("continue")]


def openapi(kinds: Sequence[type[Resource]]) -> dict[str, Any]:
    writer = SchemaWriter(_SCHEMAS, optional_nulls=False)  # kubectl explain cannot show a list of types
    schemas = {_schema_name(kind): kind_schema(writer, kind) | {_GVK: [kind.gvk._asdict()]} for kind in kinds}
    return {
        "openapi": "3.1.0",
        "info": {"title": kinds[0].gvk.group, "version": kinds[0].gvk.version},
        "paths": {path: item for kind in kinds for path, item in _paths(kind).items()},
        "components": {
            "schemas": schemas | writer.definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}],
    }


def _schema_name(kind: type[Resource]) -> str:
    return ".".join((*reversed(kind.gvk.group.split(".")), kind.gvk.version, kind.kind))


def _paths(kind: type[Resource]) -> dict[str, Any]:
    one = {"$ref": _SCHEMAS + _schema_name(kind)}
    many = {"type": "object", "properties": {"items": {"type": "array", "items": one}}}

    def operation(answer: Any, parameters: Any = (), body: Any = None, status: str = "200") -> dict[str, Any]:
        responses = {
            status: {"description": "Done.", "content": {"application/json": {"schema": answer}}},
            "default": {"description": "A Kubernetes Status.", "content": {"application/json": {"schema": _OBJECT}}},
        }
        takes = {"requestBody": {"required": True, "content": body}} if body else {}
        return {_GVK: kind.gvk._asdict(), "parameters": list(parameters), "responses": responses} | takes

    whole = {"application/json": {"schema": one}}
    on_status = {
        "get": operation(one),
        "put": operation(one, _WRITING, whole),
        "patch": operation(one, _WRITING, {MERGE_PATCH: {"schema": _OBJECT}}),
    }
    everywhere = f"/apis/{kind.api_version}/{kind.plural}"
    base = f"/apis/{kind.api_version}/namespaces/{{namespace}}/{kind.plural}" if kind.namespaced else everywhere
    paths = {
        everywhere: {"get": operation(many, _LISTING)},
        base: {"get": operation(many, _LISTING), "post": operation(one, _WRITING, whole, "201")},
        f"{base}/{{name}}": on_status | {"delete": operation(one, _WRITING[:1])},
    } | ({f"{base}/{{name}}/status": on_status} if kind_info(kind).has_status else {})
    return {path: {"parameters": _path_parameters(path), **item} for path, item in paths.items()}


def _path_parameters(path: str) -> list[dict[str, Any]]:
    names = (name for name in ("namespace", "name") if f"{{{name}}}" in path)
    return [{"name": name, "in": "path", "required": True, "schema": _TEXT} for name in names]
