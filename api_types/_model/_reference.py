import contextlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import attrs

from api_types._codec import encode
from api_types._json import EACH, EMPTY, FrozenDict, Path, parse
from api_types._model._metadata import ResourceLike
from api_types._shape import Shape, at, child, find, same, shapes_at


class Mention(NamedTuple):
    """One place where an object references another."""

    path: Path
    value: str
    item: str | None


def _freeze(when: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict(when)


@attrs.frozen
class Reference:
    """A field that references another resource. Existence, cycle and deletion checks and indexes all follow from it.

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
    """The field is a reference only if its sibling fields have these values."""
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
            if not isinstance(value, str) or (self.unless_contains and self.unless_contains in value):
                continue
            holder = at(obj, path[: _holder_depth(self._pattern)]) if self.when or self.item else None
            if self.when and not all(same(encode(child(holder, k)), encode(v)) for k, v in self.when.items()):
                continue
            item = child(holder, self.item[0]) if self.item else None
            mentions.append(Mention(path, term(value), None if item is None else term(item)))
        return mentions


def item_path(reference: Reference) -> str:
    """The name under which an index keeps the targets of `reference` together with their items."""
    return f"{reference.path}\0{reference.item and reference.item[0]}"


def item_term(target: str, item: str) -> str:
    return f"{target}\0{item}"


def verify_reference(reference: Reference, shape: Shape, owner: str) -> None:
    """Raises ValueError unless its fields are in `shape`."""
    pattern = parse(reference.path)
    found = {each.json_type for each in shapes_at(shape, pattern, owner)}
    if not found & {"string", "any"}:
        advice = "; add [] to reach the items" if "array" in found and pattern[-1] != EACH else ""
        raise ValueError(f"the reference {owner} {reference.path} must lead to a string{advice}")
    for path in paths_beside(reference):
        shapes_at(shape, path, owner)


def paths_beside(reference: Reference) -> list[Path]:
    """The other fields that it reads."""
    pattern = parse(reference.path)
    return [(*pattern[: _holder_depth(pattern)], key) for key in (*reference.when, *(reference.item or ())[:1])]


def _holder_depth(pattern: Path) -> int:
    return max((depth for depth, key in enumerate(pattern) if isinstance(key, str)), default=0)


def term(value: Any) -> str:
    """A value as the text under which it is indexed: a string is itself, anything else its canonical JSON."""
    if type(value) is str:
        return value
    if isinstance(value, datetime):
        with contextlib.suppress(OverflowError):  # within a day of year 1 or 9999
            value = value.astimezone(UTC)  # one instant, whatever its zone
    if isinstance(document := encode(value), str):
        return document
    return json.dumps(json.loads(json.dumps(document), parse_float=_whole), sort_keys=True, separators=(",", ":"))


def _whole(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
