"""How SQLAlchemy describes a table."""

import datetime
import enum
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeVar, overload
from uuid import UUID

import attrs
import sqlalchemy as sa
from sqlalchemy.orm import MANYTOONE, Mapper

from admission._tables import Cascade, Link, Row, Table, declare
from fault._wording import hint, quote

M = TypeVar("M")

_PLAIN = (
    str,
    int,
    bool,
    float,
    Decimal,
    UUID,
    bytes,
    datetime.datetime,
    datetime.date,
    datetime.time,
    datetime.timedelta,
)


class Source(NamedTuple):
    """Where the rows of a mapped class, or of a bare table, are."""

    name: str
    mapper: Mapper[Any] | None
    tables: Sequence[sa.Table]
    """Those of its base classes, and then its own."""
    rows: Any
    """Their join."""
    columns: Mapping[str, sa.Column[Any]]


class Step(NamedTuple):
    """A foreign key on the way to a tenant."""

    columns: Sequence[sa.Column[Any]]
    target: Source
    to: Sequence[sa.Column[Any]]


@attrs.frozen(eq=False, kw_only=True)
class Model(Table):
    source: Source
    steps: Sequence[Step]
    tenant_column: sa.Column[Any] | None
    criterion: Any
    """What tells its rows from the others in a table that it shares."""
    tables: Sequence[sa.Table]
    """Those of its subclasses too."""
    members: Mapping[str, Mapping[str, enum.Enum]]
    """For each attribute that holds an enum, its members by their stored texts."""
    statements: dict[object, Any] = attrs.field(factory=dict)

    def values_of(self, instance: object) -> dict[str, Any]:
        """An instance lacks its columns' defaults until it is flushed. Those that compute a value are not run."""
        values = super().values_of(instance)
        for name, column in self.source.columns.items():
            if name not in vars(instance) and isinstance(default := column.default, sa.ColumnDefault):
                if default.is_scalar:
                    values[name] = default.arg
                elif (empty := getattr(default.arg, "__wrapped__", None)) in (dict, list):
                    values[name] = empty()
        return values


@overload
def kind_of(
    model: type[M],
    namespace: str | None = None,
    label: str | None = None,
    acyclic: Collection[str] = (),
    secret: Collection[str] = (),
    shared: Collection[str] = (),
) -> type[Row[M]]: ...
@overload
def kind_of(
    model: sa.Table,
    namespace: str | None = None,
    label: str | None = None,
    acyclic: Collection[str] = (),
    secret: Collection[str] = (),
    shared: Collection[str] = (),
) -> type[Row[Any]]: ...
def kind_of(
    model: Any,
    namespace: str | None = None,
    label: str | None = None,
    acyclic: Collection[str] = (),
    secret: Collection[str] = (),
    shared: Collection[str] = (),
) -> type[Row[Any]]:
    """Return the kind of a mapped class or a `Table`. Raises TypeError or ValueError for a mistake, naming the model.

    `namespace` is the column that holds a row's tenant, or a path to it through foreign keys, as in `zone.org_id`.
    Messages name a row by its `label` column. The foreign keys in `acyclic` may form no cycle, and those in `shared`
    may lead to another tenant. The columns in `secret` are kept out of logs and messages.
    """
    return declare(_describe(_source(model), namespace), label, acyclic, secret, shared)


def _source(model: Any) -> Source:
    if isinstance(model, sa.Table):
        return Source(model.name, None, [model], model, {each.key: each for each in model.columns})
    if not isinstance(mapper := sa.inspect(model, raiseerr=False), Mapper):
        raise TypeError(f"{getattr(model, '__name__', type(model).__name__)} is neither a mapped class nor a Table")
    tables: list[Any] = [*dict.fromkeys(each.local_table for each in _lineage(mapper))]
    if not all(isinstance(each, sa.Table) for each in tables):
        raise TypeError(f"{mapper.class_.__name__} is mapped to a query or a join; give kind_of each of its tables")
    columns = {
        each.key: own[-1]
        for each in mapper.column_attrs
        if (own := [column for column in each.columns if isinstance(column, sa.Column) and column.table in tables])
    }
    return Source(mapper.class_.__name__, mapper, tables, mapper.persist_selectable, columns)


def _lineage(mapper: Mapper[Any]) -> list[Mapper[Any]]:
    return [mapper] if mapper.concrete or mapper.inherits is None else [*_lineage(mapper.inherits), mapper]


