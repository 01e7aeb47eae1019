"""Rules that are just a function."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any

from admission._core import Gate, Mutating, Operation, Request, Validating, Verdict
from admission.rules._naming import kebab
from api_types import Resource
from fault import Fault

_WRITES = (Operation.CREATE, Operation.UPDATE)


class _Function:
    def __init__(self, function: Callable[[Request[Any]], Any], name: str | None, **declared: Any) -> None:
        self._function, self.name = function, name or kebab(function.__name__)
        vars(self).update(declared)
        if not declared.get("remote") and (
            inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        ):
            raise TypeError(f"{self.name} must be a plain function; inside it, wait with request.wait(awaitable)")

    def _call(self, request: Request[Any]) -> Any:
        return self._function(request)

    check = mutate = validate = _call


class _Gate(_Function, Gate):
    pass


class _Mutator(_Function, Mutating):
    pass


class _Validator(_Function, Validating):
    pass


def gate(
    *kinds: type[Resource],
    operations: Collection[Operation] = Gate.operations,
    name: str | None = None,
    across_namespaces: bool = False,
) -> Callable[[Callable[[Request[Any]], Iterable[Fault] | None]], Gate]:
    """Make a gate from a function that yields a fault if the caller may not make the write. See `Gate`."""
    _require_kinds("gate", kinds)
    return functools.partial(
        _Gate, name=name, kinds=kinds, operations=operations, across_namespaces=bool(across_namespaces)
    )


def validator(
    *kinds: type[Resource],
    operations: Collection[Operation] = _WRITES,
    name: str | None = None,
    across_namespaces: bool = False,
    remote: bool = False,
) -> Callable[[Callable[[Request[Any]], Verdict]], Validating]:
    """Make a validator from a function that yields faults. A function `short_queues` gets the name `short-queues`."""
    _require_kinds("validator", kinds)
    options: dict[str, Any] = {"across_namespaces": bool(across_namespaces), "remote": bool(remote)}
    return functools.partial(_Validator, name=name, kinds=kinds, operations=operations, **options)


def mutator(
    *kinds: type[Resource],
    operations: Collection[Operation] = _WRITES,
    name: str | None = None,
    across_namespaces: bool = False,
) -> Callable[[Callable[[Request[Any]], Resource]], Mutating]:
    """Make a mutator from a function that returns the object, or a patched copy of it."""
    _require_kinds("mutator", kinds)
    return functools.partial(
        _Mutator, name=name, kinds=kinds, operations=operations, across_namespaces=bool(across_namespaces)
    )


def _require_kinds(decorator: str, kinds: tuple[object, ...]) -> None:
    if not kinds or inspect.isfunction(kinds[0]):
        raise TypeError(f"say which kinds the rule is for, as in @{decorator}(Queue); Resource stands for all")
