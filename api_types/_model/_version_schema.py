"""The schema of a kind in one of its other versions, as far as the declaration tells it."""

import copy
from typing import Any, TypeAlias

from api_types._json import EACH, Path, parse
from api_types._model._resource import Resource
from api_types._model._version import Version

_Schema: TypeAlias = dict[str, Any]

_ANY_OBJECT = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_SPANNING_FIELDS = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "dependentRequired"}


def version_schema(current: _Schema, kind: type[Resource], api_version: str) -> _Schema:
    """Where functions convert it, or a rename lies inside a union, its spec and status are left open."""
    version = next(each for each in kind.versions if isinstance(each, Version) and each.api_version == api_version)
    schema = None if version.up or version.down else _renamed(copy.deepcopy(current), version)
    if schema is None:
        parts = {part: _ANY_OBJECT for part in ("spec", "status") if part in current["properties"]}
        required = [key for key in current["required"] if key not in parts]
        schema = current | {"properties": current["properties"] | parts, "required": required}
    schema["properties"]["apiVersion"] = {"type": "string", "enum": [api_version]}
    return schema


def _renamed(schema: _Schema, version: Version) -> _Schema | None:
    """Take out the deepest fields first, and put back the shallowest first."""
    moves = [(parse(current), parse(old)) for old, current in version.renamed.items()]
    try:
        taken = [(old, _take(schema, new)) for new, old in sorted(moves, key=lambda move: -len(move[0]))]
        for old, (field, is_required) in sorted(taken, key=lambda each: len(each[0])):
            _put(schema, old, field, is_required)
    except LookupError:
        return None
    return schema


def _take(holder: _Schema, path: Path) -> tuple[_Schema, bool]:
    """The field's schema, and whether it is required. An object that it leaves with no fields goes too."""
    key, inside = path[0], _inside(holder, path[0])
    taken = _take(inside, path[1:]) if path[1:] else (inside, key in holder.get("required", ()))
    if key != EACH and (not path[1:] or inside.get("properties") == {}):
        del holder["properties"][key]
        holder["required"] = [each for each in holder.get("required", ()) if each != key]
    return taken


def _put(holder: _Schema, path: Path, field: _Schema, is_required: bool) -> None:
    for key in path[:-1]:
        if key != EACH:
            holder["properties"].setdefault(key, {"type": "object", "properties": {}, "additionalProperties": False})
        holder = _inside(holder, key)
    holder["properties"][path[-1]] = field
    holder["required"] = [*holder.get("required", ()), *([path[-1]] if is_required else [])]


def _inside(holder: _Schema, key: str | int) -> _Schema:
    """Raises LookupError where the schema is no plain object, list or map."""
    holder.pop("default", None)  # it is in the current spelling
    inside = holder.get("items", holder.get("additionalProperties")) if key == EACH else holder["properties"][key]
    if not isinstance(inside, dict) or not _SPANNING_FIELDS.isdisjoint(holder):
        raise LookupError(key)
    return inside
