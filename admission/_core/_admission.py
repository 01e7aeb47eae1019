import enum
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple, Protocol

from admission._core._changes import Operation
from admission._core._request import Request
from admission._core._rollout import Rollout
from api_types import GVK, Resource
from fault import Fault


class Phase(enum.StrEnum):
    MUTATING = "mutating"
    VALIDATING = "validating"


class Admission(Protocol):
    """One small rule: a plain function of the request, deterministic and without side effects."""

    @property
    def name(self) -> str:
        """Stable and kebab-case. Rollouts, reports and metrics go by it."""

    @property
    def phase(self) -> Phase: ...

    def handles(self, gvk: GVK, operation: Operation, /) -> bool:
        """Whether it applies. A pipeline asks once for each kind and operation."""

    def admit(self, request: Request[Any], /) -> Resource | None:
        """The object to carry forward (a validator's is ignored), or raise a fault."""


class Stage(NamedTuple):
    """An admission as a pipeline runs it."""

    name: str
    phase: Phase
    admission: Admission
    rollout: Rollout


class Matching(ABC):
    name: str
    kinds: Collection[type[Resource]] = (Resource,)
    """`Resource` stands for every kind."""
    operations: Collection[Operation] = (Operation.CREATE, Operation.UPDATE)

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        return operation in self.operations and any(kind is Resource or kind.gvk == gvk for kind in self.kinds)

    @abstractmethod
    def admit(self, request: Request[Any]) -> Resource | None: ...


class Mutating(Matching):
    """Set `name` and `kinds`, perhaps `operations`, and write `mutate`."""

    phase = Phase.MUTATING

    @abstractmethod
    def mutate(self, request: Request[Any]) -> Resource:
        """The object to carry forward: `request.object`, or a patched copy. Running it twice should change nothing."""

    def admit(self, request: Request[Any]) -> Resource | None:
        return self.mutate(request)


class Validating(Matching):
    """Set `name` and `kinds`, perhaps `operations`, and write `validate`."""

    phase = Phase.VALIDATING

    @abstractmethod
    def validate(self, request: Request[Any]) -> Iterable[Fault] | None:
        """Yield a fault for each thing that is wrong."""

    def admit(self, request: Request[Any]) -> Resource | None:
        faults: list[Fault] = []
        try:
            if (found := self.validate(request)) is not None:
                faults.extend(found)
        except Fault as fault:
            faults.append(fault)
        if faults:
            raise Fault.combine(faults)
        obj: Resource | None = request.object
        return obj
