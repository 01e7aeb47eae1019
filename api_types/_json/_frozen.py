"""Containers that cannot change, and equality in which `true` is not `1`.

They subclass `dict` and `list` because jsonschema silently skips `required` on any other mapping and `maxItems` on
any other sequence.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

V = TypeVar("V")

ATOMS = frozenset((str, int, bool, float, type(None)))
"""The classes of the JSON values that hold no others."""


def same_json(left: Any, right: Any, same_other: Callable[[Any, Any], Any] = operator.eq) -> bool:
    """Whether two values are the same in a document. `same_other` compares those that are not plain JSON."""
    if left is right:
        return True
    if isinstance(left, (str, int, float)):
        return left == right and isinstance(left, bool) == isinstance(right, bool)
    if isinstance(left, dict):
        return (
            isinstance(right, dict)
            and left.keys() == right.keys()
            and all(same_json(value, right[key], same_other) for key, value in left.items())
        )
    if isinstance(left, (list, tuple)):
        fits = isinstance(right, (list, tuple)) and len(left) == len(right)
        return fits and all(map(same_json, left, right, itertools.repeat(same_other)))
    return bool(same_other(left, right))


def refuse_change(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("a resource is immutable; make a changed copy with patch()")


class _Frozen:
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return same_json(self, other)

    def __ne__(self, other: object) -> bool:
        return not same_json(self, other)


class FrozenDict(_Frozen, dict[str, V]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse_change

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(_Frozen, list[V]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = refuse_change

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


EMPTY: FrozenDict[Any] = FrozenDict()
