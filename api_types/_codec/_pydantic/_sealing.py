"""Copies of models that no rule can change. Copying such a copy gives an ordinary model again."""

import collections
import functools
import inspect
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from api_types._codec._pydantic._copying import freeze, thaw
from api_types._codec._pydantic._encode import EncodePlain, encode_model
from api_types._json import refuse_change
from api_types._shape import Sealed, once, passwords_in
from fault import Fault

_put = object.__setattr__


def seal(model: BaseModel, faults: Sequence[Fault], encode_plain: EncodePlain) -> Any:
    sealed = freeze(model, lambda cls: _sealed_class(cls, encode_plain))
    _put(sealed, "__faults__", faults)
    return sealed


def _document(encode_plain: EncodePlain, model: Any) -> Any:
    if not hasattr(model, "__encoded__"):
        _put(model, "__encoded__", encode_model(encode_plain, model))
    return model.__encoded__


def _holds_password(value: Any) -> bool:
    """Whether it is a URL with a password, or a container of one. A model inside it hides its own."""
    if isinstance(value, dict):
        return _holds_password([*value, *value.values()])
    if isinstance(value, list | tuple | set | frozenset | collections.deque):
        return any(map(_holds_password, value))
    return hasattr(type(value), "unicode_string") and bool(passwords_in(str(value)))


def _shown(cls: Any, model: Any) -> list[tuple[str | None, Any]]:
    return [(name, "**********" if _holds_password(value) else value) for name, value in cls.__repr_args__(model)]


@once
def _sealed_class(cls: type, encode_plain: EncodePlain) -> type:
    """A subclass that passes for `cls`. It is made behind the back of Pydantic, which would build a schema for it."""
    members = {
        "__slots__": ("__encoded__", "__faults__"),
        "__module__": cls.__module__,
        "__class__": property(lambda self: cls),
        "__document__": property(functools.partial(_document, encode_plain)),
        "__setattr__": refuse_change,
        "__delattr__": refuse_change,
        # Pydantic picks a union's member by its exact class, and would dump a sealed child as its parent.
        "model_dump": lambda self, **options: thaw(self).model_dump(**options),
        "model_dump_json": lambda self, **options: thaw(self).model_dump_json(**options),
        "__repr_args__": lambda self: _shown(cls, self),
        "__copy__": thaw,
        "__deepcopy__": thaw,
        "__reduce_ex__": lambda self, protocol: (seal, (thaw(self), getattr(self, "__faults__", ()), encode_plain)),
    }
    for name in dir(cls):  # or one rule could change the cached value for the next
        if isinstance(cached := inspect.getattr_static(cls, name, None), functools.cached_property):
            members[name] = property(cached.func)
    return type.__new__(type(cls), cls.__name__, (cls, Sealed), members)
