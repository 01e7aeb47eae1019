"""The JSON Schema of a kind's documents."""

from collections.abc import Iterator

from api_types._codec import Schema, SchemaWriter, constrain_schema, is_valid, or_null, when_equal
from api_types._model._kind_info import kind_info
from api_types._model._resource import Resource
from api_types._model._version_schema import version_schema
from api_types._shape import DNS_LABEL, Pattern

DIALECT = "https://json-schema.org/draft/2020-12/schema"
_DNS_LABEL_START = Pattern(r"[a-z0-9][a-z0-9-]{0,61}")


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
    return schema if api_version == kind.api_version else version_schema(schema, kind, api_version)
