"""The JSON Schema of a kind's documents."""

import copy
from collections.abc import Iterator

from api_types._codec import Schema, SchemaWriter, constrain_schema, is_valid, or_null, when_equal
from api_types._json import EACH, Path, parse
from api_types._model._kind_info import kind_info
from api_types._model._resource import Resource
from api_types._model._version import Version
from api_types._shape import DNS_LABEL, Pattern

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_DNS_LABEL_START = Pattern(r"[a-z0-9][a-z0-9-]{0,61}")
_ANY_OBJECT = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_SPANNING_FIELDS = {"$ref", "allOf", "anyOf", "oneOf", "not", "if", "dependentRequired"}


def json_schema(*kinds: type[Resource]) -> Schema:
    """Return a JSON Schema (2020-12) for the documents of one or more kinds.

    It covers every type and declared constraint, except `Distinct(by=...)` and `check()` methods. For a version that
    has to be converted, it checks only the metadata.
    """
    writer = SchemaWriter("#/$defs/")
    schemas = [each for kind in kinds for each in _of_each_version(writer, kind)]
    if len(schemas) == 1:
        schema = schemas[0]
    else:
        names = [(name, kind.kind) for kind in kinds for name in (kind.api_version, *kind_info(kind).versions)]
        identities = [{"apiVersion": {"const": version}, "kind": {"const": name}} for version, name in names]
        schema = {
            "type": "object",
            "required": ["apiVersion", "kind"],
            "anyOf": [{"properties": identity} for identity in identities],
            "allOf": [when_equal(identity, then) for identity, then in zip(identities, schemas, strict=True)],
        }
    return {"$schema": DIALECT} | schema | ({"$defs": writer.definitions} if writer.definitions else {})


def _of_each_version(writer: SchemaWriter, kind: type[Resource]) -> Iterator[Schema]:
    yield (schema := kind_schema(writer, kind, kind.api_version))
    metadata = schema["properties"]["metadata"]
    unchecked = {"title": kind.kind, "required": ["metadata"], "properties": {"metadata": metadata}}
    for name, version in kind_info(kind).versions.items():
        yield unchecked if version.converts else kind_schema(writer, kind, name)


def kind_schema(writer: SchemaWriter, kind: type[Resource], api_version: str) -> Schema:
    envelope = kind_info(kind).envelope_in(api_version)
    schema: Schema = {"title": kind.kind} | writer.write(envelope)
    metadata = schema["properties"]["metadata"]
    name = {"type": "string", "minLength": 1}
    named = {"required": ["name"], "properties": {"name": constrain_schema(name, [kind.name_rule], "string")}}
    start = constrain_schema(name, [_DNS_LABEL_START] if kind.name_rule == DNS_LABEL else [], "string")
    unnamed = {"required": ["generateName"], "properties": {"generateName": start, "name": {"enum": ["", None]}}}
    metadata["anyOf"] = [named, unnamed]
    metadata["properties"] |= {"managedFields": {}, "deletionGracePeriodSeconds": {}}
    if not kind.namespaced:
        metadata["properties"]["namespace"] = {"type": "null"}
    if kind_info(kind).implies_spec and is_valid(envelope.fields["spec"].shape, {}):
        schema["required"] = [key for key in schema["required"] if key != "spec"]
        if writer.optional_nulls:
            schema["properties"]["spec"] = or_null(schema["properties"]["spec"])
    return schema if api_version == kind.api_version else _version_schema(schema, kind, api_version)


def _version_schema(current: Schema, kind: type[Resource], api_version: str) -> Schema:
    """Where functions convert another version, or a rename lies inside a union, its spec and status are left open."""
    version = next(each for each in kind.versions if each.api_version == api_version)
    schema = None if version.up or version.down else _renamed(copy.deepcopy(current), version)
    if schema is None:
        parts = {part: _ANY_OBJECT for part in ("spec", "status") if part in current["properties"]}
        required = [key for key in current["required"] if key not in parts]
        schema = current | {"properties": current["properties"] | parts, "required": required}
    schema["properties"]["apiVersion"] = {"type": "string", "enum": [api_version]}
    return schema


def _renamed(schema: Schema, version: Version) -> Schema | None:
    """Take out the deepest fields first, and put back the shallowest first."""
    moves = [(parse(current), parse(old)) for old, current in version.renamed.items()]
    try:
        taken = [(old, _take(schema, new)) for new, old in sorted(moves, key=lambda move: -len(move[0]))]
        for old, (field, is_required) in sorted(taken, key=lambda each: len(each[0])):
            _put(schema, old, field, is_required)
    except LookupError:
        return None
    return schema


def _take(holder: Schema, path: Path) -> tuple[Schema, bool]:
    """The field's schema, and whether it is required. An object that it leaves with no fields goes too."""
    key, inside = path[0], _inside(holder, path[0])
    taken = _take(inside, path[1:]) if path[1:] else (inside, key in holder.get("required", ()))
    if key != EACH and (not path[1:] or inside.get("properties") == {}):
        del holder["properties"][key]
        holder["required"] = [each for each in holder.get("required", ()) if each != key]
    return taken


def _put(holder: Schema, path: Path, field: Schema, is_required: bool) -> None:
    for key in path[:-1]:
        if key != EACH:
            holder["properties"].setdefault(key, {"type": "object", "properties": {}, "additionalProperties": False})
        holder = _inside(holder, key)
    holder["properties"][path[-1]] = field
    holder["required"] = [*holder.get("required", ()), *([path[-1]] if is_required else [])]


def _inside(holder: Schema, key: str | int) -> Schema:
    """Raises LookupError where the schema is no plain object, list or map."""
    holder.pop("default", None)  # it is in the current spelling
    inside = holder.get("items", holder.get("additionalProperties")) if key == EACH else holder["properties"][key]
    if not isinstance(inside, dict) or not _SPANNING_FIELDS.isdisjoint(holder):
        raise LookupError(key)
    return inside
