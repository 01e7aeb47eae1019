"""What a type annotation means in a document. Decoding, validation, schemas and paths all read this one description."""

import enum
import functools
import types
import typing
from collections import abc
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias

import attrs

from api_types._json import EACH, FrozenList, Path, render
from api_types._shape._constraints import Constraint, Length, Pattern, Range
from api_types._shape._fields import attributes, declared
from api_types._shape._once import once
from fault._wording import hint, quote

JSON_TYPES: dict[type, str] = {str: "string", datetime: "string", bool: "boolean", int: "integer", float: "number"}


class Shape:
    json_type: str = "any"


class FreeJson(Shape):
    pass


class Scalar(Shape):
    def __init__(self, cls: type) -> None:
        self.cls, self.json_type = cls, JSON_TYPES[cls]


class Choice(Shape):
    """An enum or a literal: `members` maps what a document says to what it becomes."""

    def __init__(self, members: abc.Iterable[Any]) -> None:
        self.members = {member.value if isinstance(member, enum.Enum) else member: member for member in members}
        if len(classes := {type(value) for value in self.members}) != 1 or not classes <= {str, int, bool}:
            raise TypeError("an enum or a literal must hold only strings, only integers or only booleans")
        self.json_type = JSON_TYPES[classes.pop()]


class Items(Shape):
    json_type = "array"

    def __init__(self, item: Shape, container: type) -> None:
        self.item, self.container = item, container


class Row(Shape):
    """A tuple of fixed length."""

    json_type = "array"

    def __init__(self, items: abc.Iterable[Shape]) -> None:
        self.items = tuple(items)


class Map(Shape):
    json_type = "object"

    def __init__(self, key: Shape, value: Shape) -> None:
        if key.json_type != "string" or not isinstance(bare(key), Scalar | Choice):
            raise TypeError("the keys of a map must be strings")
        self.key, self.value = key, value


class Nullable(Shape):
    def __init__(self, inner: Shape) -> None:
        self.inner, self.json_type = inner, inner.json_type


class Constrained(Shape):
    def __init__(self, inner: Shape, constraints: abc.Iterable[Constraint]) -> None:
        self.inner, self.json_type, self.constraints = inner, inner.json_type, tuple(constraints)
        for constraint in self.constraints:
            name = type(constraint).__name__
            if self.json_type not in constraint.applies_to and constraint.applies_to != Constraint.applies_to:
                raise TypeError(f"{name} does not apply to a value of type {self.json_type}")
            plain = bare(inner)
            is_time = isinstance(plain, Scalar) and plain.cls is datetime
            if isinstance(constraint, Length | Pattern | Range) and (
                is_time or isinstance(plain, Choice | Record | Variants)
            ):
                raise TypeError(f"{name} does not apply to a time, an enum, a literal or a class")


class Field(typing.NamedTuple):
    name: str
    shape: Shape
    default: Any = attrs.NOTHING
    nulls: str = "absent"
    """Its class's `nulls`. Null for a field that cannot be None means absent, unless this is "typed" or "refused"."""

    @property
    def required(self) -> bool:
        return self.default is attrs.NOTHING

    @property
    def keeps_null(self) -> bool:
        """Whether null is a value here."""
        return isinstance(self.shape, Nullable | FreeJson)

    @property
    def drops_null(self) -> bool:
        return self.nulls == "absent" and not self.keeps_null


class Record(Shape):
    """An attrs class. Its fields are worked out on first use, so that it may contain itself."""

    json_type = "object"

    def __init__(self, cls: type) -> None:
        if getattr(cls.__setattr__, "__name__", "") != "_frozen_setattrs":
            raise TypeError(f"{cls.__name__} must be declared with @attrs.frozen")
        self.cls = cls
        is_field = "constraints" in attrs.fields_dict(cls)
        self.constraints = () if is_field else declared(cls, "constraints", Constraint)
        self._nulls = "absent" if "nulls" in attrs.fields_dict(cls) else getattr(cls, "nulls", "absent")
        if self._nulls not in ("absent", "typed", "refused"):
            raise TypeError(f'the nulls of {cls.__name__} must be "absent", "typed" or "refused"')

    @functools.cached_property
    def fields(self) -> dict[str, Field]:
        nested = {name: each for name in dir(self.cls) if isinstance(each := getattr(self.cls, name, None), type)}
        names = nested | {self.cls.__name__: self.cls}
        try:
            hints = typing.get_type_hints(self.cls, localns=names, include_extras=True)
            attrs.resolve_types(self.cls, localns=names)  # or cattrs would try, without these names
        except NameError as error:
            raise TypeError(f"{self.cls.__name__} has an annotation that cannot be resolved: {error}") from None
        fields = {}
        for key, attribute in attributes(self.cls).items():
            try:
                if not attribute.init or attribute.name not in hints:
                    raise TypeError("a field needs a type annotation, and must be an argument of __init__")
                shape = shape_of(hints[attribute.name])
                if self._nulls == "refused" and isinstance(shape, Nullable) and attribute.default is None:
                    shape = shape.inner  # None is then only what leaving it out gives
                fields[str(key)] = Field(attribute.name, shape, attribute.default, self._nulls)
            except TypeError as error:
                raise TypeError(f"{self.cls.__name__}.{attribute.name}: {error}") from None
            except RecursionError:
                raise TypeError(f"{self.cls.__name__}.{attribute.name}: only a class may contain itself") from None
        return fields


