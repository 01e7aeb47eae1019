import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def once(function: F) -> F:
    """`functools.cache` for what follows from a declaration. It keeps the signature, which mypy's stub loses."""
    return cast(F, functools.cache(function))
