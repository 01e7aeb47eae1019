"""The values at a path of a kind, for a rule that is written once for any kind."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import attrs

from api_types._codec import Mismatch, decoder_for, encode
from api_types._json import EACH, Path, render
from api_types._model._kind_info import kind_info
from api_types._model._resource import Resource
from api_types._model._terms import json_of, term
from api_types._shape import Computed, Record, Shape, amount_of, find, hidden_depth, shapes_at


@attrs.frozen(eq=False, repr=False)
class FieldValue:
    """One value inside an object."""

    field: str
    """Its place, such as `spec.links[0].target`, as an error's `field` takes it. It has no key of a secret map."""
    value: Any
    path: Path = ()
    """Its whole place, as keys and indexes, which tells it from the other values of a secret map."""
    _shapes: Sequence[Shape] = ()

    @property
    def json(self) -> Any:
        """The value as plain JSON."""
        return json_of(self.value)

    @property
    def identity(self) -> Hashable:
        """Equal for values that are the same, such as `2Gi` and `2048Mi`, and not for `1` and `"1"`."""
        text, is_text = term(self.value, self._shapes), isinstance(self.json, str)
        # The text of a column's own type may hide some of it, as that of a secret does.
        is_opaque = is_text and not isinstance(encode(self.value), str | bytes)
        cls: Any = type(self.value)
        return text, self.value if is_opaque and cls.__hash__ not in (None, object.__hash__) else is_text

    @property
    def amount(self) -> Fraction | None:
        """The exact value of a number or a quantity, and None for anything else."""
        return amount_of(self.value)


class FieldPath:
    """A path such as `spec.links[].target`, where `[]` is every item. Raises ValueError if `kind` does not have it."""

    def __init__(self, kind: type[Resource], text: str) -> None:
        self._kind, self._path = kind, kind_info(kind).path(text)
        self._shapes = kind_info(kind).shapes(text)
        self._hidden_depth = hidden_depth(kind_info(kind).record, self._path)
        self.text = text

    @property
    def is_secret(self) -> bool:
        """Whether its values must stay out of messages."""
        return self._hidden_depth is not None

    @property
    def holds_amounts(self) -> bool:
        """Whether its values may be numbers or quantities."""
        return kind_info(self._kind).holds_amounts(self.text)

    def spell(self, field: str) -> str:
        """Return the place of one of its values as a message names it."""
        return kind_info(self._kind).spell_field(field)

    def values(self, obj: Resource | None) -> list[FieldValue]:
        """Return every value that `obj` has there, without nulls."""
        found = [] if obj is None else find(obj, self._path)
        return [FieldValue(self.field(path), value, path, self._shapes) for path, value in found if value is not None]

    def field(self, path: Path) -> str:
        """Return the `field` of an error about the value at `path`."""
        for depth in range(self._hidden_depth or len(path), len(path)):
            if self._path[depth] == EACH and isinstance(path[depth], str):
                return render(path[:depth])
        return render(path)


def checked_defaults(kind: type[Resource], patch: Mapping[str, Any]) -> dict[str, Any]:
    """Return a merge patch as `kind` takes it. Raises ValueError for a value that fits none of its optional fields."""
    holds_json = kind_info(kind).holds_json
    _check_defaults(kind, (), defaults := encode(patch) if holds_json else json_of(patch))
    return dict(defaults if holds_json else patch)


def _check_defaults(kind: type[Resource], path: Path, defaults: dict[str, Any]) -> None:
    holders = shapes_at(kind_info(kind).record, path, kind.kind)
    for key, value in defaults.items():
        where = f"the default for {kind.kind} {render((*path, key))}"
        shapes = shapes_at(kind_info(kind).record, (*path, key), kind.kind)
        if isinstance(value, dict) and any(shape.json_type in ("object", "any") for shape in shapes):
            _check_defaults(kind, (*path, key), value)
            continue
        problems = [_problem(shape, value) for shape in shapes]
        if all(problems):
            raise ValueError(f"{where} {problems[0]}")
        fields = [holder.fields[key] for holder in holders if isinstance(holder, Record) and key in holder.fields]
        if fields and all(not _may_be_unset(field.default) for field in fields):
            raise ValueError(f"{where} could never apply: the field always has a value; let it default to None")


def _problem(shape: Shape, value: object) -> str | None:
    try:
        decoder_for(shape, True)(value)
    except Mismatch as found:
        return f"{render(found.problems[0].path)} {found.problems[0].message}".strip()
    return None


def _may_be_unset(default: Any) -> bool:
    return default in (None, (), {}) or isinstance(default, Computed)
