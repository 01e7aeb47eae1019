"""The writes of one call: noting what each statement replaces, and checking the end state."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from admission._core import Identity, Operation, Phase, Request, current_identity, is_failure
from admission._storage import Reads
from admission._tables._drafts import Draft, Mutations, Tenants, mutations_of
from admission._tables._guard import Guard, has_rules
from admission._tables._journal import Journal
from admission._tables._kinds import Row, changed_values, renamed, row_of
from admission._tables._locks import Locks
from admission._tables._reading import Before, Kind, by_key
from admission._tables._reviewing import Reviewer
from admission._tables._schema import Database, Values, cannot_check, refusal
from admission._tables._values import MISSING, name_of, namespace_of, thawed
from api_types._internal import EMPTY
from fault import Internal

_NEW_TENANT = "(new)"


class _Entry(NamedTuple):
    """A row that the batch may have changed."""

    key: Values
    old: Row[Any] | None
    identity: Identity
    is_direct: bool = True
    """If not, it was only within reach of a cascade, and is no write unless it has changed."""
    mutations: Mutations = EMPTY


class _Insert(NamedTuple):
    kind: Kind
    keys: Sequence[Values]
    identity: Identity
    mutations: Sequence[Mutations]


class Batch:
    """It can be used again after `check`."""

    def __init__(self, guard: Guard, database: Database, journal: Journal) -> None:
        self._guard, self._database, self._journal = guard, database, journal
        self._locks, self._tenants = Locks(database, journal), Tenants(database)
        self._entries: dict[tuple[Kind, str], _Entry] = {}
        self._replaced: list[_Entry] = []
        """Rows that were deleted, and whose key a new row has taken."""
        self._inserts: list[_Insert] = []
        """Those whose rows have not been read yet."""
        self._drafted: dict[Kind, _Insert] = {}
        """Those that are about to be made, and so have no keys yet."""
        self._early = defaultdict[Kind, list[Mutations]](list)
        """What the mutators did to the rows that were given `early`, in order, until those are given again."""
        self._rekeyed: list[tuple[Kind, list[Values]]] = []

    def before_insert(self, kind: Kind, drafts: Sequence[Draft], *, early: bool = False) -> list[dict[str, Any]]:
        """Lock the tenants that are known already, and return the values that the mutators set in each draft.

        A row with several tables may be given `early` too, once, so that mutators can fill the columns of the first.
        """
        identity = current_identity()  # now, or the row could put its caller in a group
        self._locks.begin(kind.table)
        tenants = self._tenants.of(kind, drafts)
        known = {namespace_of(each) for each in tenants if each is not MISSING} if kind.namespaced else {None}
        self._locks.take({self._scope(kind, Operation.CREATE, each) for each in known})
        if not early and any(applied := self._take_early(kind, len(drafts))):
            self._drafted[kind] = _Insert(kind, (), identity, applied)
            return [{} for _ in drafts]
        mutations = self._mutate(kind, drafts, tenants, identity)
        if early:
            self._early[kind] += mutations
        else:
            self._drafted[kind] = _Insert(kind, (), identity, mutations)
        return [{name: thawed(each.made) for name, each in own.items()} for own in mutations]

    def after_insert(self, kind: Kind, keys: Sequence[Values]) -> None:
        """Give the key of every row that was inserted, in the order of the drafts."""
        if any(None in key for key in keys):
            raise cannot_check(f"a {kind.kind} whose key is not known", "give each row its key")
        drafted = self._drafted.pop(kind, None) or _Insert(kind, (), current_identity(), ())
        self._inserts.append(drafted._replace(keys=keys))

    def before_change(
        self, table: str, by: Sequence[str], find: Callable[[], Collection[Values]], columns: Collection[str] | None
    ) -> Collection[Values]:
        """Lock and remember what an UPDATE of `columns` will replace, or with None a DELETE, and its cascades.

        `find` gives the values that its rows have in the columns `by`, which identify them. The statement must be kept
        to the rows that are returned, because another transaction may commit more that match, even by their keys.
        """
        self._locks.begin(self._guard.kinds[0].table)
        self._read_inserts()
        changed, identity = None if columns is None else frozenset(columns), current_identity()
        # A tenant's lock must come before those of its rows, or two writers would deadlock. So look twice.
        for is_final in (False, True) if self._database.is_postgres else (True,):
            values, scopes, self._rekeyed = find(), set[str | None](), []
            if table in self._guard.cascades.kinds_in and any(None in each for each in values):
                raise cannot_check(f"a row of {table} with a null in its key", "give the table a primary key")
            if is_final and values and self._database.is_postgres:
                lock: Any = "delete" if changed is None else "update"
                values = [*map(tuple, self._database.columns(table, by, by, [*values], lock))]
            reached = self._guard.cascades.reach(self._database, table, by, values, changed, is_final)
            for kind, keys, effect, is_direct in reached:
                rows = by_key(self._database, kind, keys, "update" if is_final else None)
                operation = Operation.DELETE if effect is None else Operation.UPDATE
                scopes |= {self._scope(kind, operation, row.metadata.namespace) for row in rows.values()}
                if is_final:
                    self._remember(kind, keys, rows, effect, identity, is_direct)
                if effect and any(effect.intersection(kind.table.key_in(each)) for each in kind.table.parts):
                    self._rekeyed.append((kind, [row.key for row in rows.values()]))
            self._locks.take(scopes)
        return values

    def before_row_locks(self, table: str, keys: Sequence[Values]) -> None:
        """The application is about to lock these rows, and would deadlock with a writer that has their tenant."""
        scopes = {
            self._scope(kind, Operation.UPDATE, row.metadata.namespace)
            for kind in self._guard.cascades.kinds_in[table]
            for row in by_key(self._database, kind, keys).values()
        }
        with contextlib.suppress(Internal):  # an isolation level is refused only when there is a write
            self._locks.take(scopes)

    def after_change(self) -> None:
        for kind, keys in self._rekeyed:
            if len(by_key(self._database, kind, keys)) < len(keys):
                raise cannot_check(f"a change to the key of a {kind.kind}", "delete the row, and create another")

    def mark(self) -> object:
        """Where it stands, at a savepoint."""
        return dict(self._entries), [*self._replaced], [*self._inserts]

    def undo(self, mark: Any) -> None:
        """The transaction was rolled back to that savepoint, or with None to one from before the batch."""
        entries, replaced, inserts = mark or ({}, [], [])
        self._entries, self._replaced, self._inserts = dict(entries), [*replaced], [*inserts]
        self._tenants = Tenants(self._database)
        self._early.clear()
        self._locks.forget()

    def check(self, *, dry_run: bool = False) -> list[tuple[Kind, Values, dict[str, Any]]]:
        """Review the end state, and store what the mutators change. Returns the key and those values for each such row.

        A `dry_run` is one that the adapter will roll back whatever the verdict.
        """
        keys, inserted = defaultdict(list), self._read_inserts()
        for (kind, name), entry in self._entries.items():
            if (kind, name) not in inserted:
                keys[kind].append(entry.key)
        now = inserted | {
            (kind, name): row for kind in keys for name, row in by_key(self._database, kind, keys[kind]).items()
        }
        writes = [(each, None) for each in self._replaced] + [
            (each, now.get(place)) for place, each in self._entries.items()
        ]
        requests, mutations = [], []
        for entry, new in writes:
            if (old := entry.old) is None and new is None:
                continue
            if old is None or new is None or entry.is_direct or _differ(old, new):
                requests.append(_request(old, new, entry.identity, dry_run))
                mutations.append(entry.mutations if new is not None else {})
        try:
            reviewer = Reviewer(self._guard, self._database, self._locks, self._journal)
            return reviewer.check(requests, mutations) if requests else []
        finally:
            self.undo(None)

    def _scope(self, kind: Kind, operation: Operation, namespace: str | None) -> str | None:
        return self._guard.pipeline.lock_scope(kind.gvk, operation, namespace, by_value=True)

    def _take_early(self, kind: Kind, count: int) -> list[Mutations]:
        taken = self._early[kind][:count]
        del self._early[kind][:count]
        return taken

    def _mutate(
        self, kind: Kind, drafts: Sequence[Draft], tenants: Sequence[Any], identity: Identity
    ) -> list[Mutations]:
        """They run again on the whole row. So a failure counts only there, and so does a refusal of a partial row."""
        mutations: list[Mutations] = [{} for _ in drafts]
        if not has_rules(self._guard, Phase.MUTATING, kind):
            return mutations
        rows, table = {}, kind.table
        for place, (draft, tenant) in enumerate(zip(drafts, tenants, strict=True)):
            if tenant is not MISSING or table.tenant == table.key:
                values = {name: draft.values.get(name) for name in table.types}
                rows[place] = row_of(kind, values, _NEW_TENANT if tenant is MISSING else tenant, f"(new {place + 1})")
        reads = Reads(Before(self._database, ()), self._database.waiter)
        requests = [Request.create(row, store=reads, identity=identity) for row in rows.values()]
        # Gates read the tables as they were before the batch, which these reads show only for its first statement.
        gates_wait = bool(self._entries or self._inserts) and has_rules(self._guard, Phase.GATE, kind)
        phases = [Phase.MUTATING] if gates_wait else [Phase.GATE, Phase.MUTATING]
        reviews = self._guard.pipeline.review_all(requests, reads, phases=phases, notify=False)
        if reads.failure:
            raise reads.failure
        pairs = [*zip(rows, reviews, strict=True)]
        sure = (review for place, review in pairs if review.denials and {*drafts[place].unknown} <= {*table.key})
        denials = [each for review in sure for each in review.denials if each.admission and not is_failure(each)]
        if denials and not gates_wait:
            self._journal.add(reviews, stored=False)
            raise refusal(denials)
        for place, review in pairs:
            mutations[place] = mutations_of(drafts[place], rows[place], review)
        return mutations

    def _remember(
        self,
        kind: Kind,
        keys: Iterable[Values],
        rows: Mapping[str, Row[Any]],
        columns: Collection[str] | None,
        identity: Identity,
        is_direct: bool,
    ) -> None:
        """A key that has no row may get one: an UPDATE can turn a row into one of a subclass."""
        assigned = {part[each] for part in kind.table.parts.values() for each in columns or () if each in part}
        for name, key in ({name_of(key): key for key in keys} | {name: row.key for name, row in rows.items()}).items():
            if (entry := self._entries.get((kind, name))) is None:
                self._entries[kind, name] = _Entry(key, rows.get(name), identity, is_direct)
            elif entry.identity != identity:
                raise cannot_check(f"a {kind.kind} that two callers write in one batch", "give each caller a batch")
            else:
                mutations = {each: its for each, its in entry.mutations.items() if each not in assigned}
                self._entries[kind, name] = entry._replace(is_direct=entry.is_direct or is_direct, mutations=mutations)

    def _read_inserts(self) -> dict[tuple[Kind, str], Row[Any]]:
        """A row goes by the key that the database gives back, which may be spelt otherwise than the one it got."""
        inserts, self._inserts, inserted = self._inserts, [], {}
        for kind in dict.fromkeys(each.kind for each in inserts):
            own = [each for each in inserts if each.kind is kind]
            keys = {name_of(key): key for each in own for key in each.keys}
            rows = by_key(self._database, kind, [*keys.values()])
            if len(rows) < len(keys) and kind.table.home in kind.table.covers:
                raise cannot_check(f"a {kind.kind} that its key does not find", "give the key as the column holds it")
            origins: dict[str, tuple[Identity, Mutations]] = {
                name: (each.identity, mutations)
                for each in own
                for name, mutations in zip(
                    map(name_of, each.keys),
                    each.mutations if len(each.mutations) == len(each.keys) else itertools.repeat({}),
                    strict=False,
                )
            }
            for name in (*(each for each in keys if each in rows), *(each for each in rows if each not in keys)):
                if (earlier := self._entries.get((kind, name))) and earlier.old is not None:
                    self._replaced.append(earlier._replace(old=renamed(earlier.old, " (deleted)")))
                identity, mutations = origins.get(name) or (own[-1].identity, {})
                self._entries[kind, name] = _Entry(rows[name].key, None, identity, True, mutations)
                inserted[kind, name] = rows[name]
        return inserted


def _differ(old: Row[Any], new: Row[Any]) -> bool:
    return old.metadata.namespace != new.metadata.namespace or bool(changed_values(old, new))


def _request(old: Any, new: Any, identity: Identity, dry_run: bool) -> Request[Any]:
    operation = Operation.CREATE if old is None else Operation.DELETE if new is None else Operation.UPDATE
    return Request(operation, (old if new is None else new).gvk, new, old, identity, dry_run)
