"""The shape of a Pydantic model, read from its core schema. It serves paths and secrets, not decoding."""

import functools
import typing
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeAlias

from api_types._shape._classes import is_plain_class
from api_types._shape._once import once
from api_types._shape._quantity import Quantity
from api_types._shape._shapes import (
    REQUIRED,
    AnyOf,
    Choice,
    Computed,
    Field,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Scalar,
    Shape,
)

CoreSchema: TypeAlias = dict[str, Any]

_SCALARS: dict[str, type] = {"bool": bool, "int": int, "float": float, "decimal": Decimal, "datetime": datetime}
_SCALARS |= dict.fromkeys(("str", "bytes", "date", "time", "uuid", "url", "multi-host-url"), str)
_LISTS = ("list", "set", "frozenset", "deque")
_NOT_JSON = ("is-instance", "is-subclass", "callable", "generator")
_AROUND_AN_ENUM = ("enum", "default", "nullable", "definition-ref")
_INNER = ("schema", "json_schema", "lax_schema", "items_schema", "keys_schema", "values_schema", "extras_schema")
_SEVERAL = ("choices", "steps", "fields", "definitions", "arguments_schema")
PARTS = (*_INNER, "strict_schema", "extras_keys_schema", *_SEVERAL)
"""The keys of a core schema under which validating JSON meets further schemas."""


@once
def is_model(cls: type) -> bool:
    return any(base.__module__ == "pydantic.main" and base.__name__ == "BaseModel" for base in cls.__mro__)


def core_schema(cls: Any) -> CoreSchema:
    try:
        cls.model_rebuild(_parent_namespace_depth=0)
    except NameError as error:
        raise TypeError(f"{cls.__name__} has an annotation that cannot be resolved: {error.name}") from None
    return dict(cls.__pydantic_core_schema__)


def children(schema: CoreSchema) -> Iterator[CoreSchema]:
    for part in (schema[key] for key in PARTS if key in schema):
        if is_schema(part):
            yield part
        else:
            several = part.values() if isinstance(part, dict) else part
            yield from (each[0] if isinstance(each, tuple) else each for each in several)


def is_schema(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("type", part.get("name")), str)


def plain_class(schema: CoreSchema) -> type | None:
    """The attrs class or the dataclass that `schema` stands for. These follow our rules, even inside a model."""
    is_ours = schema.get("type") in ("is-instance", "dataclass") and is_plain_class(schema["cls"])
    return schema["cls"] if is_ours else None


def is_secret(schema: CoreSchema) -> bool:
    dump = schema.get("serialization", {}).get("function")
    return getattr(dump, "__module__", "") == "pydantic.types" and "_secret" in dump.__name__


def _names_a_secret(annotation: Any) -> bool:
    """A field's own serializer takes the place of the one by which `is_secret` goes."""
    is_one = hasattr(typing.get_origin(annotation) or annotation, "get_secret_value")
    return is_one or any(map(_names_a_secret, typing.get_args(annotation)))


def input_paths(name: str, field: CoreSchema, config: Mapping[str, Any]) -> list[list[Any]]:
    """The places in a document that a field is read from."""
    alias = (config.get("validate_by_alias", True) and field.get("validation_alias")) or name
    paths = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    return [*paths, [name]] if config.get("validate_by_name") and [name] not in paths else paths


def document_key(name: str, field: CoreSchema, config: Mapping[str, Any]) -> str | None:
    """The key that a field is written under, which must be one that it is also read from."""
    keys = [path[0] for path in input_paths(name, field, config) if len(path) == 1]
    return field["serialization_alias"] if field.get("serialization_alias") in keys else next(iter(keys), None)


def _choices(schemas: list[CoreSchema]) -> list[Any]:
    """The values of a field that holds an enum and nothing else, and that no code of the model's own converts."""
    if any(each.get("type") not in _AROUND_AN_ENUM or "serialization" in each for each in schemas):
        return []
    return [member.value for each in schemas for member in each.get("members", ())]


