"""From a type annotation to its shape."""

import enum
import types
import typing
from collections import abc
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from api_types._json import FrozenList
from api_types._shape._classes import class_fields, class_record
from api_types._shape._constraints import Constraint
from api_types._shape._markers import constraints_of, flatten_markers
from api_types._shape._once import once
from api_types._shape._pydantic import ModelReader, is_model
from api_types._shape._shapes import (
    JSON_TYPES,
    Choice,
    Constrained,
    Either,
    Field,
    FreeJson,
    Items,
    Map,
    Model,
    Nullable,
    Record,
    Row,
    Scalar,
    Sealed,
    Shape,
    Variants,
)

Json: TypeAlias = Any
"""Any JSON value, frozen."""

_FREE_JSON = FreeJson()


@once
def fields_of(cls: type) -> Mapping[str, Field] | None:
    """The fields of an attrs class or a dataclass by their key in a document, or None for any other class."""
    return None if issubclass(cls, Sealed) else class_fields(cls, shape_of)


@once
def record_of(cls: type) -> Record:
    if is_model(cls):
        return ModelReader(cls, record_of).read()
    return Model(cls, {}, is_open=True) if issubclass(cls, Sealed) else class_record(cls, fields_of(cls) or {})


def shape_of(annotation: Any) -> Shape:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        for each in arguments[1:]:
            if isinstance(each, type) and issubclass(each, Constraint):
                raise TypeError(f"write {each.__name__}(...), with its parentheses")
        found = (constraints_of(marker, arguments[0]) or () for marker in flatten_markers(arguments[1:]))
        return _constrain(shape_of(arguments[0]), [constraint for each in found for constraint in each])
    if origin in (Any, object):
        return _FREE_JSON
    if origin in (typing.Union, types.UnionType):
        return _union(arguments)
    if origin is Literal:
        choice = Choice(each for each in arguments if each is not None)
        return Nullable(choice) if None in arguments else choice
    if origin is tuple and arguments and arguments[-1] is not ...:
        return Row(map(shape_of, arguments))
    if origin in (tuple, abc.Sequence, list):
        return Items(shape_of(arguments[0] if arguments else Any), FrozenList if origin is list else tuple)
    if origin in (dict, abc.Mapping):
        return Map(*map(shape_of, arguments or (str, Any)))
    if isinstance(annotation, typing.NewType):
        return shape_of(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":
        return shape_of(annotation.__value__)
    if isinstance(annotation, type):
        if annotation in JSON_TYPES:
            return Scalar(annotation)
        if issubclass(annotation, enum.Enum):
            return Choice(annotation)
        if fields_of(annotation) is not None or is_model(annotation):
            return record_of(annotation)
    raise TypeError(f"{getattr(annotation, '__name__', annotation)} is not a supported field type")


def _constrain(shape: Shape, constraints: list[Constraint]) -> Shape:
    if isinstance(shape, Nullable):
        return Nullable(_constrain(shape.inner, constraints))
    return Constrained(shape, constraints) if constraints else shape


def _union(members: tuple[Any, ...]) -> Shape:
    shapes = [shape_of(member) for member in members if member is not types.NoneType]
    if _FREE_JSON in shapes:
        return _FREE_JSON
    if len(records := [shape for shape in shapes if isinstance(shape, Record)]) > 1:
        shapes = [*(shape for shape in shapes if not isinstance(shape, Record)), Variants(records)]
    shape = shapes[0] if len(shapes) == 1 else Either(shapes)
    return Nullable(shape) if types.NoneType in members else shape
