"""Reading and adjusting an INSERT, UPDATE or DELETE. All use of SQLAlchemy's private attributes is here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import MANYTOONE, attributes
from sqlalchemy.sql import operators, visitors
from sqlalchemy.sql.elements import BinaryExpression, BindParameter, BooleanClauseList

from admission._tables import Values

UNKNOWN: Any = object()
Parameters = Sequence[Mapping[str, Any]]


def unwrapped(statement: Any) -> Any:
    return statement._resolved if isinstance(statement, sa.StatementLambdaElement) else statement


def target_of(statement: Any) -> Any:
    """The table, or the alias of one, that it writes. The ORM sends one statement for each table of a subclass."""
    notes = statement._annotations
    for key in ("_emit_insert_table", "_emit_update_table"):
        if key in notes:
            return notes[key]
    entity = statement.table._annotations.get("parententity")
    return entity.local_table if entity is not None and entity.is_mapper else statement.table._deannotate()


def table_under(target: Any) -> Any:
    return table_under(target.element) if isinstance(target, sa.Alias) else target


def writes_in(compiled: Any) -> Iterator[Any]:
    """Every INSERT, UPDATE and DELETE of a compiled statement, other than a plain one that is the statement itself."""
    yield from (each.element for each in getattr(compiled, "ctes", None) or () if each.element.is_dml)
    if getattr(statement := compiled.statement, "is_dml", False) and not isinstance(statement, sa.UpdateBase):
        yield unwrapped(statement) if isinstance(statement, sa.StatementLambdaElement) else statement.element


def on_conflict(statement: Any) -> str | None:
    """What it does about a row that is in its way, unless it fails: "ignore", "update" or "replace"."""
    words = " ".join(str(prefix) for prefix, _ in statement._prefixes).upper().split()
    clause = getattr(statement, "_post_values_clause", None)
    names = [type(each).__name__ for each in ([] if clause is None else getattr(clause, "clauses", [clause]))]
    if {"REPLACE", "FAIL"} & {*words}:
        return "replace"
    if any(each != "OnConflictDoNothing" for each in names):
        return "update"
    return "ignore" if names or "IGNORE" in words else None


def _name(key: Any, target: Any) -> str:
    return str(key.name if not isinstance(key, str) else target.c[key].name if key in target.c else key)


def _own_values(statement: Any) -> dict[Any, Any]:
    return dict(getattr(statement, "_ordered_values", None) or statement._values or {})


def assigned(statement: Any, target: Any, parameters: Parameters) -> set[str]:
    """The columns that an UPDATE or an upsert may set. With no values, it sets all."""
    keys = [*_own_values(statement), *(key for key in (parameters[0] if parameters else ()) if key in target.c)]
    if statement.is_insert:
        keys = [*dict(getattr(statement._post_values_clause, "update_values_to_set", ()))]
    if not keys or not all(isinstance(each, str | sa.ColumnClause) for each in keys):
        return {each.name for each in target.c}
    automatic = (each for each in target.c if getattr(each, "onupdate", None) or getattr(each, "server_onupdate", None))
    return {_name(each, target) for each in (*keys, *automatic)}


def inserted(statement: Any, target: Any, parameters: Parameters) -> list[dict[str, Any]] | None:
    """The values of each row by column, where an expression is UNKNOWN. None if the rows are inside the statement."""
    if statement.select is not None or statement._multi_values:
        return None
    names = {each.key: each.name for each in target.c}
    own = {_name(key, target): each for key, each in _own_values(statement).items()}
    rows = []
    for given in parameters or [{}]:
        row = {names[key]: each for key, each in given.items() if key in names}
        for name, each in own.items():
            if isinstance(each, BindParameter) and each.unique and each.callable is None:
                row.setdefault(name, each.value)
            else:
                row[name] = UNKNOWN
        rows.append(row)
    return rows


def key_values(statement: Any, key: Sequence[Any], parameters: Parameters, *, exactly: bool) -> list[Values] | None:
    """The keys that the WHERE clause spells out, if it does. Unless `exactly`, it may have other conditions too."""
    binds, conditions = {}, [*_conjuncts(statement._where_criteria)]
    for each in conditions:
        if (
            isinstance(each, BinaryExpression)
            and each.operator is operators.eq
            and isinstance(each.right, BindParameter)
        ):
            binds[each.left._deannotate()] = each.right
    if not all(each in binds for each in key) or (exactly and len(conditions) > len(key)):
        return None
    own = [binds[each] for each in key]
    if any(each.unique for each in own) and any(parameters):
        return None  # a parameter may replace its value, under a name that only the compiler knows
    return [tuple(given.get(each.key, each.effective_value) for each in own) for given in parameters or [{}]]


def _conjuncts(conditions: Sequence[Any]) -> Iterator[Any]:
    for each in conditions:
        if isinstance(each, BooleanClauseList) and each.operator is operators.and_:
            yield from _conjuncts(each.clauses)
        else:
            yield each


def matching(statement: Any, key: Sequence[Any]) -> Any:
    """The SELECT of the keys of the rows that an UPDATE or DELETE matches."""
    found = sa.select(*key).where(*statement._where_criteria).add_cte(*statement._independent_ctes)
    entity = statement.table._annotations.get("parententity")
    if entity is None:
        return found
    if entity.mapper._single_table_criterion is not None:
        found = found.where(entity.mapper._single_table_criterion)
    for option in statement._with_options:
        if getattr(option, "_is_criteria_option", False) and entity.mapper in option._all_mappers():
            found = found.where(option._resolve_where_criteria(entity))
    return found


def waits_for_rows(statement: Any) -> bool:
    """Whether it is a SELECT that waits until it has its rows to itself."""
    lock = statement._for_update_arg if isinstance(statement, sa.Select) else None
    return lock is not None and not (lock.read or lock.nowait or lock.skip_locked)


def selected(statement: Any, key: Sequence[Any]) -> Any:
    """The SELECT of the keys of the rows that a SELECT would lock. In a subquery, the ORM loads nothing else."""
    labels = [each.label(f"admission_key_{n}") for n, each in enumerate(key)]
    unlocked = statement.add_columns(*labels)
    unlocked._for_update_arg = None
    rows = unlocked.subquery()
    return sa.select(*(rows.c[each.name] for each in labels))


def reads_other_rows(statement: Any) -> bool:
    """Whether its WHERE clause may match other rows once the statement has run for some parameters."""
    parts = (each for condition in statement._where_criteria for each in visitors.iterate(condition))
    return any(isinstance(each, sa.SelectBase | sa.TextClause) for each in parts)


def returns_rows(statement: Any) -> bool:
    return bool(statement._returning)


def returns_defaults(statement: Any) -> bool:
    return bool(statement._return_defaults)


def is_inline(statement: Any) -> bool:
    return bool(statement._inline)


def not_returned(statement: Any, columns: Sequence[Any]) -> list[Any]:
    returned = {column._deannotate() for each in statement._returning for column in each._select_iterable}
    return [each for each in columns if each not in returned]


def peek(result: sa.CursorResult[Any]) -> Sequence[sa.Row[Any]]:
    """All its rows, which it will give again."""
    result._rewind(rows := result.all())
    return rows


def hide_returning(result: sa.CursorResult[Any], keys: Sequence[Values]) -> None:
    """Give the result of an INSERT, whose RETURNING the application did not ask for, what it would have had."""
    vars(result)["rowcount"] = len(keys)
    vars(result.context).update(_is_explicit_returning=False, inserted_primary_key_rows=keys)


def values_in(rows: Sequence[sa.Row[Any]], columns: Sequence[Any]) -> list[Values]:
    return [tuple([row._mapping[each] for each in columns]) for row in rows]


def show(instance: Any, values: Mapping[str, Any]) -> None:
    """Set attributes as if they were loaded, so that a `Mutable` goes on tracking changes. A newer value stays."""
    state = sa.inspect(instance)
    names = values.keys() - state.committed_state.keys()
    columns = {column for name in names for column in state.mapper.column_attrs[name].columns}
    for name in names:
        attributes.set_committed_value(instance, name, values[name])
    for each in state.mapper.relationships:
        if each.direction is MANYTOONE and each.local_columns & columns and each.key not in state.committed_state:
            state.session.expire(instance, [each.key])
    state.manager.dispatch.refresh(state, None, names)


def autoflush(session: Any) -> None:
    """Flush, unless a flush is under way."""
    session._autoflush()
