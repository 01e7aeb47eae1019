"""Which rules run at each of the two endpoints, and so which writes the cluster must send there."""

from collections.abc import Iterable, Sequence

from admission._core import Mode, Operation, Phase, Pipeline, Request, operations_of, refuse_mistakes
from admission._declared import Validate, wired
from api_types import GVK, Resource
from api_types._internal import kind_info
from fault import Fault

GATES = (Phase.GATE,)
MUTATING = (Phase.GATE, Phase.MUTATING)
VALIDATING = (Phase.GATE, Phase.VALIDATING)


class _ValidateOthers(Validate):
    """Leaves out the kinds whose constraints the API server has checked."""

    def __init__(self, rule: Validate, kinds: Iterable[type[Resource]]) -> None:
        self.name, self._rule = rule.name, rule
        self._checked = {kind.gvk for kind in kinds if kind_info(kind).follows_kubernetes}

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        return gvk not in self._checked and self._rule.handles(gvk, operation)

    def validate(self, request: Request[Resource]) -> Iterable[Fault] | None:
        return self._rule.validate(request)


def for_cluster(pipeline: Pipeline, kinds: Sequence[type[Resource]]) -> Pipeline:
    """With the rules that `kinds` declare, and without those that the API server runs itself."""
    stages = wired(pipeline, kinds)[0].stages
    refuse_mistakes(stages, kinds)  # the cluster sends no other kind, whatever the pipeline was made for
    rules = (each.admission for each in stages)
    return Pipeline(
        [_ValidateOthers(each, kinds) if isinstance(each, Validate) else each for each in rules],
        rollouts={each.name: each.rollout for each in stages},
        observers=pipeline.observers,
    )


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


def _phases(pipeline: Pipeline, kind: type[Resource], operation: Operation) -> set[Phase]:
    return {each.phase for each in pipeline.plan(kind.gvk, operation) if each.rollout.mode is not Mode.OFF}
