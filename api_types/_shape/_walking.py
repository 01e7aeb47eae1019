"""The shapes inside a shape: one step down, at a path, or all of them."""

from collections.abc import Iterator, Mapping

from api_types._json import EACH, Path, render
from api_types._shape._shapes import (
    AnyOf,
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
    Shape,
    Variants,
    bare,
)
from fault._wording import hint, quote


def alternatives(shape: Shape) -> list[Shape]:
    """The bare shapes that a value of `shape` may have."""
    match shape := bare(shape):
        case Either():
            return [each for option in shape.options.values() for each in alternatives(option)]
        case Variants():
            return list(shape.by_tag.values())
        case AnyOf():
            return [each for option in shape.options for each in alternatives(option)]
        case Model() if shape.root:
            return alternatives(shape.root.shape)
    return [shape]


def parts(shape: Shape) -> Mapping[str | int, Shape]:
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


def all_shapes(root: Shape) -> Iterator[Shape]:
    """`root` and every shape inside it, each once."""
    pending, seen = [root], {root}
    while pending:
        yield (shape := pending.pop())
        match shape:
            case Nullable() | Constrained():
                inside = [shape.inner]
            case Either():
                inside = [*shape.options.values()]
            case AnyOf():
                inside = shape.options
            case Model() if shape.root:
                inside = [shape.root.shape]
            case Model() if shape.extras:
                inside = [*parts(shape).values(), shape.extras.shape]
            case _:
                inside = [*alternatives(shape), *parts(shape).values()]
        pending += (each for each in reversed(inside) if each not in seen)
        seen.update(inside)


def shapes_at(shape: Shape, path: Path, owner: str) -> list[Shape]:
    """The bare shapes that `path` may lead to. Raises ValueError, naming `owner`, if it leads nowhere."""
    shapes = alternatives(shape)
    for key in path:
        below = [each for shape in shapes if (part := shape_under(shape, key)) for each in alternatives(part)]
        if not below:
            known = [name for shape in shapes for name in parts(shape) if isinstance(name, str)]
            advice = "; write [] after a list" if isinstance(shapes[0], Items) else hint(str(key), known)
            raise ValueError(f"{owner} has no field {quote(render(path))}{advice}")
        shapes = below
    return shapes


def all_fields(root: Shape) -> Iterator[Field]:
    """Those of every class inside `root`."""
    for shape in (each for each in all_shapes(root) if isinstance(each, Record)):
        yield from shape.fields.values()
        yield from filter(None, (shape.root, shape.extras)) if isinstance(shape, Model) else ()


def shape_under(shape: Shape, key: str | int) -> Shape | None:
    """What lies at `key` of a bare shape."""
    if isinstance(shape, Model) and shape.is_open and key not in shape.fields:
        return shape.extras.shape if shape.extras else FreeJson()
    if isinstance(shape, FreeJson):
        return FreeJson()
    any_key_fits = isinstance(shape, Items if isinstance(key, int) else Map)
    return parts(shape).get(EACH if any_key_fits else key)
