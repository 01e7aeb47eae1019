import functools
import heapq
from collections.abc import Iterator

from admission._core.admission import Validating
from admission._core.request import Request
from admission._core.view import ChangeSet
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._kinds import field_path, terms
from api_types._paths import render
from api_types._resource import Key, describe, key_of
from api_types._values import find, term
from fault import Conflict, Fault

_STORED = -1


class Unique(Validating):
    """No two objects of `kind` in a namespace hold the same value at `path`. Null is no value.

    Add the path to the kind's `indexes`, or else each write reads all of its kind in the namespace.
    """

    def __init__(self, kind: type[Resource], path: str, *, name: str | None = None) -> None:
        self._text, self._path = path, field_path(kind, path)
        self.name, self.kinds = name or rule_name(kind, "unique", path), (kind,)

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        own, changes = key_of(request.object), request.store._set
        for path, value in find(request.object, self._path):
            text = term(value)
            first_two = functools.partial(self._first_two, changes, own, text)
            for since, name in changes.shared((self, own[1], text), first_two):
                if name != own[2] and since <= self._since(changes, own, text):
                    other = describe((own[0], own[1], name))
                    message = f"must be unique, but {describe(own)} has the same value as {other}"
                    yield Conflict(message, code="not-unique", field=render(path))
                    break

    def _first_two(self, changes: ChangeSet, own: Key, text: str) -> list[tuple[int, str]]:
        """Two are enough: for any object, one of them is another."""
        holders = map(key_of, changes.others.referrers(own[0], own[1], self._text, text))
        return heapq.nsmallest(2, ((self._since(changes, key, text), key[2]) for key in holders))

    def _since(self, changes: ChangeSet, key: Key, text: str) -> int:
        """Where in the set an object takes the value. Only those that come later than another are to blame."""
        member = changes.members.get(key)
        if member is None or (member.old and text in terms(member.old, self._text)):
            return _STORED
        return member.rank
