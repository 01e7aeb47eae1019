"""What an OpenAPI schema says about the CEL type of a value, as Kubernetes reads it."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from admission._cel._tree import DYN, Type

Schema: TypeAlias = Mapping[str, Any]

KEYWORD = re.compile(
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while"
)
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_UNESCAPES = {escape: text for text, escape in _ESCAPES.items()}
_TEXT = {"type": "string"}
_OF_RESOURCE: dict[str, Schema] = {
    "apiVersion": _TEXT,
    "kind": _TEXT,
    "metadata": {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}},
}
_FORMATS = {
    "date": "timestamp",
    "date-time": "timestamp",
    "duration": "duration",
    "timedelta": "duration",
    "byte": "bytes",
}
_NAMES = {"boolean": "bool", "integer": "int", "number": "double", "array": "list", "object": "object"}


def type_name(schema: Schema | None) -> str:
    if schema and schema.get("x-kubernetes-int-or-string"):
        return "int or string"
    if not schema or not isinstance(name := schema.get("type"), str):
        return "dyn"
    if name == "string":
        return _FORMATS.get(schema.get("format", ""), name)
    return "map" if name == "object" and element(schema) is not None else _NAMES.get(name, "dyn")


def type_of(schema: Schema | None) -> Type:
    match name := type_name(schema):
        case "list":
            return Type(name, (type_of(element(schema)),))
        case "map":
            return Type(name, (Type("string"), type_of(element(schema))))
    return DYN if name in ("dyn", "int or string") else Type(name)


def element(schema: Schema | None) -> Schema | None:
    """The schema of a list's items, or of a map's values."""
    found = schema and schema.get("items", schema.get("additionalProperties"))
    return found if isinstance(found, Mapping) else None


def properties(schema: Schema) -> Mapping[str, Schema]:
    declared: Mapping[str, Schema] = schema.get("properties") or {}
    return {**declared, **_OF_RESOURCE} if schema.get("x-kubernetes-embedded-resource") else declared


def escaped(name: str) -> str:
    """How an expression spells a property. A keyword may be written either as it is or as `__keyword__`."""
    return re.sub(r"__|[./-]", lambda found: _ESCAPES[found[0]], name)


def unescaped(field: str) -> str:
    if "__" not in field:
        return field
    if field[:2] == field[-2:] == "__" and KEYWORD.fullmatch(field[2:-2]):
        return field[2:-2]
    return re.sub("|".join(_UNESCAPES), lambda found: _UNESCAPES[found[0]], field)


def spellings(name: str) -> tuple[str, ...]:
    return (name, f"__{name}__") if KEYWORD.fullmatch(name) else (escaped(name),)


def member(schema: Schema | None, field: str) -> Schema | None:
    """The schema of `value.field`. Raises KeyError if the schema rules that field out."""
    if not schema or type_name(schema) != "object":
        return element(schema)
    if field not in spellings(name := unescaped(field)) or _is_hidden(found := properties(schema)[name]):
        raise KeyError(field)
    return found


def _is_hidden(schema: Schema | None) -> bool:
    """Kubernetes declares no property that may hold anything, nor a list or a map of such values."""
    if schema and type_name(schema) == "dyn":
        return bool(schema.get("x-kubernetes-preserve-unknown-fields"))
    return type_name(schema) in ("list", "map") and _is_hidden(element(schema))


def is_unordered(schema: Schema | None) -> bool:
    return schema is not None and schema.get("x-kubernetes-list-type") in ("set", "map")


def holds_unordered(schema: Schema | None) -> bool:
    if not schema:
        return False
    return is_unordered(schema) or any(map(holds_unordered, (element(schema), *properties(schema).values())))
