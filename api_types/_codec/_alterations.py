"""Where decoding a value's document does not give that value, and how a constructor keeps what it was given."""

import collections
import copy
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from api_types._codec._convert import encode_stored
from api_types._json import FrozenDict, FrozenList, Path
from api_types._shape import Field, Model, fields_of, is_model, once, plain, record_of

_CONTAINERS: dict[Any, type] = {Mapping: dict, list: list, tuple: tuple, collections.deque: collections.deque}
_CONTAINERS |= {set: set, frozenset: set}
_ORDERED = (list, tuple, collections.deque)


class Alteration(NamedTuple):
    path: Path
    """It ends at a field that is kept out of `repr`, whose keys may be secret too."""
    given: type
    decoded: type


def alterations(given: Any, decoded: Any, path: Path = (), exact: bool = False) -> Iterator[Alteration]:
    """Unless the type must be `exact`, a value that merely took its field's type, as `"1Gi"` does, is not altered."""
    if given is decoded:
        return
    before, after = _sort(given.__class__), _sort(decoded.__class__)
    here = Alteration(path, before, after)
    if before is not after:
        is_whole_float = (before, after) == (int, float) and given == decoded
        if decoded is None or _fields(before) is not None or (exact and not is_whole_float):
            yield here
            return
        if before not in _ORDERED or after not in _ORDERED:
            return
    if (fields := _fields(before)) is not None:
        yield from _in_fields(fields, given, decoded, path)
    elif hasattr(given, "get_secret_value"):
        yield from _at(path, alterations(given.get_secret_value(), decoded.get_secret_value(), path, exact))
    elif before not in _CONTAINERS.values():
        yield from () if _is_equal(given, decoded) else (here,)
    elif len(given) != len(decoded):
        yield here
    elif before is dict:
        for key, other in _paired(given, decoded):
            yield from alterations(key, other, path, exact)
            yield from alterations(given[key], decoded[other], (*path, str(plain(other))), exact)
    elif before is set:
        for item, other in _paired(given, decoded):
            yield from _at(path, alterations(item, other, path, exact))
    else:
        for index, (item, other) in enumerate(zip(given, decoded, strict=True)):
            yield from alterations(item, other, (*path, index), exact)


def _in_fields(fields: Mapping[str | None, Field], given: Any, decoded: Any, path: Path) -> Iterator[Alteration]:
    for key, field in fields.items():
        below = path if key is None else (*path, key)
        found = alterations(getattr(given, field.name, None), getattr(decoded, field.name, None), below, field.is_mixed)
        yield from _at(below, found) if field.hidden else found


def _at(path: Path, found: Iterator[Alteration]) -> Iterator[Alteration]:
    return (each._replace(path=path) for each in found)


def _paired(given: Any, decoded: Any) -> Iterator[tuple[Any, Any]]:
    """Each key or member with the one that is equal to it. Those that have none are paired in order."""
    equal = {each: each for each in decoded}
    others = (each for each in decoded if each not in given)
    return ((each, equal[each] if each in equal else next(others, each)) for each in given)


def _is_equal(given: Any, decoded: Any) -> bool:
    if isinstance(given, datetime | time | Decimal):
        return str(given) == str(decoded)  # with its offset, or all its digits
    if not any("__eq__" in vars(base) for base in type(given).__mro__[:-1]):
        return getattr(given, "__dict__", None) == getattr(decoded, "__dict__", None)
    return bool(given == decoded)


@once
def _sort(cls: type) -> type:
    """A frozen container counts as the one that it stands for."""
    return next((sort for base, sort in _CONTAINERS.items() if issubclass(cls, base) and not is_model(cls)), cls)


@once
def _fields(cls: type) -> Mapping[Any, Field] | None:
    """Under None is what a model holds with no key of its own: its root, or its extra fields."""
    if not is_model(cls) or not isinstance(model := record_of(cls), Model):
        return fields_of(cls)
    return {**model.fields, None: rest} if (rest := model.root or model.extras) else model.fields


def as_given(given: Any, decoded: Any) -> Any:
    """`decoded`, but with a frozen copy of each part of `given` that decoding altered."""
    if not any(alterations(given, decoded)):
        return decoded
    if is_model(given.__class__):
        from api_types._codec._pydantic import seal

        return seal(given, getattr(decoded, "__faults__", ()), encode_stored)
    if (fields := fields_of(type(given))) is not None:
        kept = copy.copy(given)
        for name in (field.name for field in fields.values()):
            object.__setattr__(kept, name, as_given(getattr(given, name), getattr(decoded, name, None)))
        return kept
    if isinstance(given, Mapping):
        others = decoded if isinstance(decoded, Mapping) else {}
        return FrozenDict({key: as_given(each, others.get(key)) for key, each in given.items()})
    if isinstance(given, list | tuple):
        items = decoded if isinstance(decoded, list | tuple) and len(decoded) == len(given) else [None] * len(given)
        return (tuple if isinstance(decoded, tuple) else FrozenList)(map(as_given, given, items))
    return given
