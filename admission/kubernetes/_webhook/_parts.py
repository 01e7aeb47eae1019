"""Which rules run at each of the two endpoints, and so which writes the cluster must send there."""

from collections.abc import Iterable, Sequence

from admission._core import ChecksConstraints, Operation, Phase, Pipeline, Plan, QuietPipeline, operations_of
from api_types import GVK, Resource
from api_types._internal import kind_info

GATES = (Phase.GATE,)
MUTATING = (Phase.GATE, Phase.MUTATING)
VALIDATING = (Phase.GATE, Phase.VALIDATING, Phase.REMOTE)


class Part(QuietPipeline):
    """Runs some phases of a pipeline, and tells no observer. `request.admissions` still has every rule."""

    __slots__ = ("_checked_by_server", "_narrowed", "_phases")

    def __init__(self, pipeline: Pipeline, kinds: Iterable[type[Resource]], phases: Sequence[Phase]) -> None:
        stages = pipeline.stages
        super().__init__((each.admission for each in stages), rollouts={each.name: each.rollout for each in stages})
        self._phases, self._narrowed = phases, dict[tuple[GVK, Operation], Plan]()
        self._checked_by_server = {kind.gvk for kind in kinds if kind_info(kind).follows_kubernetes}

    def plan(self, gvk: GVK, operation: Operation) -> Plan:
        if (gvk, operation) not in self._narrowed:
            self._narrowed[gvk, operation] = Plan(
                each
                for each in super().plan(gvk, operation)
                if each.phase in self._phases
                and not (gvk in self._checked_by_server and isinstance(each.admission, ChecksConstraints))
            )
        return self._narrowed[gvk, operation]


def validated(part: Part, kind: type[Resource]) -> list[Operation]:
    """The operations that must reach `/validate`."""
    return [each for each in operations_of(kind) if part.handles(kind.gvk, each)]


def mutated(part: Part, kind: type[Resource]) -> list[Operation]:
    """Those that must reach `/mutate`. The validators of a Pydantic model may change values, as a mutator does."""
    return [
        each
        for each in operations_of(kind)
        if Phase.MUTATING in part.plan(kind.gvk, each).phases
        or (kind_info(kind).has_models and each is not Operation.DELETE)
    ]


def is_fully_validated(part: Part, kind: type[Resource]) -> bool:
    """Whether every write to it leaves a hold. Otherwise only the watch tells of some."""
    return validated(part, kind) == operations_of(kind)
