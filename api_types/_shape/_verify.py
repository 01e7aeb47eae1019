from api_types._json import EACH
from api_types._shape._field_constraints import AtMostOne, ExactlyOne
from api_types._shape._shapes import Record, Shape, all_shapes, bare, shapes_at


def verify(root: Shape, owner: str) -> None:
    """Work out everything inside `root` now, so that a mistake in a declaration shows at start-up."""
    for shape in all_shapes(root):
        for constraint in getattr(shape, "constraints", ()):
            for key in getattr(constraint, "fields", ()):
                shapes_at(shape, (EACH, key) if shape.json_type == "array" else (key,), owner)
                exclusive = isinstance(constraint, ExactlyOne | AtMostOne)
                if exclusive and isinstance(record := bare(shape), Record) and record.fields[key].default is not None:
                    field = f"{record.cls.__name__}.{record.fields[key].name}"
                    raise TypeError(f"{field} is in {type(constraint).__name__}, so its default must be None")
