import functools
import heapq
from collections.abc import Iterator
from typing import NamedTuple

from admission._core import Batch, Request, Validating, batch_of
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import Key, describe, encode, find, key_of, kind_info, render, term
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
    """Checks that no two objects of `kind` in a namespace have the same value at `path`. Nulls are ignored.

    Add the path to the kind's `indexes`, or each write will read every object of its kind in the namespace. With
    `across_namespaces`, the value must be unique among all objects of the kind, and a refusal does not reveal which
    object has it.
    """

    def __init__(
        self, kind: type[Resource], path: str, *, name: str | None = None, across_namespaces: bool = False
    ) -> None:
        self._text, self._path, self.across_namespaces = path, kind_info(kind).path(path), bool(across_namespaces)
        self.name, self.kinds = name or rule_name(kind, "unique", path), (kind,)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        own, batch = key_of(request.object), request.batch
        scope = None if self.across_namespaces else request.namespace
        for path, found in find(request.object, self._path):
            value = _Value.of(found)
            holders = batch.once((self, scope, value), functools.partial(self._first_two, request, scope, value))
            for since, namespace, name in holders:
                if (other := (own[0], namespace, name)) != own and since <= self._since(batch, own, value):
                    clash = f"{describe(own)} has the same value as {describe(other)}"
                    message = f"must be unique, but {'the value is taken' if self.across_namespaces else clash}"
                    yield Conflict(message, code="not-unique", field=render(path))
                    break

    def _first_two(
        self, request: Request[Resource], scope: str | None, value: _Value
    ) -> list[tuple[int, str | None, str]]:
        """The holders that have had the value longest. Two are enough: for any object, one of them is another."""
        candidates = request.store.after.referrers(type(request.object), scope, self._text, value.text)
        holders = (key_of(obj) for obj in candidates if value in self._values(request.batch, obj))
        return heapq.nsmallest(2, ((self._since(request.batch, key, value), key[1], key[2]) for key in holders))

    def _since(self, batch: Batch, key: Key, value: _Value) -> int:
        """Where in the batch an object takes the value. Only those that come later than another are refused."""
        places = batch.once(self, lambda: {change.key: place for place, change in enumerate(batch.changes)})
        if key not in places or ((old := batch.changes[places[key]].old) and value in self._values(batch, old)):
            return _STORED
        return places[key]

    def _values(self, batch: Batch, obj: Resource) -> set[_Value]:
        """Worked out once for an object, or one with a long list would take quadratic time."""
        return batch.once((self, obj), lambda: {_Value.of(value) for _, value in find(obj, self._path)})
