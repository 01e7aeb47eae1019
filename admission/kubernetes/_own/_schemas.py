"""A structural schema from Kubernetes' types, with the defaults and the constraints that they do not show."""

import functools
from collections.abc import Mapping
from typing import Any

from admission.kubernetes._own._constraints import UNCHECKED
from admission.kubernetes._own._defaults import DEFAULTS
from admission.kubernetes._own._scalars import read_base64, read_int32, read_quantity
from admission.kubernetes._schema import CHECKS, COMPLETIONS, OMITS_EMPTY, READ, zero_of

Schema = dict[str, Any]

_INT_OR_STRING = {"x-kubernetes-int-or-string": True}
_SPECIAL: Mapping[str, Schema] = {
    "any": {"x-kubernetes-preserve-unknown-fields": True},
    "byte": {"type": "string", READ: read_base64},
    "int32": {"type": "integer", READ: read_int32},
    "int-or-string": {**_INT_OR_STRING, READ: read_int32},
    "quantity": {**_INT_OR_STRING, READ: read_quantity},
}


class Schemas:
    """`types` has the fields of each type, by a name such as core.v1.Pod. Each is put together on first use."""

    def __init__(
        self, types: Mapping[str, Mapping[str, Schema]], constraints: Mapping[str, Mapping[str, Schema]]
    ) -> None:
        self.types, self._constraints = types, constraints
        self.of_type = functools.cache(self._put_together)

    def of_kind(self, name: str) -> Schema:
        """The metadata of a whole object is read apart, and its status is not for a manifest to have."""
        schema = self.of_type(name)
        properties = {**schema["properties"], "metadata": {"type": "object"}}
        if "status" in properties:
            properties["status"] = _without_default(properties["status"])
        return schema | {"properties": properties}

    def _put_together(self, name: str) -> Schema:
        schema = {"type": "object", "properties": {key: self._field(each) for key, each in self.types[name].items()}}
        for path, default in DEFAULTS.get(name, {}).items():
            change = {COMPLETIONS: default} if isinstance(default, tuple) else {"default": default}
            schema = _amended(schema, _steps(path), change)
        for paths, change in self._constraints.get(name, {}).items():
            for path in paths.split(" "):
                schema = _amended(schema, _steps(path), change)
        return schema

    def _field(self, written: Schema) -> Schema:
        if name := written.get("ref"):
            schema = dict((Schemas(self.types, {}) if name in UNCHECKED and self._constraints else self).of_type(name))
        elif special := _SPECIAL.get(written.get("format") or written["type"]):
            schema = dict(special)
        else:
            schema = {key: written[key] for key in ("type", "format", "enum") if key in written}
            schema |= {key: self._field(written[key]) for key in ("items", "additionalProperties") if key in written}
        if written.get("omitted"):
            schema[OMITS_EMPTY] = True
        if written.get("always"):
            schema["default"] = zero_of(schema)
        return schema


def _steps(path: str) -> list[str]:
    return [step for step in path.replace("[]", ".[]").split(".") if step]


def _amended(schema: Schema, steps: list[str], change: Mapping[str, Any]) -> Schema:
    """A copy with more keywords at a path. `[]` is each item or value. A field that this version lacks is skipped."""
    if not steps:
        added = {key: (*schema.get(key, ()), *change[key]) for key in (CHECKS, COMPLETIONS) if key in change}
        return schema | {key: each for key, each in change.items() if key != "required"} | added
    step, *rest = steps
    if step == "[]":
        key = "items" if "items" in schema else "additionalProperties"
        return schema | {key: _amended(schema[key], rest, change)}
    if step not in schema["properties"]:
        return schema
    member = _amended(schema["properties"][step], rest, change)
    if change.get("required") and not rest:
        member, schema = _without_default(member), schema | {"required": (*schema.get("required", ()), step)}
        member |= {OMITS_EMPTY: True} if member.get("type") in ("array", "string") else {}
    return schema | {"properties": {**schema["properties"], step: member}}


def _without_default(schema: Schema) -> Schema:
    return {key: each for key, each in schema.items() if key != "default"}
