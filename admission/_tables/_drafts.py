"""Rows that are about to be inserted: their tenants, and what the mutators make of them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from admission._core import Review
from admission._tables._kinds import Row, changed_values
from admission._tables._reading import Kind
from admission._tables._schema import Database
from admission._tables._values import MISSING, frozen, name_of


class Draft(NamedTuple):
    """A row of an INSERT, as far as it is known. An attribute that is in neither of these will be null."""

    values: Mapping[str, Any]
    unknown: Collection[str] = ()
    """The attributes that an expression, a function or the database will fill in."""


class Mutation(NamedTuple):
    """A value that the mutators replaced before the INSERT."""

    sent: Any
    made: Any


Mutations: TypeAlias = Mapping[str, Mutation]


class Tenants:
    """Each foreign key's tenant is looked up once for a batch."""

    def __init__(self, database: Database) -> None:
        self._database, self._known = database, dict[Kind, dict[str, Any]]()

    def of(self, kind: Kind, drafts: Sequence[Draft]) -> list[Any]:
        """MISSING where only the INSERT will tell."""
        if (deciding := kind.table.tenant) is None:
            return [None] * len(drafts)
        held = [tuple([each.values.get(name) for name in deciding]) for each in drafts]
        if len(kind.table.tenant_path) == 1:
            tenants = [each[0] for each in held]
        else:
            known, names = self._known.setdefault(kind, {}), [*map(name_of, held)]
            wanted = {
                name: each for name, each in zip(names, held, strict=True) if name not in known and None not in each
            }
            for *values, tenant in self._database.tenants(kind.table, [*wanted.values()]) if wanted else ():
                known[name_of(tuple(values))] = tenant
            tenants = [
                None if None in each else known.get(name, MISSING) for name, each in zip(names, held, strict=True)
            ]
        return [
            MISSING if any(name in draft.unknown for name in deciding) else tenant
            for draft, tenant in zip(drafts, tenants, strict=True)
        ]


def mutations_of(draft: Draft, sent: Row[Any], review: Review[Any]) -> Mutations:
    """A value that is not known yet only seemed to be null, so the mutators get to it after the INSERT."""
    changed = {} if review.denials else changed_values(sent, review.object)
    known = (name for name in changed if name not in draft.unknown)
    return {name: Mutation(frozen(draft.values.get(name)), changed[name]) for name in known}
