"""Which rules run at each of the two endpoints, and so which writes the cluster must send there."""

from admission._core import Admission, Mode, Operation, Phase, Pipeline, named_kinds, operations_of
from api_types import GVK, Resource
from api_types._internal import kind_info

GATES = (Phase.GATE,)
MUTATING = (Phase.GATE, Phase.MUTATING)
VALIDATING = (Phase.GATE, Phase.VALIDATING)
_NODE, *_BESIDE_NODES = (GVK("", "v1", name) for name in ("Node", "Namespace", "PersistentVolume"))
"""The kinds of the core group that have no namespace."""


def validated(pipeline: Pipeline, kind: type[Resource]) -> list[Operation]:
    """The operations that must reach `/validate`."""
    return [each for each in operations_of(kind) if _phases(pipeline, kind, each) - {Phase.MUTATING}]


def mutated(pipeline: Pipeline, kind: type[Resource]) -> list[Operation]:
    """Those that must reach `/mutate`. A model's validators and a generated default set values, as a mutator does."""
    sets_values = kind_info(kind).has_models or kind_info(kind).generated_paths
    return [
        each
        for each in operations_of(kind)
        if Phase.MUTATING in _phases(pipeline, kind, each) or (sets_values and each is not Operation.DELETE)
    ]


def is_fully_validated(pipeline: Pipeline, kind: type[Resource]) -> bool:
    """Whether every write to it leaves a hold. Otherwise only the watch tells of some."""
    return validated(pipeline, kind) == operations_of(kind)


def spares_nodes(rule: Admission, kind: type[Resource], operation: Operation) -> bool:
    """Whether it meets Nodes only as it meets any kind. No kubelet could join or report while the webhook is down."""
    if kind.gvk != _NODE or any(each.gvk == _NODE for each in named_kinds(rule)):
        return False
    return all(rule.handles(gvk, operation) for gvk in _BESIDE_NODES)


def _phases(pipeline: Pipeline, kind: type[Resource], operation: Operation) -> set[Phase]:
    stages = (each for each in pipeline.plan(kind.gvk, operation) if each.rollout.mode is not Mode.OFF)
    return {each.phase for each in stages if not spares_nodes(each.admission, kind, operation)}
