"""A pipeline that stands before tables."""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self

from admission._core import Mode, Operation, Phase, Pipeline, Request, Review, current_identity, named_kinds
from admission._declared import Validate, wired
from admission._storage import Reads, setting
from admission._tables._cascades import Cascades
from admission._tables._kinds import Row
from admission._tables._reading import Before, Kind, as_rows
from admission._tables._schema import Cascade, Database
from api_types._internal import R

_log = logging.getLogger("admission")
_switched_off = ContextVar[tuple["Guard", ...]]("unchecked", default=())
_PAGE = 1000


class Guard(ABC):
    """Raises TypeError or ValueError for a pipeline that cannot guard tables. Call `_follow` before the first write."""

    def __init__(self, pipeline: Pipeline) -> None:
        if not isinstance(pipeline, Pipeline) or not pipeline.kinds:
            raise TypeError("a guard needs a pipeline that knows its kinds; make it with pipeline_for")
        pipeline, kinds = wired(pipeline, None)
        for kind in (*kinds, *(kind for each in pipeline.stages for kind in named_kinds(each.admission))):
            if not issubclass(kind, Row):
                raise TypeError(f"{kind.kind} is not the kind of a table; make it with kind_of")
        if selective := [each.name for each in pipeline.stages if each.rollout.labels]:
            raise ValueError(f"the rollout of {selective[0]} selects by labels, which rows do not have")
        self.kinds: Sequence[Kind] = [kind for kind in kinds if issubclass(kind, Row)]
        _verify_acyclic(self.kinds)
        stages = [each for each in pipeline.stages if type(each.admission) is not Validate]  # a row has no constraints
        self.pipeline = Pipeline(
            [each.admission for each in stages],
            rollouts={each.name: each.rollout for each in stages},
            observers=pipeline.observers,
            kinds=kinds,
        )
        self._follow(())

    def _follow(self, cascades: Iterable[Cascade]) -> None:
        self.cascades = Cascades(self.kinds, cascades)

    @abstractmethod
    def remove(self) -> None:
        """Stop checking writes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    @contextlib.contextmanager
    def unchecked(self) -> Iterator[None]:
        """Let the writes of this thread or task pass unchecked, and log that."""
        _log.warning("%s is writing to guarded tables unchecked", repr(current_identity().subject))
        with self._off():
            yield

    def _off(self) -> contextlib.AbstractContextManager[object]:
        return setting(_switched_off, (*_switched_off.get(), self))

    @property
    def is_on(self) -> bool:
        """False inside `unchecked`."""
        return self not in _switched_off.get()

    def _audit_with(self, database: Database) -> Iterator[list[Review[Any]]]:
        """Review every row as a create, without a lock. Each page may have a transaction of its own."""
        for kind in self.kinds:
            after, earlier = None, Counter[str | None]()
            while page := as_rows(kind, database.page(kind.table, after, _PAGE)):
                reads = Reads(_WithoutPage(database, page, earlier), database.waiter)
                requests = [Request.create(row, dry_run=True) for row in page]
                reviews = self.pipeline.review_all(requests, reads, phases=(Phase.MUTATING, Phase.VALIDATING))
                if reads.failure:
                    raise reads.failure
                reads.close()
                yield reviews
                earlier.update(each for row in page for each in {row.metadata.namespace, None})
                after = page[-1].key


def has_rules(guard: Guard, phase: Phase, kind: Kind) -> bool:
    """Whether a create meets a rule of this phase."""
    plan = guard.pipeline.plan(kind.gvk, Operation.CREATE)
    return any(each.phase is phase and each.rollout.mode is not Mode.OFF for each in plan)


class _WithoutPage(Before):
    """It counts only the pages before, so that a quota blames just the excess."""

    def __init__(self, database: Database, page: Sequence[Row[Any]], earlier: Counter[str | None]) -> None:
        super().__init__(database, [(None, row) for row in page])
        self._kind, self._earlier = type(page[0]), earlier

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._earlier[namespace] if kind is self._kind else super().count(kind, namespace)


def _verify_acyclic(kinds: Sequence[Kind]) -> None:
    """A cycle is followed by names, so each of its foreign keys must hold a primary key."""
    for kind in kinds:
        for reference in kind.references:
            link = next(each for each in kind.table.links if each.attributes == (reference.path[len("spec.") :],))
            target = next(each for each in kinds if each.kind == reference.to and each.gvk.group == kind.gvk.group)
            if link.columns != target.table.key_in(link.table):
                raise ValueError(f"{kind.kind}.{link.attributes[0]} cannot be acyclic: it must hold a primary key")
