"""What an ORM tells of its tables, and what it is asked to run."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from admission._storage import NO_LOOP, Waiter
from fault import Fault, Internal

Values: TypeAlias = tuple[Any, ...]
"""One value for each of some columns, such as those of a key."""

_MOST_VALUES = 10_000


class Link(NamedTuple):
    """A foreign key of a model."""

    attributes: tuple[str, ...]
    table: str
    columns: tuple[str, ...]
    model: str
    """The name that a kind of the target has, or would have."""


class Cascade(NamedTuple):
    """Rows of `source` that are affected by a write to the rows of `target` whose `to` they hold in `columns`.

    Besides the foreign keys, each step of a path to a tenant is one: it watches the columns of the next step.
    """

    source: str
    columns: tuple[str, ...]
    target: str
    to: tuple[str, ...]
    on_delete: Literal["delete", "update"] | None
    watches: frozenset[str] = frozenset()
    """The columns of `target` whose update changes `columns`, or what those lead to."""


@attrs.frozen(eq=False, kw_only=True)
class Table:
    """A model. An adapter may subclass it, to keep what its statements need."""

    model: Any
    name: str
    group: str = "tables"
    """Two kinds of one name must differ in this."""
    is_named_by_class: bool = True
    """If not, its name may be a plural already, as those of bare and many-to-many tables are."""
    types: Mapping[str, type | None]
    """The class of each attribute's values, or None for JSON and custom types."""
    key: tuple[str, ...]
    searchable: Collection[str]
    """The attributes whose values are equal in SQL if they are equal in Python."""
    links: Sequence[Link]
    tenant: tuple[str, ...] | None
    """The attributes that decide a row's tenant: the column itself, or the first foreign key of the path to it."""
    tenant_path: tuple[tuple[str, str], ...] = ()
    """The table and the (first) column of each step of that path, which ends in the tenant's own column."""
    tenant_type: type | None = None
    home: str
    """The table in which an INSERT makes one of its rows."""
    parts: Mapping[str, Mapping[str, str]]
    """Every table that holds some of a row, also for a subclass, with the attributes by column. Each has the key."""
    covers: Collection[str]
    """Those of `parts` that hold no other rows."""

    def values_of(self, instance: object) -> dict[str, Any]:
        return {name: getattr(instance, name) for name in self.types}

    def key_in(self, table: str) -> tuple[str, ...]:
        columns = {attribute: column for column, attribute in self.parts[table].items()}
        return tuple(columns[each] for each in self.key)


class Query(NamedTuple):
    """The rows of a model that have one of `values` in the attributes `by`, if any, and one of `tenants`, if given."""

    table: Table
    by: tuple[str, ...] = ()
    values: Sequence[Values] = ()
    tenants: Collection[Any] | None = None
    """None among them stands for null."""


class Database(ABC):
    """One connection, inside the application's transaction. Its statements pass the guard by.

    The values are the ORM's own. There may be more than one statement can take, and there is always at least one.
    With `lock`, PostgreSQL locks the rows of that table alone: FOR NO KEY UPDATE for "update", and else FOR UPDATE.
    """

    is_postgres: bool
    waiter: Waiter = NO_LOOP
    """For an async driver, what waits for an awaitable without blocking the loop."""

    @abstractmethod
    def begin(self, table: Table) -> None:
        """Raise `cannot_check` under autocommit. On SQLite, take the write lock, for which any `table` will do."""

    @abstractmethod
    def scalar(self, sql: str) -> object:
        """Run a statement that has no parameters, and return the first column of its row."""

    @abstractmethod
    def rows(self, query: Query, lock: Literal["update"] | None = None) -> Iterable[Sequence[Any]]:
        """Each row's values in the order of `types`, and then its tenant, if the table has any."""

    @abstractmethod
    def page(self, table: Table, after: Values | None, limit: int) -> Iterable[Sequence[Any]]:
        """As `rows`, in the order of the key."""

    @abstractmethod
    def tally(self, query: Query, attribute: str | None) -> Iterable[Sequence[Any]]:
        """A tenant, a value of `attribute` and how many rows have both. What there is none of is None."""

    @abstractmethod
    def tenants(self, table: Table, values: Sequence[Values]) -> Iterable[Sequence[Any]]:
        """For a path with several steps: each of these values of `table.tenant` that exists, and then its tenant."""

    @abstractmethod
    def columns(
        self,
        table: str,
        wanted: Sequence[str],
        by: Sequence[str],
        values: Sequence[Values],
        lock: Literal["update", "delete"] | None,
    ) -> Iterable[Sequence[Any]]:
        """Some columns of any table."""

    @abstractmethod
    def update(self, table: Table, changes: Sequence[tuple[Values, Mapping[str, Any]]]) -> None:
        """Set these attributes of the row with each key, and no others."""


def most_keys(width: int) -> int:
    """In one list. SQLite and asyncpg take about 32,000 parameters, and PostgreSQL makes tuples into nested ORs."""
    return _MOST_VALUES if width == 1 else 500


def in_parts(values: Sequence[Values]) -> Iterator[Sequence[Values]]:
    """As many as one statement can take."""
    size = most_keys(len(values[0]))
    return (values[start : start + size] for start in range(0, len(values), size))


def refusal(faults: Iterable[Fault]) -> Fault:
    """All of them as one, whose text names a column without `spec`."""
    return Fault.combine(each.replace(_unspoken="spec.") for each in faults)


def cannot_check(what: str, way_out: str) -> Internal:
    return Internal(f"{what} cannot be checked; {way_out}", code="cannot-check")
