"""Rules that are just a function."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from admission._core import Gate, Mutating, Operation, Request, Validating, Verdict
from admission.rules._options import WRITES, kebab
from api_types import Resource
from fault import Fault

A = TypeVar("A", bound=Resource)
B = TypeVar("B", bound=Resource)


class _Function:
    def __init__(
        self,
        function: Callable[[Request[Any]], Any],
        name: str | None,
        kinds: Collection[type[Resource]],
        operations: Collection[Operation],
        across_namespaces: bool,
        remote: bool = False,
    ) -> None:
        self._function, self.name = function, name or kebab(function.__name__)
        self.kinds, self.operations = kinds, operations
        self.across_namespaces, self.remote = bool(across_namespaces), bool(remote)
        if not remote and (inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)):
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
    kind: type[A],
    second: type[B] | None = None,
    /,
    *others: type[Resource],
    operations: Collection[Operation] = Gate.operations,
    name: str | None = None,
    across_namespaces: bool = False,
) -> Callable[[Callable[[Request[A | B]], Iterable[Fault] | None]], Gate]:
    """Make a gate from a function that yields an error if the caller may not make the write. See `Gate`."""
    kinds = _kinds("gate", kind, second, *others)
    return functools.partial(_Gate, name=name, kinds=kinds, operations=operations, across_namespaces=across_namespaces)


def validator(
    kind: type[A],
    second: type[B] | None = None,
    /,
    *others: type[Resource],
    operations: Collection[Operation] = WRITES,
    name: str | None = None,
    across_namespaces: bool = False,
    remote: bool = False,
) -> Callable[[Callable[[Request[A | B]], Verdict]], Validating]:
    """Make a validator from a function that yields errors. A function `public_ttl` gets the name `public-ttl`."""
    kinds = _kinds("validator", kind, second, *others)
    return functools.partial(
        _Validator, name=name, kinds=kinds, operations=operations, across_namespaces=across_namespaces, remote=remote
    )


def mutator(
    kind: type[A],
    second: type[B] | None = None,
    /,
    *others: type[Resource],
    operations: Collection[Operation] = WRITES,
    name: str | None = None,
    across_namespaces: bool = False,
) -> Callable[[Callable[[Request[A | B]], Resource]], Mutating]:
    """Make a mutator from a function that returns the object, or a patched copy of it."""
    kinds = _kinds("mutator", kind, second, *others)
    return functools.partial(
        _Mutator, name=name, kinds=kinds, operations=operations, across_namespaces=across_namespaces
    )


def _kinds(decorator: str, *kinds: type[Resource] | None) -> tuple[type[Resource], ...]:
    """The first two are parameters of their own, so that a type checker compares them with the rule's annotation."""
    if inspect.isfunction(kinds[0]):
        raise TypeError(f"say which kinds the rule is for, as in @{decorator}(Queue); Resource stands for all")
    return tuple(each for each in kinds if each is not None)