class Variants(Shape):
    """Classes told apart by a tag: a field that each declares as a `Literal` with values of its own."""

    json_type = "object"

    def __init__(self, records: abc.Sequence[Record]) -> None:
        self.records = records

    @functools.cached_property
    def tag(self) -> str:
        for key in self.records[0].fields:
            shapes = [record.fields[key].shape for record in self.records if key in record.fields]
            choices = [shape for shape in shapes if isinstance(shape, Choice) and shape.json_type == "string"]
            values = [value for choice in choices for value in choice.members]
            if len(choices) == len(self.records) and len(set(values)) == len(values):
                return key
        names = " | ".join(record.cls.__name__ for record in self.records)
        raise TypeError(f"{names} needs a tag: a field that each class declares as a Literal with strings of its own")

    @functools.cached_property
    def by_tag(self) -> dict[str, Record]:
        return {
            value: record
            for record in self.records
            for value in typing.cast(Choice, record.fields[self.tag].shape).members
        }


class Either(Shape):
    """Options told apart by their JSON type."""

    def __init__(self, options: abc.Sequence[Shape]) -> None:
        self.options = {option.json_type: option for option in options}
        if len(self.options) < len(options) or "any" in self.options:
            raise TypeError("the members of a union must differ in JSON type, or be classes with a tag")

    def option_for(self, json_type: str) -> Shape | None:
        other = {"integer": "number", "number": "integer"}.get(json_type, json_type)
        return self.options.get(json_type) or self.options.get(other)


Json: TypeAlias = Any
"""Any JSON value, frozen."""

_FREE_JSON = FreeJson()
record_of = once(Record)


def shape_of(annotation: Any) -> Shape:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        for each in arguments[1:]:
            if isinstance(each, type) and issubclass(each, Constraint):
                raise TypeError(f"write {each.__name__}(...), with its parentheses")
        return _constrain(shape_of(arguments[0]), [each for each in arguments[1:] if isinstance(each, Constraint)])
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
        if attrs.has(annotation):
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


def bare(shape: Shape) -> Shape:
    """`shape` without its constraints and its null."""
    return bare(shape.inner) if isinstance(shape, Nullable | Constrained) else shape


def alternatives(shape: Shape) -> list[Shape]:
    """The bare shapes that a value of `shape` may have."""
    match shape := bare(shape):
        case Either():
            return [each for option in shape.options.values() for each in alternatives(option)]
        case Variants():
            return list(shape.by_tag.values())
    return [shape]


def parts(shape: Shape) -> abc.Mapping[str | int, Shape]:
    """What lies one step inside a bare shape."""
    match shape:
        case Record():
            return {key: field.shape for key, field in shape.fields.items()}
        case Items():
            return {EACH: shape.item}
        case Row():
            return dict(enumerate(shape.items))
        case Map():
            return {EACH: shape.value}
    return {}


def shapes_at(shape: Shape, path: Path, owner: str) -> list[Shape]:
    """The bare shapes that `path` may lead to. Raises ValueError, naming `owner`, if it leads nowhere."""
    shapes = alternatives(shape)
    for key in path:
        below = [each for shape in shapes if (part := _step(shape, key)) for each in alternatives(part)]
        if not below:
            known = [name for shape in shapes for name in parts(shape) if isinstance(name, str)]
            advice = "; write [] after a list" if isinstance(shapes[0], Items) else hint(str(key), known)
            raise ValueError(f"{owner} has no field {quote(render(path))}{advice}")
        shapes = below
    return shapes


def _step(shape: Shape, key: str | int) -> Shape | None:
    if isinstance(shape, FreeJson):
        return shape
    any_key_fits = isinstance(shape, Items if isinstance(key, int) else Map)
    return parts(shape).get(EACH if any_key_fits else key)
