"""Containers that cannot change, and equality in which `true` is not `1`.

They subclass `dict` and `list` because jsonschema silently skips `required` on any other mapping and `maxItems` on
any other sequence.
"""

from typing import Any, NoReturn, TypeVar

V = TypeVar("V")


def same(left: Any, right: Any) -> bool:
    """Whether two decoded values are the same in a document."""
    if left is right:
        return True
    if isinstance(left, (str, int, float)):
        return left == right and isinstance(left, bool) == isinstance(right, bool)
    if isinstance(left, dict):
        return (
            isinstance(right, dict)
            and left.keys() == right.keys()
            and all(same(value, right[key]) for key, value in left.items())
        )
    if isinstance(left, (list, tuple)):
        return isinstance(right, (list, tuple)) and len(left) == len(right) and all(map(same, left, right))
    if not (fields := getattr(left, "__attrs_attrs__", None)):
        return bool(left == right)
    if type(left) is not type(right):
        return False
    for field in fields:
        one, other = getattr(left, field.name), getattr(right, field.name)
        if one is not other and not same(one, other):
            return False
    return True


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("a resource is immutable; make a changed copy with patch()")


class _Frozen:
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return same(self, other)

    def __ne__(self, other: object) -> bool:
        return not same(self, other)


class FrozenDict(_Frozen, dict[str, V]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(_Frozen, list[V]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


EMPTY: FrozenDict[Any] = FrozenDict()
