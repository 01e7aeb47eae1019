"""References between kinds."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import attrs

from api_types._codec import decoder_for, encode, is_valid
from api_types._json import EACH, EMPTY, FrozenDict, Path, parse
from api_types._model._metadata import ResourceLike
from api_types._model._terms import term
from api_types._shape import (
    AnyOf,
    Choice,
    Model,
    Record,
    Shape,
    alternatives,
    at,
    bare,
    child,
    find,
    plain,
    same,
    shape_under,
    shapes_at,
)


class Mention(NamedTuple):
    """One place where an object references another."""

    path: Path
    value: str
    item: str | None


def _freeze(when: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict({key: tuple(each) if isinstance(each, list) else each for key, each in when.items()})


@attrs.frozen
class Reference:
    """A field that references another object. Existence, cycle and deletion checks and indexes all follow from it.

    `to` is a kind, or the name of one in the same group. A namespaced target is in the referrer's namespace.
    """

    path: str
    to: type[Any] | str = attrs.field(kw_only=True)
    acyclic: bool = attrs.field(default=False, kw_only=True)
    """Whether cycles are refused. This covers cycles through the acyclic references of other kinds too."""
    may_dangle: bool = attrs.field(default=False, kw_only=True)
    """Whether the target may be missing."""
    protects: bool = attrs.field(default=True, kw_only=True)
    """Whether deleting the target is refused while it is referenced."""
    by_uid: bool = attrs.field(default=False, kw_only=True)
    """Whether the field holds the target's uid instead of its name."""
    when: Mapping[str, Any] = attrs.field(default=EMPTY, kw_only=True, converter=_freeze)
    """The field is a reference only if its sibling fields have these values. A list stands for any of its items."""
    unless_contains: str | None = attrs.field(default=None, kw_only=True)
    """A value that contains this text, such as `*`, is treated as a pattern and not as a reference."""
    item: tuple[str, str] | None = attrs.field(default=None, kw_only=True)
    """To reference an item in the target: the sibling field with its name, and the path of the target's names."""
    on_delete: Literal["restrict", "cascade"] = attrs.field(default="restrict", kw_only=True)
    """With "cascade", a control plane deletes the referrer together with its target."""
    _pattern: Path = attrs.field(init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.on_delete not in ("restrict", "cascade") or (self.on_delete == "cascade" and not self.protects):
            raise ValueError('on_delete must be "restrict" or "cascade", and "cascade" cannot go with protects=False')

    @_pattern.default
    def _parse(self) -> Path:
        return parse(self.path)

    def mentions(self, obj: ResourceLike) -> list[Mention]:
        """Find the places where `obj` references a target through this reference."""
        mentions = []
        for path, value in find(obj, self._pattern):
            if (name := _name_in(value)) is None or (self.unless_contains and self.unless_contains in name):
                continue
            if not name and getattr(obj, "__empty_is_no_name__", False):  # as in Kubernetes' storageClassName: ""
                continue
            holder = at(obj, path[: _holder_depth(self._pattern)]) if self.when or self.item else None
            if self.when and not all(_matches(child(holder, key), each) for key, each in self.when.items()):
                continue
            item = child(holder, self.item[0]) if self.item else None
            mentions.append(Mention(path, name, None if item is None else term(item)))
        return mentions


def _name_in(value: Any) -> str | None:
    """The name or uid that a value spells, as it is indexed. In a union, an object or a list spells none."""
    written = value if type(value) is str else plain(value)
    return term(value) if isinstance(written, str | int) and not isinstance(written, bool) else None


def _matches(held: Any, wanted: Any) -> bool:
    held, wanted = encode(held), encode(wanted)
    return same(held, wanted) or (isinstance(wanted, list) and any(same(held, each) for each in wanted))


def item_path(reference: Reference) -> str:
    """The name under which an index keeps the targets of `reference` together with their items."""
    return f"{reference.path}\0{reference.item and reference.item[0]}"


def item_term(target: str, item: str) -> str:
    return f"{target}\0{item}"


def verify_reference(reference: Reference, shape: Shape, owner: str) -> None:
    """Raises ValueError unless it can be enforced on the values of `shape`."""
    pattern = parse(reference.path)
    found = {each.json_type for each in shapes_at(shape, pattern, owner)}
    if not found & {"string", "any"}:
        advice = "; add [] to reach the items" if "array" in found and pattern[-1] != EACH else ""
        raise ValueError(f"the reference {owner} {reference.path} must lead to a string{advice}")
    for path in paths_beside(reference):
        shapes_at(shape, path, owner)
    if reference.when:
        _verify_when(reference, shape, owner)


def _verify_when(reference: Reference, shape: Shape, owner: str) -> None:
    """In a union, the class that has the reference must be one in which all of `when` can be true."""
    pattern = parse(reference.path)
    depth, where = _holder_depth(pattern), f"the reference {owner} {reference.path}"
    holders = [each for each in shapes_at(shape, pattern[:depth], owner) if shape_under(each, pattern[depth])]
    for key, wanted in reference.when.items():
        wanted = encode(wanted)
        listed = wanted if isinstance(wanted, list) and wanted else [wanted]
        options = [wanted] if any(_may_hold(holder, key, wanted) for holder in holders) else listed
        for option in options:
            if not any(_may_hold(holder, key, option) for holder in holders):
                known = ", ".join(dict.fromkeys(_spell(each) for holder in holders for each in _choices(holder, key)))
                advice = f"use one of {known}" if known else "give a value as to_dict() writes it, or a list of them"
                raise ValueError(f"{where} has a when that cannot be true: {key} is never {_spell(option)}; {advice}")
        holders = [holder for holder in holders if any(_may_hold(holder, key, option) for option in options)]


def _may_hold(holder: Shape, key: str, document: Any) -> bool:
    """Whether a valid value of `holder` may have exactly this at `key` of its document."""
    field = holder.fields.get(key) if isinstance(holder, Record) else None
    if field and not field.required and same(encode(field.make_default()), document):
        return True
    if (shape := shape_under(holder, key)) is None:
        return document is None
    if document is None:
        return field is None or field.keeps_null or isinstance(holder, Model)
    if field and field.choices:
        return any(same(each, document) for each in field.choices)
    return any(is_valid(each, document) and _is_written_so(each, document) for each in _options(shape))


def _options(shape: Shape) -> list[Shape]:
    """A model tells the members of its unions apart by itself, so each is tried."""
    return alternatives(shape) if isinstance(bare(shape), AnyOf) else [shape]


def _is_written_so(shape: Shape, document: Any) -> bool:
    """A duration of `1h` is valid, but an object has it as `PT1H`."""
    return isinstance(document, dict) or same(encode(decoder_for(shape, True)(document)), document)


def _choices(holder: Shape, key: str) -> list[Any]:
    if isinstance(holder, Record) and key in holder.fields and holder.fields[key].choices:
        return [*holder.fields[key].choices]
    options = alternatives(shape) if (shape := shape_under(holder, key)) else ()
    return [member for each in options if isinstance(each, Choice) for member in each.members]


def _spell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def paths_beside(reference: Reference) -> list[Path]:
    """The other fields that it reads."""
    pattern = parse(reference.path)
    return [(*pattern[: _holder_depth(pattern)], key) for key in (*reference.when, *(reference.item or ())[:1])]


def _holder_depth(pattern: Path) -> int:
    return max((depth for depth, key in enumerate(pattern) if isinstance(key, str)), default=0)
