import functools
import heapq
from collections.abc import Iterator
from typing import NamedTuple

from admission._core import Request, Validating
from admission._storage import ChangeSet
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import Key, describe, encode, field_path, find, key_of, render, term
from fault import Conflict, Fault

_STORED = -1


class _Value(NamedTuple):
    text: str
    is_string: bool
    """An index keeps `"1"` and `1` under one text."""

    @classmethod
    def of(cls, value: object) -> "_Value":
        return cls(term(value), isinstance(encode(value), str))


class Unique(Validating):
    """No two objects of `kind` in a namespace hold the same value at `path`. Null is no value.

    Add the path to the kind's `indexes`, or else each write reads all of its kind in the namespace.
    """

    def __init__(self, kind: type[Resource], path: str, *, name: str | None = None) -> None:
        self._text, self._path = path, field_path(kind, path)
        self.name, self.kinds = name or rule_name(kind, "unique", path), (kind,)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        own, changes = key_of(request.object), request._changes  # noqa: SLF001
        for path, found in find(request.object, self._path):
            value = _Value.of(found)
            first_two = functools.partial(self._first_two, changes, own, value)
            for since, name in changes.shared((self, own[1], value), first_two):
                if name != own[2] and since <= self._since(changes, own, value):
                    other = describe((own[0], own[1], name))
                    message = f"must be unique, but {describe(own)} has the same value as {other}"
                    yield Conflict(message, code="not-unique", field=render(path))
                    break

    def _first_two(self, changes: ChangeSet, own: Key, value: _Value) -> list[tuple[int, str]]:
        """Two are enough: for any object, one of them is another."""
        candidates = changes.others.referrers(own[0], own[1], self._text, value.text)
        holders = (key_of(obj) for obj in candidates if value in self._values(changes, obj))
        return heapq.nsmallest(2, ((self._since(changes, key, value), key[2]) for key in holders))

    def _since(self, changes: ChangeSet, key: Key, value: _Value) -> int:
        """Where in the set an object takes the value. Only those that come later than another are to blame."""
        member = changes.members.get(key)
        if member is None or (member.old and value in self._values(changes, member.old)):
            return _STORED
        return member.rank if changes.can_blame(self.name, member) else _STORED

    def _values(self, changes: ChangeSet, obj: Resource) -> set[_Value]:
        """Worked out once for an object, or one with a long list would take quadratic time."""
        known: dict[Resource, set[_Value]] = changes.shared((self, _Value), dict)
        if obj not in known:
            known[obj] = {_Value.of(value) for _, value in find(obj, self._path)}
        return known[obj]
