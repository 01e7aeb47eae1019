"""Constraints that look at the fields of a class, or of the items of a list."""

from collections.abc import Sequence
from typing import Any

import attrs

from api_types._json import EACH, render
from api_types._shape._constraints import Constraint
from api_types._shape._shapes import Record, Shape, bare
from api_types._shape._values import child, fingerprint
from api_types._shape._walking import all_shapes, shapes_at
from fault import Fault, Invalid
from fault._wording import MOST_FAULTS


@attrs.frozen
class Distinct(Constraint):
    """Requires that no item of a list repeats or, with `by`, that no two items have the same value in that field."""

    applies_to = ("array",)
    by: str | None = None

    def check(self, value: Sequence[Any]) -> Sequence[Fault]:
        if len(value) < 2:
            return ()
        first: dict[object, int] = {}
        faults = []
        for index, item in enumerate(value):
            identity = child(item, self.by) if self.by else item
            if identity is None and self.by:
                continue
            if (earlier := first.setdefault(fingerprint(identity), index)) != index:
                field = render((index, self.by) if self.by else (index,))
                faults.append(Invalid(f"must be unique, but repeats item {earlier}", code="duplicate", field=field))
                if len(faults) > MOST_FAULTS:
                    break
        return faults

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"uniqueItems": True} if self.by is None else {}

    @property
    def fields(self) -> tuple[str, ...]:
        return (self.by,) if self.by else ()


class _Presence(Constraint):
    """A rule on which fields of a class are set. A class lists these as `constraints`."""

    applies_to = ("object",)

    def __init__(self, *fields: str) -> None:
        self.fields = fields

    def _set_in(self, value: object) -> list[str]:
        return [field for field in self.fields if child(value, field) is not None]

    def _branches(self) -> list[dict[str, Any]]:
        return [{"required": [field], "properties": {field: {"not": {"type": "null"}}}} for field in self.fields]


class ExactlyOne(_Presence):
    """Requires that exactly one of these fields is set."""

    def check(self, value: object) -> Sequence[Fault]:
        if len(found := self._set_in(value)) == 1:
            return ()
        has = " and ".join(found) or "none"
        return [Invalid(f"must have exactly one of {', '.join(self.fields)}, but has {has}", code="exactly-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"oneOf": self._branches()}


class AtLeastOne(_Presence):
    """Requires that one or more of these fields is set."""

    def check(self, value: object) -> Sequence[Fault]:
        return () if self._set_in(value) else [Invalid(f"needs {' or '.join(self.fields)}", code="at-least-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"anyOf": self._branches()}


class AtMostOne(_Presence):
    """Requires that no more than one of these fields is set."""

    def check(self, value: object) -> Sequence[Fault]:
        if len(found := self._set_in(value)) <= 1:
            return ()
        return [Invalid(f"{' and '.join(found)} exclude each other; keep one", code="at-most-one")]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {"anyOf": [{"oneOf": self._branches()}, {"not": {"anyOf": self._branches()}}]}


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
