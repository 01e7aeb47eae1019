"""Reviewing writes that the tables hold already, and storing what the mutators make of them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import attrs

from admission._core import LEFT_OUT, Phase, Request, Review, has_remote_rules, refused, with_remote_verdict
from admission._storage import NO_LOOP, Reads
from admission._tables._drafts import Mutations
from admission._tables._guard import Guard, has_rules
from admission._tables._journal import Journal
from admission._tables._kinds import Columns, Row, changed_values
from admission._tables._locks import Locks
from admission._tables._reading import Before, Kind, by_key
from admission._tables._schema import Database, Values, refusal
from admission._tables._values import thawed
from api_types import describe
from api_types._internal import assemble, capped, key_of, same, with_metadata
from fault import Fault, Invalid
from fault._wording import printable

_log = logging.getLogger("admission")
_MOST_LOGGED = 10

_Requests = Sequence[Request[Any]]
_Reviews = list[Review[Any]]


@attrs.frozen
class Reviewer:
    guard: Guard
    database: Database
    locks: Locks
    journal: Journal

    def check(self, requests: _Requests, earlier: Sequence[Mutations]) -> list[tuple[Kind, Values, dict[str, Any]]]:
        """`earlier` has, for each request, what the mutators did before its INSERT."""
        self.locks.take(self.guard.pipeline.locks(requests, by_value=True))
        reviews = self._refuse_moves(requests) or self._review(requests, earlier)
        mutated = [_values_to_store(*each) for each in zip(requests, reviews, strict=True)]
        stored = [each.object for each in requests]
        if any(mutated) and _allowed(reviews):
            stored = self._store(requests, mutated)
            reviews = self._confirm(reviews, stored)
        if _allowed(reviews) and any(map(has_remote_rules, reviews)):
            reviews = self._ask_remote(reviews)
        self.journal.add(reviews, stored=_allowed(reviews) and not requests[0].dry_run)
        if not _allowed(reviews):
            raise refusal(capped([fault for each in reviews for fault in _denials(each, len(reviews) > 1)]))
        if not requests[0].dry_run:
            _log_warnings(reviews)
        return [
            (type(row), row.key, {name: thawed(vars(row.spec)[name]) for name in names})
            for request, row, before, after in zip(requests, stored, earlier, mutated, strict=True)
            if row is not None and (names := (*before, *after, *changed_values(request.object, row)))
        ]

    def _review(self, requests: _Requests, earlier: Sequence[Mutations]) -> _Reviews:
        """Gates judge what the caller sent. Mutators start from it again, since they first saw a row without its key.

        They start from the stored row if something else has changed their values since, as a trigger may.
        """
        sent = [*map(_as_sent, requests, earlier)]
        start = [own if _holds(each, its) else each for each, own, its in zip(requests, sent, earlier, strict=True)]
        if not any(
            each is not own and has_rules(self.guard, Phase.GATE, type(each.object))
            for each, own in zip(start, sent, strict=True)
        ):
            return self._run(start, requests, (Phase.GATE, Phase.MUTATING, Phase.VALIDATING))
        gated = self._run(sent, requests, [Phase.GATE])
        if not _allowed(gated):
            return gated
        return [*map(_joined, gated, self._run(start, requests, (Phase.MUTATING, Phase.VALIDATING)))]

    def _run(self, requests: _Requests, held: _Requests, phases: Collection[Phase]) -> _Reviews:
        before = Before(self.database, [(each.old, each.object) for each in held], self.locks.take_values)
        reads = Reads(before, self.database.waiter)
        try:
            return self.guard.pipeline.review_all(requests, reads, phases=phases, notify=False)
        finally:
            reads.close()

    def _refuse_moves(self, requests: _Requests) -> _Reviews:
        """Nothing, unless a row has another tenant than it had. Gates go first, as they do before any other refusal."""
        moved = [each.old is not None and each.old.metadata.namespace != each.namespace for each in requests]
        if not any(moved):
            return []
        kept = [
            _in_tenant_of(each, each.old) if has_moved else each
            for each, has_moved in zip(requests, moved, strict=True)
        ]
        if not _allowed(reviews := self._run(kept, kept, [Phase.GATE])):
            return reviews
        return [
            refused(each, [_moved(each.object)] if has_moved else ())
            for each, has_moved in zip(reviews, moved, strict=True)
        ]

    def _store(self, requests: _Requests, mutated: Sequence[Mapping[str, Any]]) -> list[Any]:
        changes = defaultdict(list)
        for request, values in zip(requests, mutated, strict=True):
            if values:
                changes[type(request.object)].append(
                    (request.object.key, {name: thawed(each) for name, each in values.items()})
                )
        for kind, rows in changes.items():
            self.database.update(kind.table, rows)
        # A row may be of several kinds, as one of a subclass is.
        keys = defaultdict(list)
        for row in (each.object for each in requests if each.object is not None):
            keys[type(row)].append(row.key)
        now = {kind: by_key(self.database, kind, keys[kind]) for kind in keys}
        return [
            None if each.object is None else now[type(each.object)].get(each.name, each.object) for each in requests
        ]

    def _confirm(self, reviews: _Reviews, stored: Sequence[Any]) -> _Reviews:
        """Validate again if the database has made something else of a mutator's values, as by rounding them."""
        pairs = [*zip(reviews, stored, strict=True)]
        if moved := {id(each) for each, row in pairs if row is not None and key_of(row) != each.request.key}:
            return [refused(each, [_moved(each.object)] if id(each) in moved else ()) for each in reviews]
        if not any(row is not None and changed_values(each.object, row) for each, row in pairs):
            return reviews
        requests = [attrs.evolve(each.request, object=row) for each, row in pairs]
        again = self._run(requests, requests, [Phase.VALIDATING])
        return [
            attrs.evolve(_joined(first, last), warnings=last.warnings)
            for first, last in zip(reviews, again, strict=True)
        ]

    def _ask_remote(self, reviews: _Reviews) -> _Reviews:
        pipeline, requests = self.guard.pipeline, [each.request for each in reviews]
        ask: Any = pipeline.review_all if self.database.waiter is NO_LOOP else pipeline.review_all_async
        answers = self.database.waiter.wait(ask(requests, None, phases=[Phase.REMOTE], notify=False))
        return [*map(with_remote_verdict, reviews, answers)]


