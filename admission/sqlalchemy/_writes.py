"""Telling a batch of one INSERT, UPDATE or DELETE."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from admission._tables import Batch, Draft, Row, Values, cannot_check, most_keys
from admission.sqlalchemy import _statements as statements
from admission.sqlalchemy._database import Connected
from admission.sqlalchemy._models import Model, class_of, key_of
from admission.sqlalchemy._statements import UNKNOWN, Parameters


class Write(NamedTuple):
    """What to run in place of the application's statement, and what to call with the result."""

    statement: Any
    parameters: Parameters
    finish: Callable[[sa.CursorResult[Any]], None]


def columns_in(target: Any, table: sa.Table, names: Sequence[str]) -> list[Any]:
    """A statement may have its own description of a table, which must agree with the model on these columns."""
    given, own = ({each.name: each for each in holder.c} for holder in (target, table))
    if target is not table and not all(name in given and _agree(given[name], own[name]) for name in names):
        raise cannot_check(f"a statement on another description of {table.name}", "use the model, or its __table__")
    return [given[name] for name in names]


def _agree(one: Any, other: Any) -> bool:
    return repr(one.type) == repr(other.type) or class_of(one) is class_of(other) is not None


def prepare_insert(
    batch: Batch, kinds: Sequence[type[Row[Any]]], table: sa.Table, statement: Any, parameters: Parameters
) -> Write:
    """`kinds` are those that have a part in `table`. A row in the table of a subclass changes a row of its parent."""
    target, name = statements.target_of(statement), table.fullname
    by = kinds[0].table.key_in(name)
    key = columns_in(target, table, by)
    rows = statements.inserted(statement, target, parameters)
    given = None if rows is None else [tuple([row.get(each) for each in by]) for row in rows]
    if given and any(each is None or each is UNKNOWN for values in given for each in values):
        given = None
    created = [kind for kind in kinds if kind.table.home == name]
    for parent in (kind.table for kind in kinds if table not in cast(Model, kind.table).source.tables):
        if given is None:
            raise cannot_check(f"this INSERT into {table.name}", "give the rows and their keys as parameters")
        batch.before_change(parent.home, parent.key_in(parent.home), functools.partial(list, given), ())
    members = {}
    for kind in created:
        model = cast(Model, kind.table)
        places = members[kind] = [n for n, row in enumerate(rows or ()) if _is_member(model, row)]
        is_foreign = target is not table
        patches = batch.before_insert(kind, [*_drafts(model, table, [(rows or ())[n] for n in places], is_foreign)])
        if any(patches) and rows and not is_foreign:
            parameters = _patched(model, table, rows, parameters, dict(zip(places, patches, strict=True)))
            rows = statements.inserted(statement, target, parameters)
    if not created:
        return Write(statement, parameters, lambda result: None)
    statement, read_keys = _giving_keys(statement, key, given, len(rows or ()))

    def finish(result: sa.CursorResult[Any]) -> None:
        keys = read_keys(result)
        for kind in created:
            order = [by.index(each) for each in kind.table.key_in(name)]
            own = [tuple([each[n] for n in order]) for each in keys]
            if len(members[kind]) < len(rows or ()) == len(own):  # the drafts were of only some rows
                batch.after_insert(kind, [own[n] for n in members[kind]])
                own = [own[n] for n in sorted({*range(len(own))} - {*members[kind]})]
            batch.after_insert(kind, own)

    return Write(statement, parameters, finish)


def prepare_instance(batch: Batch, kind: type[Row[Any]], instance: Any) -> None:
    """Mutate a new object of a subclass with several tables, of which no one statement shows the whole row."""
    model, held = cast(Model, kind.table), sa.inspect(instance).dict
    values, unknown = {}, set()
    for name, column in model.source.columns.items():
        fixed, generated = _defaults(model, column.table)
        if isinstance(value := held.get(name), sa.SQLColumnExpression) or (value is None and name in generated):
            unknown.add(name)
        else:
            values[name] = fixed.get(name) if value is None else value
    for name, value in batch.before_insert(kind, [_draft(model, values, unknown)], early=True)[0].items():
        setattr(instance, name, value)


def _is_member(model: Model, row: Mapping[str, Any]) -> bool:
    return model.criterion is None or row.get(getattr(model.criterion.left, "name", "")) in model.criterion.right.value


def _drafts(model: Model, table: sa.Table, rows: Sequence[Mapping[str, Any]], is_foreign: bool) -> Iterator[Draft]:
    attributes = model.parts[table.fullname]
    fixed, generated = _defaults(model, table)
    for row in rows:
        values = {attributes[name]: each for name, each in row.items() if name in attributes and each is not UNKNOWN}
        unknown = {attributes[name] for name, each in row.items() if each is UNKNOWN and name in attributes}
        unknown |= (model.types.keys() if is_foreign else generated) - values.keys()
        yield _draft(model, {name: each for name, each in fixed.items() if name not in unknown} | values, unknown)


def _draft(model: Model, values: dict[str, Any], unknown: Collection[str]) -> Draft:
    """An enum's member may be given as the text that is stored for it."""
    for name, members in model.members.items():
        if type(value := values.get(name)) is str:
            values[name] = members.get(value, value)
    return Draft(values, unknown)


@functools.lru_cache(1024)
def _defaults(model: Model, table: sa.Table) -> tuple[dict[str, Any], set[str]]:
    """The attributes that have a constant default, and those that something else fills in."""
    fixed, generated = {}, {*model.types} - {*model.parts[table.fullname].values()}
    for column in table.columns:
        if attribute := model.parts[table.fullname].get(column.name):
            if column.default is not None and column.default.is_scalar:
                fixed[attribute] = cast(Any, column.default).arg
            elif column.default is not None or column.server_default is not None or column.primary_key:
                generated.add(attribute)
    return fixed, generated


