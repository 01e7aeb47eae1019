"""The schema of a CustomResourceDefinition itself, so that one is decoded and typed like any other object."""

from typing import Any

from admission.kubernetes._schema import Node

_Schema = dict[str, Any]

_TEXT, _SWITCH, _INTEGER, _NUMBER = ({"type": name} for name in ("string", "boolean", "integer", "number"))
_SOME_TEXT = _TEXT | {"minLength": 1}
_ANY = {"x-kubernetes-preserve-unknown-fields": True}

UNSUPPORTED = ("$ref", "$schema", "id", "additionalItems", "patternProperties", "definitions", "dependencies")


def _record(required: str = "", /, **properties: _Schema) -> _Schema:
    return {"type": "object", "properties": properties, "required": required.split()}


def _list(item: _Schema) -> _Schema:
    return {"type": "array", "items": item}


def _one_of(*options: object) -> _Schema:
    return {"enum": list(options)}


def _schema_of_schemas(is_inner: bool = False) -> _Schema:
    """Under `items` and `additionalProperties`, the server passes over a keyword that it does not know."""
    leniency: _Schema = _ANY if is_inner else {}
    schema = _record() | leniency
    inner = schema if is_inner else _schema_of_schemas(is_inner=True)
    reasons = (f"FieldValue{each}" for each in ("Invalid", "Forbidden", "Required", "Duplicate"))
    texts = dict.fromkeys(("rule", "message", "messageExpression", "fieldPath"), _TEXT)
    rule = _record("rule", **texts, reason=_one_of(*reasons), optionalOldSelf=_SWITCH)
    schema["properties"] |= {
        **dict.fromkeys(("description", "format", "title", "pattern"), _TEXT),
        **dict.fromkeys(("maximum", "minimum", "multipleOf"), _NUMBER),
        **{bound + unit: _INTEGER for bound in ("max", "min") for unit in ("Length", "Items", "Properties")},
        **dict.fromkeys(("exclusiveMaximum", "exclusiveMinimum", "uniqueItems", "nullable"), _SWITCH),
        **dict.fromkeys(("default", "example", *UNSUPPORTED), _ANY),
        **dict.fromkeys(("allOf", "anyOf", "oneOf"), _list(schema)),
        "type": _one_of("", "array", "boolean", "integer", "number", "object", "string"),
        "enum": _list(_ANY),
        "required": _list(_TEXT),
        "items": inner,
        "not": schema,
        "properties": {"type": "object", "additionalProperties": schema | {"nullable": True}},
        "additionalProperties": {"properties": inner["properties"]} | _ANY,  # or a boolean
        "externalDocs": _record(description=_TEXT, url=_TEXT) | leniency,
        "x-kubernetes-preserve-unknown-fields": _one_of(True),
        "x-kubernetes-embedded-resource": _SWITCH,
        "x-kubernetes-int-or-string": _SWITCH,
        "x-kubernetes-list-map-keys": _list(_TEXT),
        "x-kubernetes-list-type": _one_of("atomic", "set", "map"),
        "x-kubernetes-map-type": _one_of("atomic", "granular"),
        "x-kubernetes-validations": _list(rule | leniency),
    }
    return schema


_COLUMN = _record(
    "name type jsonPath",
    name=_SOME_TEXT,
    type=_one_of("integer", "number", "string", "boolean", "date"),
    format=_one_of("", "int32", "int64", "float", "double", "byte", "date", "date-time", "password"),
    description=_TEXT,
    priority=_INTEGER,
    jsonPath=_TEXT | {"pattern": r"^\."},
)
_SCALE = _record(
    "specReplicasPath statusReplicasPath",
    specReplicasPath=_TEXT | {"pattern": r"^\.spec\."},
    statusReplicasPath=_TEXT | {"pattern": r"^\.status\."},
    labelSelectorPath=_TEXT | {"pattern": r"^$|^\.(spec|status)\."},
)
_VERSION = _record(
    "name schema",
    name=_TEXT,
    served=_SWITCH,
    storage=_SWITCH,
    deprecated=_SWITCH,
    deprecationWarning=_SOME_TEXT | {"maxLength": 256},
    schema=_record("openAPIV3Schema", openAPIV3Schema=_schema_of_schemas()),
    subresources=_record(status=_record(), scale=_SCALE),
    additionalPrinterColumns=_list(_COLUMN),
    selectableFields=_list(_record("jsonPath", jsonPath=_SOME_TEXT))
    | {"maxItems": 8, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["jsonPath"]},
)
_SERVICE = _record(
    "namespace name",
    namespace=_SOME_TEXT,
    name=_SOME_TEXT,
    path=_TEXT | {"pattern": "^$|^/"},
    port=_INTEGER | {"minimum": 1, "maximum": 65535},
)
_WEBHOOK = _record(
    clientConfig=_record(url=_TEXT | {"pattern": "^https://[^/?#@]+(/[^?#]*)?$"}, service=_SERVICE, caBundle=_TEXT)
    | {"oneOf": [{"required": ["url"]}, {"required": ["service"]}]},
    conversionReviewVersions=_list(_TEXT) | {"x-kubernetes-list-type": "set"},
)
_SPEC = _record(
    "group names scope versions",
    group=_TEXT,
    names=_record(
        "plural kind",
        **dict.fromkeys(("plural", "kind"), _SOME_TEXT),
        **dict.fromkeys(("singular", "listKind"), _TEXT),
        **dict.fromkeys(("shortNames", "categories"), _list(_TEXT)),
    ),
    scope=_one_of("Namespaced", "Cluster"),
    versions=_list(_VERSION) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    conversion=_record("strategy", strategy=_one_of("None", "Webhook"), webhook=_WEBHOOK),
    preserveUnknownFields=_one_of(False),
)

DEFINITION = Node.root(_record("metadata spec", spec=_SPEC, status=_ANY))
