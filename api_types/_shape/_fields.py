"""How the attributes of a class are spelled and shown in documents."""

from collections.abc import Mapping
from typing import Any

import attrs

from api_types._shape._once import once


def secret(value: object) -> str:
    """Marks a secret field: `password: str = attrs.field(repr=secret)`."""
    return "<secret>"


@once
def attributes(cls: type) -> Mapping[str | int, "attrs.Attribute[object]"]:
    """The attributes of `cls` by their key in a document. Empty unless it is an attrs class."""
    if not attrs.has(cls):
        return {}
    snake_case = getattr(cls, "snake_case", False) is True
    by_key = {field.metadata.get("key") or _spell(field.name, snake_case): field for field in attrs.fields(cls)}
    if len(by_key) < len(attrs.fields(cls)):
        raise TypeError(f"two fields of {cls.__name__} have the same key in documents")
    return by_key


def declared(cls: type, name: str, item: type) -> tuple[Any, ...]:
    """A class variable that lists things. Raises TypeError for the likes of a forgotten comma."""
    items = getattr(cls, name, ())
    if not isinstance(items, tuple | list) or not all(isinstance(each, item) for each in items):
        raise TypeError(f"{cls.__name__}.{name} must be a tuple of {item.__name__}; a lone one needs a comma after it")
    return tuple(items)


def _spell(name: str, snake_case: bool) -> str:
    first, *rest = name.strip("_").split("_")
    return "_".join((first, *rest)) if snake_case else first + "".join(word[:1].upper() + word[1:] for word in rest)