def _patched(
    model: Model, table: sa.Table, rows: Parameters, parameters: Parameters, patches: Mapping[int, Mapping[str, Any]]
) -> Parameters:
    """Every set of parameters must have the same keys, so the other rows spell out what they would have got.

    None need not be stored as NULL. So a column that some rows would leave out is left to the UPDATE that follows.
    """
    fixed, counts = _defaults(model, table)[0], Counter(name for patch in patches.values() for name in patch)
    columns = {
        name: column
        for name, count in counts.items()
        if (column := model.source.columns[name]).name in rows[0] or name in fixed or count == len(rows)
    }
    return [
        {**given}
        | {
            column.key: patches.get(n, {}).get(name, row.get(column.name, fixed.get(name)))
            for name, column in columns.items()
        }
        for n, (given, row) in enumerate(zip(parameters or [{}], rows, strict=True))
    ]


def _giving_keys(
    statement: Any, key: Sequence[Any], given: Sequence[Values] | None, count: int
) -> tuple[Any, Callable[[sa.CursorResult[Any]], Sequence[Values]]]:
    """An INSERT that tells the keys of its rows, and the way to read them that leaves its result as it would be."""
    may_skip = statements.on_conflict(statement) == "ignore"
    if given and not may_skip:
        return statement, lambda result: given
    if statements.returns_rows(statement):
        added = statements.not_returned(statement, key)

        def read_and_hide(result: sa.CursorResult[Any]) -> Sequence[Values]:
            keys = statements.values_in(statements.peek(result), key)
            if added:
                result.columns(*range(len(result.keys()) - len(added)))
            return keys

        return statement.returning(*added) if added else statement, read_and_hide
    is_plain = count == 1 and not may_skip and not statements.is_inline(statement)
    if is_plain or statements.returns_defaults(statement):
        if may_skip:
            raise cannot_check("an INSERT that may skip rows and has return_defaults()", "use returning()")
        is_known = is_plain and (statements.returns_defaults(statement) or key[0] is key[0].table.autoincrement_column)
        return statement if is_known else statement.return_defaults(*key), lambda result: _primary_keys(result, key)

    def consume(result: sa.CursorResult[Any]) -> Sequence[Values]:
        keys = [*map(tuple, result.all())]
        statements.hide_returning(result, keys)
        return keys

    return statement.returning(*key), consume


def _primary_keys(result: sa.CursorResult[Any], key: Sequence[Any]) -> Sequence[Values]:
    held = [each.name for each in key[0].table.primary_key]
    rows: Sequence[Any] = result.inserted_primary_key_rows
    return [tuple([row[held.index(each.name)] if each.name in held else None for each in key]) for row in rows]


def prepare_change(
    batch: Batch,
    database: Connected,
    table: sa.Table,
    by: Sequence[str] | None,
    statement: Any,
    parameters: Parameters,
    columns: Collection[str] | None,
    is_flush: bool,
) -> Write:
    """An UPDATE of `columns`, or with None a DELETE. A flush fails unless it finds its rows, so their keys say all."""
    by = by or [each.name for each in key_of(table) or table.columns]
    key = columns_in(statements.target_of(statement), table, by)
    if (spelt := statements.key_values(statement, key, parameters, exactly=not is_flush)) is not None:
        spelt = [each for each in spelt if None not in each]
    elif len(parameters) > 1 and statements.reads_other_rows(statement):
        raise cannot_check("a statement with a subquery and several sets of parameters", "run it once for each set")

    def find() -> Collection[Values]:
        query = statements.matching(statement, key)
        return [tuple(row) for given in parameters or [{}] for row in database.run(query, given).all()]

    found = batch.before_change(table.fullname, by, find if spelt is None else lambda: spelt, columns)
    if spelt is None or len(found) < len(spelt):
        if len(found) <= most_keys(len(key)):
            statement = statement.where(_one_of(key, found, len(parameters) > 1))
        else:
            statement = statement.where(_in_arrays(key, found) if database.is_postgres else _in_text(key, found))
    return Write(statement, parameters, lambda result: batch.after_change())


def _one_of(key: Sequence[Any], found: Collection[Values], is_repeated: bool) -> Any:
    """A statement that is run for several sets of parameters can have no list that expands."""
    held: list[Any] = [*found]
    if is_repeated:
        held = [[sa.literal(value, column.type) for column, value in zip(key, each, strict=True)] for each in held]
        held = [sa.tuple_(*each) if len(key) > 1 else each for each in held]
    if not held:
        return sa.false()
    return sa.tuple_(*key).in_(held) if len(key) > 1 else key[0].in_([each[0] for each in held])


def _in_arrays(key: Sequence[Any], found: Collection[Values]) -> Any:
    """For PostgreSQL, where an array is one parameter however long it is."""
    arrays = (
        sa.cast([*values], sa.ARRAY(column.type)) for column, values in zip(key, zip(*found, strict=True), strict=True)
    )
    return sa.tuple_(*key).in_(sa.select(*map(sa.func.unnest, arrays)))


def _in_text(key: Sequence[Any], found: Collection[Values]) -> Any:
    """For SQLite, which limits the parameters of a statement, and hardly its length."""
    held: Any = sa.bindparam(
        None, [each if len(key) > 1 else each[0] for each in found], expanding=True, literal_execute=True
    )
    return (sa.tuple_(*key) if len(key) > 1 else key[0]).in_(held)
