"""The one module that reads attrs classes and dataclasses."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from api_types._shape._constraints import Constraint
from api_types._shape._formats import FORMATS
from api_types._shape._once import once
from api_types._shape._shapes import REQUIRED, Computed, Field, Nullable, Record, Shape


def secret(value: object) -> str:
    """Marks a secret field: `password: str = attrs.field(repr=secret)`.

    In a dataclass, write `dataclasses.field(repr=False, metadata={"secret": True})`.
    """
    return "<secret>"


def is_declared(cls: type) -> bool:
    """Whether `cls` itself, and not only a base of it, is an attrs class."""
    return "__attrs_attrs__" in vars(cls)


def is_plain_class(cls: object) -> bool:
    return isinstance(cls, type) and (attrs.has(cls) or dataclasses.is_dataclass(cls))


def _declared(cls: Any) -> Mapping[str, Any]:
    """Each field as attrs would describe it."""
    if attrs.has(cls):
        return attrs.fields_dict(cls)
    return {each.name: _as_attribute(cls, each) for each in dataclasses.fields(cls)}


def _as_attribute(cls: type, field: dataclasses.Field[Any]) -> Any:
    if type(field.default).__name__ == "FieldInfo":
        raise TypeError(f"{cls.__name__}.{field.name} must have its Field() in Annotated, not as its default")
    if (is_secret := field.metadata.get("secret")) and field.repr:
        raise TypeError(f"{cls.__name__}.{field.name} is secret, so it needs repr=False")
    default = attrs.NOTHING if field.default is dataclasses.MISSING else field.default
    return types.SimpleNamespace(
        name=field.name,
        alias=field.name,
        type=field.type,
        init=field.init,
        metadata=field.metadata,
        default=default if field.default_factory is dataclasses.MISSING else attrs.Factory(field.default_factory),
        converter=getattr(cls, "__post_init__", getattr(cls, "__pydantic_validator__", None)),
        repr=secret if is_secret else field.repr,
    )


def class_fields(cls: type, shape_of: Callable[[Any], Shape]) -> Mapping[str, Field] | None:
    """The fields of `cls` by their key in a document, or None if it is neither an attrs class nor a dataclass."""
    if not is_plain_class(cls):
        return None
    declared = _declared(cls)
    snake_case = getattr(cls, "snake_case", False) is True
    nulls = "absent" if "nulls" in declared else getattr(cls, "nulls", "absent")
    fields = {
        each.metadata.get("key") or _spell(name, snake_case): Field(
            name=name,
            argument=each.alias or name,
            read_shape=functools.partial(_shape, cls, each, nulls, shape_of),
            default=_default(each.default),
            omitted=_omitted(each),
            nulls=nulls,
            converts=each.converter is not None,
            hidden=each.repr is not True,
            secret=each.repr is secret,
        )
        for name, each in declared.items()
    }
    if len(fields) < len(declared):
        raise TypeError(f"two fields of {cls.__name__} have the same key in documents")
    return fields


def class_record(cls: type, fields: Mapping[str, Field]) -> Record:
    if not attrs.has(cls) and not cls.__dataclass_params__.frozen:  # type: ignore[attr-defined]
        raise TypeError(f"{cls.__name__} must be declared with @dataclass(frozen=True)")
    if attrs.has(cls) and getattr(cls.__setattr__, "__name__", "") != "_frozen_setattrs":
        raise TypeError(f"{cls.__name__} must be declared with @attrs.frozen")
    if any(field.nulls not in ("absent", "typed", "refused") for field in fields.values()):
        raise TypeError(f'the nulls of {cls.__name__} must be "absent", "typed" or "refused"')
    is_field = any(field.name == "constraints" for field in fields.values())
    return Record(cls, fields, () if is_field else class_list(cls, "constraints", Constraint))


def class_list(cls: type, name: str, item: type) -> tuple[Any, ...]:
    """A class variable that lists things. Raises TypeError for the likes of a forgotten comma."""
    items = getattr(cls, name, ())
    if not isinstance(items, tuple | list) or not all(isinstance(each, item) for each in items):
        raise TypeError(f"{cls.__name__}.{name} must be a tuple of {item.__name__}; a lone one needs a comma after it")
    return tuple(items)


@once
def type_hints(cls: type) -> Mapping[str, Any]:
    members = (member for base in reversed(cls.__mro__[:-1]) for member in vars(base).items())
    nested = {name: each for name, each in members if isinstance(each, type)}
    try:
        hints = typing.get_type_hints(cls, localns=nested | {cls.__name__: cls}, include_extras=True)
    except NameError as error:
        raise TypeError(f"{cls.__name__} has an annotation that cannot be resolved: {error}") from None
    return {each.name: each.type for each in getattr(cls, "__attrs_attrs__", ()) if each.type} | hints


def _shape(cls: type, attribute: Any, nulls: str, shape_of: Callable[[Any], Shape]) -> Shape:
    hints = type_hints(cls)
    try:
        if not attribute.init or attribute.name not in hints:
            raise TypeError("a field needs a type annotation, and must be an argument of __init__")
        shape = shape_of(hints[attribute.name])
    except TypeError as error:
        raise TypeError(f"{cls.__name__}.{attribute.name}: {error}") from None
    except RecursionError:
        raise TypeError(f"{cls.__name__}.{attribute.name}: only a class may contain itself") from None
    if nulls == "refused" and isinstance(shape, Nullable) and attribute.default is None:
        return shape.inner  # None is then only what leaving it out gives
    return shape


def _default(default: Any) -> Any:
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        return Computed(None if default.takes_self else default.factory)
    return REQUIRED if default is attrs.NOTHING else default


def _omitted(attribute: Any) -> Any:
    """Only a default that is null, false or empty is left out of a document."""
    default = _default(attribute.default)
    if isinstance(default, Computed):
        return default.make() if default.make and default.make in (dict, list, tuple) else REQUIRED
    if isinstance(default, int | float) and attribute.type not in (bool, "bool"):
        return REQUIRED  # where the type is wider, 0 and false must stay apart
    return REQUIRED if type(default) in FORMATS or default else default


def _spell(name: str, snake_case: bool) -> str:
    first, *rest = name.strip("_").split("_")
    return "_".join((first, *rest)) if snake_case else first + "".join(word[:1].upper() + word[1:] for word in rest)
