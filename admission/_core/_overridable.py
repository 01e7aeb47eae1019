from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class overridable(Generic[T]):
    """A read-only property that gives way to a subclass which keeps an attribute of its own under the same name."""

    def __init__(self, read: Callable[[Any], T]) -> None:
        self._read, self.__doc__ = read, read.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        return self if instance is None else self._read(instance)  # type: ignore[return-value]