class ModelReader:
    """Raises TypeError, naming the field, for a model whose values could not be stored."""

    def __init__(self, cls: type, record_of: Callable[[type], Record]) -> None:
        self._cls, self._record_of, root = cls, record_of, core_schema(cls)
        self._definitions = {each["ref"]: each for each in root.get("definitions", ())}
        self._model = next(each for each in self._reachable(root) if each.get("type") == "model")

    def read(self) -> Model:
        inside = self._model["schema"]
        if self._model.get("root_model"):
            return Model(self._cls, {}, root=self._field("root", {"schema": inside}))
        inside = next(each for each in self._reachable(inside) if each["type"] == "model-fields")
        config, fields = self._model.get("config", {}), {}
        for name, field in inside["fields"].items():
            if not (key := document_key(name, field, config)):
                raise TypeError(
                    f"{self._cls.__name__}.{name} is read only from a nested path; give it a plain alias too"
                )
            fields[key] = self._field(name, field)
        if config.get("extra_fields_behavior") != "allow":
            return Model(self._cls, fields)
        extras = self._holding("__pydantic_extra__", inside.get("extras_schema", {"type": "any"}))
        return Model(self._cls, fields, is_open=True, extras=extras)

    def _field(self, name: str, field: CoreSchema) -> Field:
        declared = self._cls.model_fields[name]  # type: ignore[attr-defined]
        if declared.exclude and declared.is_required():
            raise TypeError(
                f"{self._cls.__name__}.{name} is required but excluded from dumps, so it could not be stored"
            )
        default = REQUIRED if declared.is_required() else declared.default
        if declared.default_factory:
            default = Computed(None if declared.default_factory_takes_validated_data else declared.default_factory)
        secret = bool(declared.exclude) or _names_a_secret(declared.annotation)
        return self._holding(name, field["schema"], default, secret, hidden=not declared.repr)

    def _holding(
        self, name: str, schema: CoreSchema, default: Any = None, secret: bool = False, hidden: bool = False
    ) -> Field:
        inside = [*self._reachable(schema)]
        for odd in (each for each in inside if each.get("type") in _NOT_JSON and not plain_class(each)):
            what = getattr(odd.get("cls"), "__name__", odd["type"])
            raise TypeError(
                f"{self._cls.__name__}.{name}: {what} is not a supported field type, as JSON cannot hold it"
            )
        texts = (each for each in inside if each.get("type") == "json")  # no part of one can be hidden alone
        secret = secret or any(
            map(is_secret, (*inside, *(each for text in texts for each in self._reachable(text, ()))))
        )
        has_urls = any(each.get("type") in ("url", "multi-host-url") for each in inside)
        return Field(
            name=name,
            argument=name,
            read_shape=functools.partial(self._shape, schema),
            default=default,
            secret=secret,
            hidden=hidden or secret or has_urls,
            has_urls=has_urls,
            is_mixed=any(each.get("type") in ("union", "any") for each in self._reachable(schema, lax=False)),
            choices=_choices(inside),
        )

    def _reachable(
        self, root: CoreSchema, ends: tuple[str, ...] = ("model", "dataclass"), lax: bool = True
    ) -> Iterator[CoreSchema]:
        """`root` and the schemas inside it, as far as the next class. The `lax` ones tell what a type is made from."""
        pending, seen = [root], set()
        while pending:
            yield (schema := pending.pop())
            if (kind := schema.get("type")) == "definition-ref" and schema["schema_ref"] not in seen:
                seen.add(schema["schema_ref"])
                pending.append(self._definitions[schema["schema_ref"]])
            elif kind == "definitions":
                pending.append(schema["schema"])
            elif kind == "lax-or-strict" and not lax:
                pending.append(schema["strict_schema"])
            elif kind not in ends:
                pending += children(schema)

    def _shape(self, schema: CoreSchema, within: tuple[str, ...] = ()) -> Shape:
        kind, inside = schema["type"], functools.partial(self._shape, within=within)
        if kind == "model" or plain_class(schema):
            return self._record_of(schema["cls"])
        if kind == "definition-ref" and schema["schema_ref"] not in within:
            return self._shape(self._definitions[schema["schema_ref"]], (*within, schema["schema_ref"]))
        if kind == "function-plain" and schema["function"]["function"] is Quantity:
            return Scalar(Quantity)
        if kind in _SCALARS:
            return Scalar(_SCALARS[kind])
        if kind == "literal" and all(isinstance(each, str) for each in schema["expected"]):
            return Choice(schema["expected"])
        if kind in _LISTS or kind == "tuple":
            return Items(AnyOf(map(inside, children(schema))), tuple)
        if kind in ("call", "named-tuple"):
            fields = [*children(schema.get("arguments_schema", schema))]
            return Items(AnyOf(inside(each["schema"]) for each in fields), tuple)
        if kind == "typed-dict":
            return Map(Scalar(str), AnyOf(inside(each["schema"]) for each in children(schema)))
        if kind == "dict" or "values_schema" in schema:
            return Map(Scalar(str), inside(schema.get("values_schema", {"type": "any"})))
        if kind == "nullable":
            return Nullable(inside(schema["schema"]))
        options = [inside(each) for each in children(schema) if "type" in each and kind != "json"]
        return options[0] if len(options) == 1 else AnyOf(options)
