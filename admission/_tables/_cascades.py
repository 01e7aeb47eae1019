"""Finding the guarded rows that a statement reaches, before it runs."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

from admission._tables._reading import Kind
from admission._tables._schema import Cascade, Database, Values
from admission._tables._values import name_of

Changed: TypeAlias = frozenset[str] | None
"""The columns that a statement sets, or None if it deletes."""


class Cascades:
    def __init__(self, kinds: Sequence[Kind], cascades: Iterable[Cascade]) -> None:
        self.kinds_in = {
            table: [each for each in kinds if table in each.table.parts] for kind in kinds for table in kind.table.parts
        }
        self._into = defaultdict[str, list[Cascade]](list)
        for each in dict.fromkeys(cascades):
            self._into[each.target].append(each)
        self._watched: dict[tuple[str, Changed], bool] = {}

    def created_by(self, table: str) -> list[Kind]:
        """The kinds of which an INSERT into `table` makes rows."""
        return [kind for kind in self.kinds_in.get(table, ()) if kind.table.home == table]

    def watches(self, table: str, columns: Collection[str] | None) -> bool:
        """Whether an UPDATE of these columns, or with None a DELETE, can reach a guarded row."""
        changed = None if columns is None else frozenset(columns)
        if (table, changed) not in self._watched:
            reached = [(table, changed)]
            for step in reached:  # it grows meanwhile
                reached += {(each.source, effect) for each, effect in self._effects(*step)} - {*reached}
            self._watched[table, changed] = any(each in self.kinds_in for each, _ in reached)
        return self._watched[table, changed]

    def _effects(self, table: str, changed: Changed) -> Iterator[tuple[Cascade, Changed]]:
        for each in self._into.get(table, ()):
            if each.on_delete if changed is None else each.watches & changed:
                yield each, None if changed is None and each.on_delete == "delete" else frozenset(each.columns)

    def reach(
        self,
        database: Database,
        table: str,
        by: Sequence[str],
        values: Collection[Values],
        changed: Changed,
        lock: bool,
    ) -> Iterator[tuple[Kind, list[Values], Changed, bool]]:
        """The keys of each kind, what may happen to them, and whether the statement itself does that.

        With `lock`, a row is locked before its referrers are looked for, so that it gains none.
        """
        pending, seen = deque([(table, tuple(by), [*values], changed, True)]), set[object]()
        while pending:
            table, by, values, changed, is_direct = pending.popleft()
            fresh = {(table, by, changed, name_of(each)): each for each in values if None not in each}
            if not (values := [each for place, each in fresh.items() if place not in seen]):
                continue
            seen.update(fresh)
            kinds = self.kinds_in.get(table, ())
            onward = [
                (each, effect) for each, effect in self._effects(table, changed) if self.watches(each.source, effect)
            ]
            needs = [*(kind.table.key_in(table) for kind in kinds), *(each.to for each, _ in onward)]
            wanted: Sequence[str] = [*dict.fromkeys(column for columns in needs for column in columns)]
            if {*wanted} <= {*by} and not (lock and onward):
                wanted, rows = by, values
            else:
                mode: Literal["update", "delete"] | None = ("delete" if onward else "update") if lock else None
                rows = [*map(tuple, database.columns(table, wanted, by, values, mode))]
            for kind in kinds:
                yield kind, _picked(rows, wanted, kind.table.key_in(table)), changed, is_direct
            pending += (
                (each.source, each.columns, _picked(rows, wanted, each.to), effect, False) for each, effect in onward
            )


def _picked(rows: Iterable[Sequence[Any]], held: Sequence[str], columns: Sequence[str]) -> list[Values]:
    places = [held.index(each) for each in columns]
    return [tuple([row[each] for each in places]) for row in rows]
