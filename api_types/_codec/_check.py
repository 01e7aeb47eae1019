"""Checking a decoded value against its constraints."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, cast

from api_types._codec._problems import crashed, faults_under, json_type_of
from api_types._shape import (
    Constrained,
    Described,
    Either,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Sealed,
    Shape,
    Variants,
    fields_of,
    once,
    plain,
)
from fault import Fault
from fault._wording import MOST_FAULTS

Check: TypeAlias = Callable[[Any], Sequence[Fault]]


@once
def check_for(shape: Shape) -> Check | None:
    """What finds the faults of a value that is not null, or None if `shape` has no constraint anywhere."""
    match shape:
        case Nullable():
            return check_for(shape.inner)
        case Constrained():
            return _all_of(
                [*(_contained(constraint.check) for constraint in shape.constraints), check_for(shape.inner)]
            )
        case Items() if item := check_for(shape.item):
            return functools.partial(_items, item)
        case Row():
            checks = [check_for(item) for item in shape.items]
            return lambda value: _members(zip(range(len(value)), value, checks, strict=True))
        case Map():
            return _map(check_for(shape.key), check_for(shape.value))
        case Described():
            return None  # its kind checks the whole document
        case Model():
            return operator.attrgetter("__faults__")
        case Record():
            return _RecordCheck(shape).check
        case Variants():
            by_class = {record.cls: check_for(record) for record in shape.records}
            return lambda value: check(value) if (check := by_class[value.__class__]) else ()
        case Either():
            return functools.partial(_either, shape)
    return None


def _contained(check: Callable[[Any], Iterable[Fault] | None]) -> Check:
    """A user's check, whose raising neither loses its place nor hides any other fault."""
    if getattr(check, "__module__", "").endswith(("._shape._constraints", "._shape._field_constraints")):
        return cast(Check, check)

    def guarded(value: Any) -> list[Fault]:
        faults: list[Fault] = []
        try:
            faults.extend(itertools.islice(check(value) or (), MOST_FAULTS + 1))
        except Fault as fault:
            faults += Fault.combine([fault]).leaves()
        except Exception as error:
            faults.append(crashed(check, error))
        return faults

    return guarded


def _all_of(checks: list[Check | None]) -> Check | None:
    needed = [check for check in checks if check]
    if len(needed) <= 1:
        return needed[0] if needed else None
    first, rest = needed[0], _all_of([*needed[1:]])
    assert rest
    return lambda value: [*first(value), *rest(value)]


def _items(check: Check, items: Sequence[Any]) -> list[Fault]:
    faults = []
    for index, item in enumerate(items):
        if item is not None and (found := check(item)):
            faults += faults_under((index,), found)
            if len(faults) > MOST_FAULTS:
                break
    return faults


def _members(members: Iterable[tuple[str | int, Any, Check | None]]) -> list[Fault]:
    faults = []
    for key, value, check in members:
        if check and value is not None and (found := check(value)):
            faults += faults_under((key,), found)
            if len(faults) > MOST_FAULTS:
                break
    return faults


def _map(check_key: Check | None, check_value: Check | None) -> Check | None:
    def keys(key: str) -> list[Fault]:
        found = check_key(key) if check_key else ()
        return [fault.replace(code="invalid-key", message=f"this key {fault.message}") for fault in found]

    return _all_of(
        [
            (lambda value: _members((plain(key), key, keys) for key in value)) if check_key else None,
            (lambda value: _members((plain(key), each, check_value) for key, each in value.items()))
            if check_value
            else None,
        ]
    )


def _either(shape: Either, value: Any) -> Sequence[Fault]:
    held = value.__document__ if isinstance(value, Sealed) else plain(value)
    option = shape.option_for(json_type_of(held) if fields_of(type(held)) is None else "object")
    check = check_for(option) if option else None
    return check(value) if check else ()


class _RecordCheck:
    def __init__(self, record: Record) -> None:
        self._record = record

    @functools.cached_property
    def _fields(self) -> list[tuple[str, str, Check, object]]:
        """Each with the value that needs no checking: None, or an empty list if that is a valid default."""
        checks = ((key, field, check_for(field.shape)) for key, field in self._record.fields.items())
        return [
            (key, f.name, check, () if f.default == () and not check(()) else None) for key, f, check in checks if check
        ]

    @functools.cached_property
    def _whole(self) -> list[Check]:
        checks = [
            *(constraint.check for constraint in self._record.constraints),
            getattr(self._record.cls, "check", None),
        ]
        return [_contained(check) for check in checks if callable(check)]

    def check(self, record: Any) -> list[Fault]:
        faults = []
        for key, name, check, nothing in self._fields:
            if (value := getattr(record, name)) is not nothing and value is not None and (found := check(value)):
                faults += faults_under((key,), found)
        for check in self._whole:
            faults += check(record)
        return faults
