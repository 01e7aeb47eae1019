"""Checking a decoded value against its constraints."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, cast

from api_types._codec._encode import encode
from api_types._codec._generated import record_checker
from api_types._codec._scalars import json_type_of
from api_types._json import Path, render
from api_types._shape import Constrained, Either, Items, Map, Model, Nullable, Record, Row, Shape, Variants, once
from fault import Fault, Internal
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


def crashed(function: object, error: Exception) -> Fault:
    """The error's text stays out of the message: it may hold any value."""
    name = getattr(function, "__qualname__", "check")
    fault = Internal(f"{name}() crashed, so this could not be checked", code="admission-crashed")
    fault.__cause__ = error
    return fault


def _under(key: str | int, faults: Iterable[Fault]) -> list[Fault]:
    return faults_under((key,), faults)


def faults_under(path: Path, faults: Iterable[Fault]) -> list[Fault]:
    if not (prefix := render(path)):
        return [*faults]
    return [
        fault.replace(field=prefix + ("" if not fault.field or fault.field[0] == "[" else ".") + (fault.field or ""))
        for fault in faults
    ]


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
            faults += _under(index, found)
            if len(faults) > MOST_FAULTS:
                break
    return faults


def _members(members: Iterable[tuple[str | int, Any, Check | None]]) -> list[Fault]:
    faults = []
    for key, value, check in members:
        if check and value is not None and (found := check(value)):
            faults += _under(key, found)
            if len(faults) > MOST_FAULTS:
                break
    return faults


def _map(check_key: Check | None, check_value: Check | None) -> Check | None:
    def keys(key: str) -> list[Fault]:
        found = check_key(key) if check_key else ()
        return [fault.replace(code="invalid-key", message=f"this key {fault.message}") for fault in found]

    return _all_of(
        [
            (lambda value: _members((encode(key), key, keys) for key in value)) if check_key else None,
            (lambda value: _members((encode(key), each, check_value) for key, each in value.items()))
            if check_value
            else None,
        ]
    )


def _either(shape: Either, value: Any) -> Sequence[Fault]:
    option = shape.option_for(json_type_of(encode(value)))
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
        faults: list[Fault] = self._generated(record)
        return faults

    @functools.cached_property
    def _generated(self) -> Any:
        return record_checker(self._fields, self._whole, _under)