def key_of(table: sa.Table) -> Sequence[sa.Column[Any]]:
    """A table without a primary key, as many-to-many tables often are, goes by its foreign keys."""
    return [*table.primary_key] or [each for each in table.columns if each.foreign_keys]


def _describe(source: Source, namespace: str | None) -> Model:
    mapper, home = source.mapper, source.tables[-1]
    heirs = [each for each in mapper.self_and_descendants if mapper in _lineage(each)] if mapper else []
    if mapper and len(heirs) < len(mapper.self_and_descendants):
        raise TypeError(f"{source.name} has concrete subclasses, whose keys may collide; give kind_of each of those")
    names: dict[Any, str] = {column: name for name, column in source.columns.items()}
    for heir in heirs:
        names |= {
            column: each.key for each in heir.column_attrs if each.key in source.columns for column in each.columns
        }
    if not (key := tuple(names[each] for each in (mapper.primary_key if mapper else key_of(home)))):
        raise ValueError(f"{source.name} has no primary key, so its rows cannot be told apart")
    for heir in heirs:  # a subclass may have another name for its own copy of the key
        for each in _lineage(heir):
            for column in each.local_table.primary_key:
                if inherited := [names[to.column] for to in column.foreign_keys if names.get(to.column) in key]:
                    names[column] = inherited[0] if each.inherits else names[column]
    tables: list[Any] = [*dict.fromkeys([*source.tables, *(each.local_table for each in heirs)])]
    parts = {table.fullname: {each.name: names[each] for each in table.columns if each in names} for table in tables}
    if keyless := [table for table, held in parts.items() if not {*key} <= {*held.values()}]:
        raise ValueError(f"{source.name} has a subclass whose table {keyless[0]} does not share its primary key")
    steps, tenant = _path(source, namespace)
    path = [*(step.columns for step in steps), [tenant]] if tenant is not None else []
    is_single = mapper is not None and mapper.single and mapper.polymorphic_on is not None
    identities = [each.polymorphic_identity for each in heirs if not each.polymorphic_abstract]
    types = {name: class_of(column) for name, column in source.columns.items()}
    return Model(
        model=mapper.class_ if mapper else home,
        name=source.name,
        is_named_by_class=mapper is not None,
        types=types,
        key=key,
        searchable=[name for name, column in source.columns.items() if _is_searchable(column)],
        links=[*_links(source, names, key)],
        tenant=tuple(names[each] for each in path[0]) if path else None,
        tenant_path=tuple((each[0].table.fullname, each[0].name) for each in path),
        tenant_type=None if tenant is None else class_of(tenant),
        home=home.fullname,
        parts=parts,
        covers={each.fullname for each in tables[len(source.tables) - (not is_single) :]},
        source=source,
        steps=steps,
        tenant_column=tenant,
        criterion=mapper.polymorphic_on.in_(identities) if mapper and is_single else None,  # type: ignore[union-attr]
        tables=tables,
        members={
            name: dict(zip(each.type.enums, each.type.enum_class, strict=False))
            for name, each in source.columns.items()
            if isinstance(each.type, sa.Enum) and each.type.enum_class
        },
    )


def class_of(column: sa.Column[Any]) -> type | None:
    if isinstance(column.type, sa.TypeDecorator) and not isinstance(column.type, sa.Interval):
        return None
    try:
        cls: type = column.type.python_type
    except NotImplementedError:
        return None
    return cls if cls in _PLAIN or issubclass(cls, enum.Enum) else None


def _is_searchable(column: sa.Column[Any]) -> bool:
    """Only with an index is a custom type known to write equal values alike. One that encrypts does not."""
    if class_of(column):
        return not isinstance(column.type, sa.REAL) and not (
            isinstance(column.type, sa.Float) and column.type.precision
        )
    lists = (*column.table.constraints, *column.table.indexes)
    is_listed = any(each.columns.contains_column(column) for each in lists if hasattr(each, "columns"))
    return is_listed and not isinstance(getattr(column.type, "impl_instance", column.type), sa.JSON | sa.ARRAY)


