"""Objects to documents. It goes by what a value is, not by what its field promises, so that decoding the result
finds any mistake in an object built by hand."""

import enum
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import attrs
import cattrs
from cattrs.gen import make_dict_unstructure_fn, override

from api_types._shape._fields import attributes


def _says_nothing(field: "attrs.Attribute[Any]") -> bool:
    """Whether the default is left out. Any other is written, so that changing it later changes no stored object."""
    if isinstance(field.default, attrs.Factory):  # type: ignore[arg-type]
        return getattr(field.default, "factory", None) in (dict, list, tuple)
    if isinstance(field.default, int | float):  # where the type is wider, 0 and false must stay apart
        return not field.default and field.type in (bool, "bool")
    return field.default is not attrs.NOTHING and not field.default


def _record(cls: type) -> Callable[[Any], dict[str, Any]]:
    fields: dict[str, Any] = {
        field.name: override(rename=str(key), omit_if_default=_says_nothing(field), unstruct_hook=encode)
        for key, field in attributes(cls).items()
    }
    return make_dict_unstructure_fn(cls, _converter, **fields)


def _key(key: Any) -> Any:
    return encode(key) if isinstance(key, (enum.Enum, datetime)) else key


def _is(*classes: type) -> Callable[[Any], bool]:
    return lambda cls: isinstance(cls, type) and issubclass(cls, classes)


_converter = cattrs.BaseConverter()
_converter.register_unstructure_hook_factory(attrs.has, _record)
_converter.register_unstructure_hook_func(_is(Mapping), lambda value: {_key(k): encode(v) for k, v in value.items()})
_converter.register_unstructure_hook_func(_is(list, tuple), lambda value: [encode(item) for item in value])
_converter.register_unstructure_hook(datetime, lambda time: time.isoformat().replace("+00:00", "Z"))


def encode(value: Any) -> Any:
    """A fresh, mutable JSON value."""
    if type(value) is str:
        return value
    # Not a hook: cattrs would take an enum that is also a `str` for a plain one.
    return value.value if isinstance(value, enum.Enum) else _converter.unstructure(value)
