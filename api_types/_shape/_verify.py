from collections import abc

from api_types._json import EACH
from api_types._shape._constraints import AtMostOne, ExactlyOne
from api_types._shape._shapes import Constrained, Nullable, Record, Shape, alternatives, bare, parts, shapes_at


def verify(shape: Shape, owner: str, seen: set[Shape]) -> None:
    """Work out everything inside `shape` now, so that a mistake in a declaration shows at start-up."""
    if shape in seen:
        return
    seen.add(shape)
    for constraint in getattr(shape, "constraints", ()):
        for key in getattr(constraint, "fields", ()):
            shapes_at(shape, (EACH, key) if shape.json_type == "array" else (key,), owner)
            if isinstance(constraint, ExactlyOne | AtMostOne) and isinstance(record := bare(shape), Record):
                field = record.fields[key]
                if field.default is not None:
                    name = type(constraint).__name__
                    raise TypeError(f"{record.cls.__name__}.{field.name} is in {name}, so its default must be None")
    if isinstance(shape, Nullable | Constrained):
        inside: abc.Iterable[Shape] = [shape.inner]
    else:
        inside = [*alternatives(shape), *parts(shape).values()]
    for part in inside:
        verify(part, owner, seen)