def _allowed(reviews: _Reviews) -> bool:
    return not any(each.denials for each in reviews)


def _values_to_store(request: Request[Any], review: Review[Any]) -> dict[str, Any]:
    return {} if request.object is None else changed_values(request.object, review.object)


def _denials(review: Review[Any], is_one_of_many: bool) -> Sequence[Fault]:
    return [each.replace(resource=describe(review.request.key)) if is_one_of_many else each for each in review.denials]


def _log_warnings(reviews: _Reviews) -> None:
    """An ORM has no way to hand them to its caller."""
    found = [(review, each) for review in reviews for each in review.warnings]
    for review, each in found[:_MOST_LOGGED]:
        named = each.replace(resource=describe(review.request.key), _unspoken="spec.")
        _log.warning("%s warns: %s", each.admission, printable(str(named)))
    if len(found) > _MOST_LOGGED:
        _log.warning("the same batch has %d more warnings", len(found) - _MOST_LOGGED)


def _as_sent(request: Request[Any], mutations: Mutations) -> Request[Any]:
    if not mutations:
        return request
    row = request.object
    spec = Columns(vars(row.spec) | {name: each.sent for name, each in mutations.items()}, row.secret)
    return attrs.evolve(request, object=assemble(type(row), row.metadata, spec, None))


def _holds(request: Request[Any], mutations: Mutations) -> bool:
    return all(same(vars(request.object.spec)[name], each.made) for name, each in mutations.items())


def _in_tenant_of(request: Request[Any], old: Any) -> Request[Any]:
    return attrs.evolve(request, object=with_metadata(request.object, namespace=old.metadata.namespace))


def _moved(row: Row[Any]) -> Fault:
    message = f"a {row.kind} cannot move to another tenant; create a new one there"
    return Invalid(message, code="namespace-changed", field=f"spec.{cast(tuple[str, ...], row.table.tenant)[-1]}")


def _joined(first: Review[Any], last: Review[Any]) -> Review[Any]:
    """One review from those of earlier and later phases."""
    steps = zip(first.applicable_steps, last.applicable_steps, strict=True)
    ran = tuple(early if late.reason == LEFT_OUT else late for early, late in steps)
    return attrs.evolve(last, warnings=first.warnings + last.warnings, applicable_steps=ran)
