"""Rules that are just a function."""

import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any

from admission._core import Mutating, Operation, Request, Validating
from admission.rules._naming import kebab
from api_types import Resource
from fault import Fault

_WRITES = (Operation.CREATE, Operation.UPDATE)


class _Function:
    def __init__(
        self,
        function: Callable[[Request[Any]], Any],
        kinds: Collection[type[Resource]],
        operations: Collection[Operation],
        name: str | None,
    ) -> None:
        self._function, self.kinds, self.operations = function, kinds, operations
        self.name = name or kebab(function.__name__)
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{self.name} must be a plain function; inside it, wait with request.wait(awaitable)")


class _Validator(_Function, Validating):
    def validate(self, request: Request[Any]) -> Any:
        return self._function(request)


class _Mutator(_Function, Mutating):
    def mutate(self, request: Request[Any]) -> Any:
        return self._function(request)


def validator(
    *kinds: type[Resource], operations: Collection[Operation] = _WRITES, name: str | None = None
) -> Callable[[Callable[[Request[Any]], Iterable[Fault] | None]], Validating]:
    """Decorates a function that yields faults. `short_queues` becomes the admission `short-queues`."""
    _require_kinds("validator", kinds)
    return lambda function: _Validator(function, kinds, operations, name)


def mutator(
    *kinds: type[Resource], operations: Collection[Operation] = _WRITES, name: str | None = None
) -> Callable[[Callable[[Request[Any]], Resource]], Mutating]:
    """Decorates a function that returns the object to carry forward."""
    _require_kinds("mutator", kinds)
    return lambda function: _Mutator(function, kinds, operations, name)


def _require_kinds(decorator: str, kinds: tuple[object, ...]) -> None:
    if not kinds or inspect.isfunction(kinds[0]):
        raise TypeError(f"say which kinds the rule is for, as in @{decorator}(Queue); Resource stands for all")