def _links(source: Source, names: Mapping[Any, str], key: Sequence[str]) -> Iterator[Link]:
    mappers = [each for each in source.mapper.registry.mappers if not each.single] if source.mapper else []
    models = {each.local_table: each.class_.__name__ for each in mappers}
    for table in source.tables:
        for constraint in sorted(table.foreign_key_constraints, key=lambda each: [*each.column_keys]):
            columns, to = _ends(constraint)
            attributes, target = tuple(names.get(each, "") for each in columns), constraint.referred_table
            if all(attributes) and not (target in source.tables and attributes == tuple(key)):
                yield Link(attributes, target.fullname, _names(to), models.get(target, target.name))


def _ends(constraint: sa.ForeignKeyConstraint) -> tuple[list[sa.Column[Any]], list[sa.Column[Any]]]:
    return [each.parent for each in constraint.elements], [each.column for each in constraint.elements]


def _names(columns: Sequence[sa.Column[Any]]) -> tuple[str, ...]:
    return tuple(each.name for each in columns)


def _path(start: Source, namespace: str | None) -> tuple[list[Step], sa.Column[Any] | None]:
    if namespace is None:
        return [], None
    if not isinstance(namespace, str):
        raise TypeError(f'the namespace of {start.name} must be the name of a column, or a path such as "zone.org_id"')
    (*hops, last), steps, source = namespace.split("."), [], start
    where = f"the namespace {quote(namespace)} of {start.name}"
    for name in hops:
        if (step := _step(source, name)) is None:
            raise ValueError(f"{where} leads nowhere: {source.name} has no foreign key {quote(name)}")
        steps.append(step)
        source = step.target
    if last not in source.columns:
        raise ValueError(f"{where} is no column of {source.name}{hint(last, source.columns)}")
    return steps, source.columns[last]


def _step(source: Source, name: str) -> Step | None:
    """By a many-to-one relationship, or by the column of a foreign key, with or without its `_id`."""
    if source.mapper and (relationship := source.mapper.relationships.get(name)):
        if relationship.direction is not MANYTOONE:
            return None
        pairs: Any = relationship.local_remote_pairs
        return Step([each for each, _ in pairs], _source(relationship.mapper.class_), [each for _, each in pairs])
    column = source.columns.get(name, source.columns.get(f"{name}_id"))
    if column is None or len(column.foreign_keys) != 1:
        return None
    constraint: Any = next(iter(column.foreign_keys)).constraint
    mappers = source.mapper.registry.mappers if source.mapper else ()
    models = [each.class_ for each in mappers if each.local_table is constraint.referred_table and not each.single]
    columns, to = _ends(constraint)
    return Step(columns, _source(models[0] if models else constraint.referred_table), to)


def cascades(models: Sequence[Model]) -> Iterator[Cascade]:
    """A migration may have given the database a cascade that the model lacks, so one from a guarded row is assumed."""
    guarded = {table for model in models for table in model.parts}
    for table in tables_around(models).values():
        for constraint in table.foreign_key_constraints:
            try:
                (columns, to), target = _ends(constraint), constraint.referred_table.fullname
            except sa.exc.NoReferenceError:
                continue  # its target is not described, so no statement of SQLAlchemy's can be told to be on that
            on_delete, on_update = (
                _action(each, target in guarded) for each in (constraint.ondelete, constraint.onupdate)
            )
            watches = frozenset(_names(to) if on_update else ())
            yield Cascade(table.fullname, _names(columns), target, _names(to), on_delete, watches)
    for model in models:
        following: list[Any] = [*(step.columns for step in model.steps[1:]), [model.tenant_column]]
        for step, deciding in zip(model.steps, following, strict=False):
            start = step.columns[0].table.fullname, _names(step.columns)
            for column in (*step.to, *deciding):
                held = step.to if column.table is step.to[0].table else key_of(column.table)
                yield Cascade(*start, column.table.fullname, _names(held), "update", frozenset([column.name]))


def _action(declared: str | None, is_assumed: bool) -> Literal["delete", "update"] | None:
    if (action := (declared or "").upper()).startswith("SET"):
        return "update"
    return "delete" if action == "CASCADE" or (is_assumed and not action) else None


def tables_around(models: Sequence[Model]) -> dict[str, sa.Table]:
    """Every table that is described together with one of these."""
    own = [table for model in models for table in model.tables]
    own += [table for model in models for step in model.steps for table in step.target.tables]
    return {
        each.fullname: each for metadata in {table.metadata for table in own} for each in metadata.tables.values()
    } | {each.fullname: each for each in own}
