"""What the requests of a batch share while they are checked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from admission._core._changes import Batch, Change
from admission._core._rollout import ENFORCED
from admission._storage import Moment, ReadSession, StoreView, Timeline
from api_types import Resource
from api_types._internal import Key
from fault import Fault, Internal


class Context(Timeline):
    stage: Any = None
    """The one that is being called."""
    warnings: tuple[Fault, ...] = ()
    """Those that it has given so far."""

    def __init__(self, reads: ReadSession, stages: Sequence[Any] = ()) -> None:
        self.before, self.stages = reads, stages

    def show(self, requests: Iterable[Any], lasting: dict[str, dict[object, Any]] | None = None) -> None:
        """Start afresh, with the changes that these requests make. To keep the requests would make a cycle."""
        self.changes: list[Change] = []
        for each in requests:
            self.changes.append(tuple.__new__(Change, (each.operation, each.old, each.object)))
            self._identity = each.identity
        self._lasting, self._after, self.is_batch = lasting, None, len(self.changes) > 1
        self._batches: dict[str, Batch] = {}

    def changed(self) -> Mapping[Key, tuple[Resource | None, Resource | None]]:
        return {each.key: (each.old, each.new) for each in self.changes}

    def detached(self, reads: ReadSession) -> "Context":
        """The same batch over other reads."""
        vars(copy := Context(reads)).update(vars(self), before=reads, _after=None, _lasting=None, _batches={})
        return copy

    def batch(self) -> Batch:
        name, rollout = (self.stage.name, self.stage.rollout) if self.stage else ("", ENFORCED)
        if name not in self._batches:
            changes = [each for each in self.changes if not rollout.exemption(each, self._identity)]
            self._batches[name] = Batch(changes, {} if self._lasting is None else self._lasting.setdefault(name, {}))
        return self._batches[name]


class NoReads(ReadSession):
    """A remote rule holds no lock, so whatever it read could be false by the time of the write."""

    def _ask(self, method: str, *arguments: object) -> Any:
        raise Internal("a remote rule has no store; read it in a rule that is not remote", code="no-store")


class ContextView(StoreView):
    """The view that a request holds. Whoever makes a new request from it stays in the same batch."""

    __slots__ = ("context", "key")

    def __init__(self, context: Context, key: Key, moment: Moment = "without") -> None:
        self._timeline = self.context = context
        self._key = self.key = key
        self._moment = moment
