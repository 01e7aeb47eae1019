"""What a type annotation means in a document. Decoding, validation, schemas and paths all read this one description."""

import dataclasses
import enum
import functools
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from api_types._shape._constraints import Constraint, Length, Pattern, Range
from api_types._shape._formats import FORMATS

JSON_TYPES: dict[type, str] = {bool: "boolean", int: "integer", float: "number"}
JSON_TYPES |= dict.fromkeys((str, *FORMATS), "string")


class Shape:
    json_type: str = "any"


class FreeJson(Shape):
    pass


class Scalar(Shape):
    def __init__(self, cls: type) -> None:
        self.cls, self.json_type, self.format = cls, JSON_TYPES[cls], FORMATS.get(cls)

    @property
    def is_amount(self) -> bool:
        return self.cls in (int, float) or bool(self.format and self.format.is_amount)


class Choice(Shape):
    """An enum or a literal: `members` maps what a document says to what it becomes."""

    def __init__(self, members: Iterable[Any]) -> None:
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

    def __init__(self, items: Iterable[Shape]) -> None:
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
    def __init__(self, inner: Shape, constraints: Iterable[Constraint]) -> None:
        self.inner, self.json_type, self.constraints = inner, inner.json_type, tuple(constraints)
        for constraint in self.constraints:
            name, plain = type(constraint).__name__.lstrip("_"), bare(inner)
            if isinstance(constraint, Range) and isinstance(plain, Scalar) and plain.is_amount:
                continue
            if self.json_type not in constraint.applies_to and constraint.applies_to != Constraint.applies_to:
                raise TypeError(f"{name} does not apply to a value of type {self.json_type}")
            if isinstance(constraint, Length | Pattern | Range) and (
                getattr(plain, "format", None) or isinstance(plain, Choice | Record | Variants)
            ):
                raise TypeError(f"{name} does not apply to a time, an enum, a literal or a class")


REQUIRED: Any = object()
"""The default of a field that has none."""


class Computed(NamedTuple):
    """A default that is made anew for each object. `make` is None if it depends on the other fields."""

    make: Callable[[], Any] | None


@dataclasses.dataclass(eq=False, kw_only=True)
class Field:
    """One field of a class, from whichever source. Its shape is worked out on first use: a class may contain itself."""

    name: str
    argument: str
    """What the class's constructor calls it."""
    read_shape: Callable[[], Shape]
    default: Any = REQUIRED
    omitted: Any = REQUIRED
    """The value at which a document leaves the field out, if there is one."""
    nulls: str = "absent"
    """Its class's `nulls`. Null for a field that cannot be None means absent, unless this is "typed" or "refused"."""
    converts: bool = False
    """Whether the constructor may hold another value than it is given."""
    hidden: bool = False
    """Whether it is kept out of `repr`, as every secret field is."""
    secret: bool = False
    has_urls: bool = False
    """Whether it may hold a URL, and so is secret whenever that has a password."""
    is_mixed: bool = False
    """Whether it takes values of several types, so that a value's own type is part of what it means."""
    choices: Sequence[Any] = ()
    """In a model, the values of its enum, which its shape does not tell."""

    @functools.cached_property
    def shape(self) -> Shape:
        return self.read_shape()

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def keeps_null(self) -> bool:
        """Whether null is a value here."""
        return isinstance(self.shape, Nullable | FreeJson)

    @property
    def drops_null(self) -> bool:
        return self.nulls == "absent" and not self.keeps_null

    def make_default(self) -> Any:
        """Its default, or None if it has none that stands on its own."""
        if isinstance(self.default, Computed):
            return self.default.make and self.default.make()
        return None if self.required else self.default


class Record(Shape):
    """A class with named fields, under their keys in a document. `build` makes one from keyword arguments."""

    json_type = "object"

    def __init__(
        self,
        cls: type,
        fields: Mapping[str, Field],
        constraints: Sequence[Constraint] = (),
        build: Callable[..., Any] | None = None,
    ) -> None:
        self.cls, self.fields, self.constraints, self.build = cls, fields, constraints, build or cls


class Model(Record):
    """A class that decodes and checks itself. Its fields only say which paths exist, and which of them are secret."""

    def __init__(
        self,
        cls: type,
        fields: Mapping[str, Field],
        root: Field | None = None,
        is_open: bool = False,
        extras: Field | None = None,
    ) -> None:
        super().__init__(cls, fields)
        self.root = root
        """The one field that is the whole document, if it has no others."""
        self.is_open = is_open
        """Whether it takes fields of any other name too."""
        self.extras = extras
        """What describes each of those, in a Pydantic model."""


class Described(Model):
    """A mapping that a schema describes, and no class. It brings its own decoder and its own JSON Schema."""

    def __init__(
        self,
        cls: type,
        fields: Mapping[str, Field],
        is_open: bool,
        decode: Callable[[Any], Any],
        write_schema: Callable[[Any], dict[str, Any]],
    ) -> None:
        super().__init__(cls, fields, is_open=is_open)
        self.decode, self.write_schema = decode, write_schema


class Sealed:
    """A value that nothing can change, such as an instance of a model. It is read through its document."""

    __slots__ = ()
    __document__: Any


class AnyOf(Shape):
    """Inside a model, options that the model tells apart. With no options, it is any JSON."""

    def __init__(self, options: Iterable[Shape]) -> None:
        self.options = [*options] or [FreeJson()]


class Variants(Shape):
    """Classes told apart by a tag: a field that each declares as a `Literal` with values of its own."""

    json_type = "object"

    def __init__(self, records: Sequence[Record]) -> None:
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

    def __init__(self, options: Sequence[Shape]) -> None:
        self.options = {option.json_type: option for option in options}
        if len(self.options) < len(options) or "any" in self.options:
            raise TypeError("the members of a union must differ in JSON type, or be classes with a tag")

    def option_for(self, json_type: str) -> Shape | None:
        other = {"integer": "number", "number": "integer"}.get(json_type, json_type)
        return self.options.get(json_type) or self.options.get(other)


def bare(shape: Shape) -> Shape:
    """`shape` without its constraints and its null."""
    return bare(shape.inner) if isinstance(shape, Nullable | Constrained) else shape
