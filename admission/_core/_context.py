"""What the requests of a batch share while one phase runs."""

from collections.abc import Sequence
from typing import Any

from admission._core._changes import Batch, Change, Identity
from admission._core._rollout import ENFORCED, Rollout
from admission._storage import ReadSession, StoreView, Timeline
from api_types._internal import Key
from fault import Fault, Internal


class Context:
    def __init__(
        self,
        reads: ReadSession,
        changes: Sequence[Change],
        identity: Identity,
        lasting: dict[str, dict[object, Any]] | None = None,
        stages: Sequence[Any] = (),
    ) -> None:
        self.reads, self.changes, self.stages, self._identity = reads, changes, stages, identity
        self.timeline = Timeline(reads, {change.key: (change.old, change.new) for change in changes})
        self.running: tuple[str, Rollout] = ("", ENFORCED)
        """The name and the rollout of the admission that is being called."""
        self.warnings: list[Fault] = []
        """Those that it has given so far."""
        self._batches: dict[str, Batch] = {}
        self._lasting = {} if lasting is None else lasting

    def batch(self) -> Batch:
        name, rollout = self.running
        if name not in self._batches:
            changes = [change for change in self.changes if not rollout.exemption(change, self._identity)]
            self._batches[name] = Batch(changes, self._lasting.setdefault(name, {}))
        return self._batches[name]


class NoReads(ReadSession):
    """A remote rule holds no lock, so whatever it read could be false by the time of the write."""

    def _ask(self, method: str, *arguments: object) -> Any:
        raise Internal("a remote rule has no store; read it in a rule that is not remote", code="no-store")


class ContextView(StoreView):
    """The view that a request holds. Whoever makes a new request from it stays in the same batch."""

    __slots__ = ("context", "key")

    def __init__(self, context: Context, key: Key, before: bool = False) -> None:
        super().__init__(context.timeline, key, "before" if before else "without")
        self.context, self.key = context, key
