"""The write path for control planes. Every create, update and delete passes through one pipeline of small rules."""

import importlib
from typing import TYPE_CHECKING, Any

from admission import rules
from admission._core import (
    Admission,
    Batch,
    Change,
    DecisionLog,
    Gate,
    Identity,
    Mode,
    Mutating,
    Operation,
    Outcome,
    Phase,
    Pipeline,
    Request,
    Review,
    ReviewOptions,
    Rollout,
    Stage,
    Step,
    StoreView,
    Validating,
    acting_as,
)
from admission._declared import pipeline_for
from admission._storage import Event, Lookup, Page, Store, StoreReader, Transaction
from admission.control_plane import AsyncControlPlane, AsyncWatch, ControlPlane, Watch, WatchOptions, WriteOptions

if TYPE_CHECKING:
    from admission import builtin
    from admission.builtin import BlobProber, KVProber
else:

    def __getattr__(name: str) -> Any:
        """The bundled kinds and their rules load on first use."""
        if name not in ("builtin", "BlobProber", "KVProber"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module("admission.builtin")
        return module if name == "builtin" else getattr(module, name)


__all__ = [
    "Admission",
    "AsyncControlPlane",
    "AsyncWatch",
    "Batch",
    "BlobProber",
    "Change",
    "ControlPlane",
    "DecisionLog",
    "Event",
    "Gate",
    "Identity",
    "KVProber",
    "Lookup",
    "Mode",
    "Mutating",
    "Operation",
    "Outcome",
    "Page",
    "Phase",
    "Pipeline",
    "Request",
    "Review",
    "ReviewOptions",
    "Rollout",
    "Stage",
    "Step",
    "Store",
    "StoreReader",
    "StoreView",
    "Transaction",
    "Validating",
    "Watch",
    "WatchOptions",
    "WriteOptions",
    "acting_as",
    "builtin",
    "pipeline_for",
    "rules",
]
