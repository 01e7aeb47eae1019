"""What a rule is."""

import enum
import inspect
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from typing import Any, NamedTuple, Protocol, TypeAlias

from admission._core._request import Call, Operation, Request
from admission._core._rollout import Rollout
from admission._storage import is_awaitable
from api_types import GVK, Resource
from api_types._internal import capped
from fault import Fault, Internal
from fault._wording import MOST_FAULTS

Verdict: TypeAlias = Iterable[Fault] | Awaitable[Iterable[Fault] | None] | AsyncIterator[Fault] | None


class Phase(enum.StrEnum):
    """The phases of a pipeline, in the order that they run."""

    GATE = "gate"
    MUTATING = "mutating"
    VALIDATING = "validating"
    REMOTE = "remote"


class Admission(Protocol):
    """A rule in a pipeline. It should be a deterministic function of the request, with no side effects.

    It may also have these methods:

    - `lookups(change)` yields a `Lookup` for each read that it will probably make, so that a batch makes them together.
    - `claims(obj)` yields the values that no other object may have, so that a batch frees each before it takes it.
      If a validator with `across_namespaces` has it, a store may lock just those values, and not every namespace.
    """

    @property
    def name(self) -> str:
        """A stable, kebab-case name. Rollouts, reports and metrics identify the rule by it."""

    @property
    def phase(self) -> Phase: ...

    def handles(self, gvk: GVK, operation: Operation, /) -> bool:
        """Whether the rule applies to this kind and operation. A pipeline asks once for each pair."""

    def admit(self, request: Request[Any], /) -> Resource | None:
        """Return the object to pass to the next rule, or raise an error. A validator's result is ignored."""


class Stage(NamedTuple):
    """A rule as a pipeline runs it."""

    name: str
    phase: Phase
    admission: Admission
    rollout: Rollout
    across_namespaces: bool
    among_secrets: bool = False
    """Whether any kind of the pipeline has secrets, which the text of the rule's errors could quote."""

    @property
    def locks_values(self) -> bool:
        """Whether locks on the values that it claims cover all that it reads across namespaces."""
        return self.across_namespaces and self.phase is Phase.VALIDATING and hasattr(self.admission, "claims")


class Matching(ABC):
    name: str
    phase: Phase
    kinds: Collection[type[Resource]] = (Resource,)
    """The kinds that the rule applies to. `Resource` stands for every kind."""
    operations: Collection[Operation] = (Operation.CREATE, Operation.UPDATE)
    across_namespaces: bool = False
    """Whether the rule may read every namespace. If so, the writes that it applies to block all other writes."""

    def handles(self, gvk: GVK, operation: Operation) -> bool:
        return operation in self.operations and any(kind is Resource or kind.gvk == gvk for kind in self.kinds)

    @abstractmethod
    def admit(self, request: Request[Any]) -> Resource | None: ...


class Gate(Matching):
    """A rule that decides who may write. Set `name`, `kinds` and optionally `operations`, and implement `check`.

    Gates run before all other rules, and read the store as it was before the batch. If one refuses the write, no other
    rule runs.
    """

    phase = Phase.GATE
    operations: Collection[Operation] = tuple(Operation)

    @abstractmethod
    def check(self, request: Request[Any]) -> Iterable[Fault] | None:
        """Yield an error, usually `Forbidden`, if the caller may not make this write."""

    def admit(self, request: Request[Any]) -> Resource | None:
        return _refuse_any(self.name, self.check, request)


class Mutating(Matching):
    """A rule that changes the object. Set `name`, `kinds` and optionally `operations`, and implement `mutate`."""

    phase = Phase.MUTATING

    @abstractmethod
    def mutate(self, request: Request[Any]) -> Resource:
        """Return `request.object` or a patched copy of it. Running this again on the result should change nothing."""

    def admit(self, request: Request[Any]) -> Resource | None:
        return self.mutate(request)


class Validating(Matching):
    """A rule that checks the object. Set `name`, `kinds` and optionally `operations`, and implement `validate`."""

    phase = Phase.VALIDATING
    remote: bool = False
    """Whether the rule calls another service. If so, it runs last, with no lock and no store, and may be async."""

    @abstractmethod
    def validate(self, request: Request[Any]) -> Verdict:
        """Yield an error for each thing that is wrong."""

    def admit(self, request: Request[Any]) -> Resource | None:
        return _refuse_any(self.name, self.validate, request)


def _refuse_any(name: str, check: Callable[[Request[Any]], Any], request: Request[Any]) -> Resource | None:
    faults: list[Fault] = []
    try:
        found = check(request)
        if (is_awaitable(found) or inspect.isasyncgen(found)) and _is_remote(request):
            collecting: Any = _collect(found, faults)
            request.wait(collecting)
        elif isinstance(found, (Fault, bool)):
            faults.append(_misuse(name, f"returned a value of type {type(found).__name__}"))
        elif found is not None:
            for each in found:
                if not isinstance(each, Fault):
                    faults.append(_misuse(name, f"gave a value of type {type(each).__name__}"))
                    break
                faults.append(each)
                if len(faults) > MOST_FAULTS:
                    break
    except Fault as fault:
        faults.append(fault)
    except Exception as error:
        if not faults:
            raise
        faults.insert(0, crash(name, error))  # what it denied before must stand, even if it fails open
    if faults:
        raise Fault.combine(capped(faults))
    obj: Resource | None = request.object
    return obj


def _misuse(name: str, what: str) -> Fault:
    message = f'{name} {what}; a rule must yield its errors, as in yield Forbidden("why")'
    fault = Internal(message, code="admission-crashed", admission=name)
    fault.__cause__ = TypeError(what)
    return fault


def _is_remote(request: Request[Any]) -> bool:
    return isinstance(view := request.store, Call) and view.is_remote


async def _collect(found: Any, faults: list[Fault]) -> None:
    if is_awaitable(found):
        faults.extend(await found or ())
    else:
        async for fault in found:
            faults.append(fault)


def crash(name: str, error: BaseException) -> Fault:
    # The error's text stays out of the message: it may hold any value of the object.
    fault = Internal(f"{name} crashed, so the write could not be checked", code="admission-crashed", admission=name)
    fault.__cause__ = error
    return fault


def is_failure(fault: Fault) -> bool:
    """Whether it means "could not check", and so is no verdict."""
    return fault.status >= Internal.status
