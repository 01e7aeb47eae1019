"""Copies of a model and of the containers in it, which are either all frozen or all mutable."""

import collections
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from api_types._json import ATOMS, FrozenDict, FrozenList, refuse_change

_put = object.__setattr__


class _FrozenSet(set[Any]):
    """Pydantic would warn of a `frozenset` in a field that is declared as a `set`."""

    __slots__ = ()
    add = clear = discard = pop = remove = update = __ior__ = __iand__ = __isub__ = __ixor__ = refuse_change
    difference_update = intersection_update = symmetric_difference_update = refuse_change


class _FrozenDeque(collections.deque[Any]):
    __slots__ = ()
    append = appendleft = clear = extend = extendleft = insert = pop = popleft = remove = refuse_change
    reverse = rotate = __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change


_FROZEN: dict[type, Any] = {dict: FrozenDict, list: FrozenList, set: _FrozenSet, collections.deque: _FrozenDeque}
_MUTABLE: dict[type, Any] = {mutable: mutable for mutable in _FROZEN}


def freeze(model: BaseModel, class_for: Callable[[type], type]) -> Any:
    return _copy(model, class_for, _FROZEN)


def thaw(model: Any, memo: object = None) -> Any:
    """A mutable copy of its models and containers. Anything else, such as a lock in a private attribute, is shared."""
    return _copy(model, lambda cls: cls, _MUTABLE)


def _copy(value: Any, class_for: Callable[[type], type], containers: dict[type, Any]) -> Any:
    def each(member: Any) -> Any:
        return member if type(member) in ATOMS else _copy(member, class_for, containers)

    if isinstance(value, dict):
        return containers[dict]({key: each(member) for key, member in value.items()})
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(each, value))
    if container := next((made for base, made in containers.items() if isinstance(value, base)), None):
        return container(map(each, value))
    if not isinstance(value, BaseModel):
        return value
    copy: Any = object.__new__(class_for(value.__class__))
    _put(copy, "__dict__", {name: each(member) for name, member in vars(value).items()})
    _put(copy, "__pydantic_fields_set__", set(value.__pydantic_fields_set__))
    if not value.__pydantic_root_model__:
        _put(copy, "__pydantic_extra__", each(value.__pydantic_extra__))
    if value.__pydantic_private__ is not None or not value.__pydantic_root_model__:
        _put(copy, "__pydantic_private__", each(value.__pydantic_private__))
    return copy
