from collections.abc import Iterator
from typing import Annotated, Literal

import attrs

from api_types import Distinct, DnsLabel, ExactlyOne, Json, Length, Range, Resource
from api_types._internal import Graph, spell_cycle
from api_types.v1alpha1._base import API_VERSION, AS_JSON, DAY, HOUR, NonEmpty, Replicas, Status
from api_types.v1alpha1._contract import Contract
from api_types.v1alpha1._function import Workload
from api_types.v1alpha1._kv_store import Table
from fault import Fault, Invalid
from fault._wording import quote


@attrs.frozen(kw_only=True)
class Retry:
    max_attempts: Annotated[int, Range(1, 100)] | None = None
    backoff: Annotated[int, Range(0, HOUR)] | None = None


@attrs.frozen(kw_only=True)
class WorkflowPooling:
    mode: Literal["shared", "isolated"] | None = None
    worker: DnsLabel | None = None
    min_replicas: Replicas | None = None


@attrs.frozen(kw_only=True)
class FunctionStep(Workload):
    constraints = (ExactlyOne("image", "ref"),)

    image: NonEmpty | None = None
    ref: DnsLabel | None = None
    retry: Retry | None = None
    pooling: WorkflowPooling | None = None
    timeout: Annotated[int, Range(0, DAY)] | None = None


@attrs.frozen(kw_only=True)
class BuiltinStep:
    constraints = (ExactlyOne("wait", "pass"),)

    wait: str | None = None
    pass_: str | None = None


@attrs.frozen(kw_only=True)
class WorkflowStep:
    ref: DnsLabel


@attrs.frozen(kw_only=True)
class When:
    condition: NonEmpty


@attrs.frozen(kw_only=True)
class Step:
    constraints = (ExactlyOne("function", "builtin", "workflow"),)

    name: DnsLabel
    function: FunctionStep | None = None
    builtin: BuiltinStep | None = None
    workflow: WorkflowStep | None = None
    depends_on: tuple[str, ...] = ()
    join: Literal["all", "any"] | None = None
    when: When | None = None
    params: Json = attrs.field(default=None, eq=AS_JSON, hash=False)


@attrs.frozen(kw_only=True)
class WorkflowStore:
    name: DnsLabel
    deletion: Literal["retain", "delete"] | None = None
    tables: tuple[Table, ...]


@attrs.frozen(kw_only=True)
class WorkflowSpec:
    steps: Annotated[tuple[Step, ...], Length(min=1), Distinct("name")]
    pooling: WorkflowPooling | None = None
    kv: Annotated[tuple[WorkflowStore, ...], Distinct("name")] = ()
    contract: Contract | None = None
    timeout: Annotated[int, Range(0, 7 * DAY)] | None = None
    on_failure: str | None = None

    def check(self) -> Iterator[Fault]:
        steps = {step.name: step for step in self.steps}
        for field, name in self._step_names():
            if name not in steps:
                yield Invalid(f"there is no step {quote(name)}", code="step-not-found", field=field)
        yield from self._cycles(steps)
        if self.on_failure and (handler := steps.get(self.on_failure)):
            awaited = any(handler.name in step.depends_on for step in self.steps)
            if handler.depends_on or handler.when or awaited:
                yield Invalid("must name a step with no dependsOn, no when and no dependants", field="onFailure")

    def _step_names(self) -> Iterator[tuple[str, str]]:
        for i, step in enumerate(self.steps):
            yield from ((f"steps[{i}].dependsOn[{j}]", name) for j, name in enumerate(step.depends_on))
        for i, store in enumerate(self.kv):
            yield from ((f"kv[{i}].tables[{j}].owner", t.owner) for j, t in enumerate(store.tables) if t.owner)
        if self.on_failure is not None:
            yield "onFailure", self.on_failure

    def _cycles(self, steps: dict[str, Step]) -> Iterator[Fault]:
        graph = Graph[str](lambda name: steps[name].depends_on if name in steps else ())
        reported = set()
        for i, step in enumerate(self.steps):
            for j, name in enumerate(step.depends_on):
                component = graph.component(step.name)
                if component not in reported and graph.component(name) == component:
                    reported.add(component)
                    cycle = spell_cycle([quote(each) for each in graph.cycle(step.name, name)])
                    yield Invalid(f"makes a cycle: {cycle}", code="step-cycle", field=f"steps[{i}].dependsOn[{j}]")


@attrs.frozen(kw_only=True)
class WorkflowStatus(Status):
    contract: Contract | None = None


@attrs.frozen(kw_only=True)
class Workflow(Resource):
    """Steps that run in the order of their dependencies."""

    api_version = API_VERSION

    spec: WorkflowSpec
    status: WorkflowStatus | None = None
