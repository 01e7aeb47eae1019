"""The rule that keeps a foreign key inside its tenant."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from admission._core import Change, Request, Validating
from admission._storage import Lookup
from admission._tables._schema import Link, Values
from admission._tables._values import name_of
from fault import Fault, Invalid
from fault._wording import quote

Kind: TypeAlias = type[Any]


class _Tie(NamedTuple):
    attributes: tuple[str, ...]
    target: Kind
    to: tuple[str, ...]

    def lookup(self, namespace: str | None, values: Values) -> Lookup:
        if {*self.to} == {*(key := self.target.table.key)}:
            name = name_of(tuple(values[self.to.index(each)] for each in key))
            return Lookup("get", self.target, namespace, (name,))
        return Lookup("referrers", self.target, namespace, (f"spec.{self.to[-1]}", values[-1]))


class SameTenant(Validating):
    """A row of another tenant is reported like one that does not exist, so that nobody learns of it."""

    name = "same-tenant"

    def __init__(self, kinds: Sequence[Kind]) -> None:
        tenanted = [kind for kind in kinds if kind.namespaced]
        self._ties = {kind: ties for kind in tenanted if (ties := [*_ties(kind, tenanted)])}
        self.kinds = tuple(self._ties)

    def lookups(self, change: Change) -> Iterator[Lookup]:
        return (tie.lookup(change.key[1], values) for tie, values in self._new_values(change))

    def validate(self, request: Request[Any]) -> Iterator[Fault]:
        for tie, values in self._new_values(request.change):
            method, *place, arguments = tie.lookup(request.namespace, values)
            found = getattr(request.store.after, method)(*place, *arguments)
            if found is None or (method != "get" and all(_at(each, tie.to) != values for each in found)):
                named = "" if {*tie.attributes} & {*request.object.secret} else f" {quote(str(name_of(values)))}"
                message = f"there is no {tie.target.kind}{named}; create it, or name one that exists"
                yield Invalid(message, code="reference-not-found", field=f"spec.{tie.attributes[-1]}")

    def _new_values(self, change: Change) -> Iterator[tuple[_Tie, Values]]:
        for tie in self._ties[type(change.new)]:
            values = _at(change.new, tie.attributes)
            if None not in values and (change.old is None or values != _at(change.old, tie.attributes)):
                yield tie, values


def _at(row: Any, attributes: Sequence[str]) -> Values:
    return tuple([vars(row.spec)[each] for each in attributes])


def _ties(kind: Kind, tenanted: Sequence[Kind]) -> Iterator[_Tie]:
    for link in kind.confined:
        for target in tenanted:
            attributes = target.table.parts[link.table] if link.table in target.table.covers else {}
            if {*link.columns} <= attributes.keys() and not _gives_tenant(kind, link, target):
                yield _Tie(link.attributes, target, tuple(attributes[each] for each in link.columns))
                break


def _gives_tenant(kind: Kind, link: Link, target: Kind) -> bool:
    """Whether a row has its tenant from this very target, so that there is nothing to check."""
    rest = kind.table.tenant_path[1:] or ((link.table, link.columns[0]),)
    return bool(link.attributes == kind.table.tenant and rest == target.table.tenant_path)
