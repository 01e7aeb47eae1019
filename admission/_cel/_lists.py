"""The functions on lists: Kubernetes' own, the sets extension, and `==` and `+` for lists of type set or map."""

import functools
import itertools
import json
import operator
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from typing import Any

from admission._cel._errors import EvaluationError
from admission._cel._library import function
from admission._cel._schemas import Schema, element, is_unordered, properties, spellings, type_name

_ZEROS = {"int": 0, "uint": 0, "double": 0.0, "duration": timedelta(0)}
_COMPARABLE = (*_ZEROS, "bool", "timestamp", "string", "bytes")
_ORDERS = {
    int: "number",
    float: "number",
    bool: "bool",
    str: "string",
    bytearray: "bytes",
    datetime: "time",
    timedelta: "span",
}


def _for_each(types: tuple[str, ...], signature: str) -> Callable[[Any], Any]:
    return function(*(signature.replace("T", name) for name in types))


def _comparable(items: list[Any]) -> list[Any]:
    orders = {_ORDERS.get(type(item)) for item in items}
    if None in orders or len(orders) > 1:
        raise EvaluationError("no such overload")
    return items


@_for_each(_COMPARABLE, "list<T> isSorted() -> bool")
def _is_sorted(items: list[Any]) -> bool:
    return not any(itertools.starmap(operator.gt, itertools.pairwise(_comparable(items))))


def _extreme(choose: Callable[[list[Any]], Any], items: list[Any]) -> Any:
    if not items:
        raise EvaluationError(f"{choose.__name__} called on empty list")
    return choose(_comparable(items))


_for_each(_COMPARABLE, "list<T> min() -> T")(functools.partial(_extreme, min))
_for_each(_COMPARABLE, "list<T> max() -> T")(functools.partial(_extreme, max))


@_for_each(tuple(_ZEROS), "list<T> sum() -> T")
def _sum(items: list[Any], its_type: str = "int") -> Any:
    if not items:
        return _ZEROS.get(its_type, 0)
    if len({*map(type, items)}) > 1 or type(items[0]) not in (int, float, timedelta):
        raise EvaluationError("no such overload")
    *_, total = totals = [*itertools.accumulate(items)]
    if type(total) is int and not -(1 << 63) <= min(totals) <= max(totals) < 1 << 63:
        raise EvaluationError("integer overflow")
    return total


function("@sum(list, string) -> dyn")(_sum)


def _identity(value: Any, schema: Schema | None = None) -> Hashable:
    """Equal just when CEL says that the values are."""
    if isinstance(value, dict):
        is_object = schema is not None and type_name(schema) == "object"
        known = {key: each for name, each in properties(schema or {}).items() for key in spellings(name)}
        schemas = known.get if is_object else lambda _: element(schema)
        return frozenset((_identity(key), _identity(each, schemas(key))) for key, each in value.items())
    if isinstance(value, list):
        items = tuple(_identity(each, element(schema)) for each in value)
        return (len(items), frozenset(items)) if is_unordered(schema) else ("list", items)
    if isinstance(value, bool | bytearray):
        return str(value), None
    return value if isinstance(value, Hashable) else (repr(value), None)


@function("list<~T> indexOf(~T) -> int")
def _index_of(items: list[Any], item: Any) -> int:
    identities = [*map(_identity, items)]
    return identities.index(wanted) if (wanted := _identity(item)) in identities else -1


@function("list<~T> lastIndexOf(~T) -> int")
def _last_index_of(items: list[Any], item: Any) -> int:
    return len(items) - 1 - index if (index := _index_of(items[::-1], item)) >= 0 else -1


def _as_sets(relation: Callable[[set[Any], set[Any]], Any], left: list[Any], right: list[Any]) -> bool:
    return bool(relation({*map(_identity, left)}, {*map(_identity, right)}))


function("sets.contains(list<~T>, list<~T>) -> bool")(functools.partial(_as_sets, operator.ge))
function("sets.equivalent(list<~T>, list<~T>) -> bool")(functools.partial(_as_sets, operator.eq))
function("sets.intersects(list<~T>, list<~T>) -> bool")(functools.partial(_as_sets, operator.and_))


@function("@union(list) -> map")
def _union(maps: list[Any]) -> dict[Any, Any]:
    if not all(isinstance(each, dict) for each in maps):
        raise EvaluationError("no such overload")
    union = {key: value for each in maps for key, value in each.items()}
    if len(union) < sum(map(len, maps)):
        raise EvaluationError("insert failed: key already exists")
    return union


_schema = functools.lru_cache(maxsize=256)(json.loads)


@function("@equal(dyn, dyn, string) -> bool")
def _equal(left: Any, right: Any, schema: str) -> bool:
    return _identity(left, _schema(schema)) == _identity(right, _schema(schema))


@function("@merge(list, list, string) -> list")
def _merge(left: list[Any], right: list[Any], schema: str) -> list[Any]:
    """An item on the right takes the place of the one with its key."""
    keys = [spellings(name)[0] for name in _schema(schema).get("x-kubernetes-list-map-keys", ())]

    def key_of(item: Any) -> Hashable:
        return _identity([item.get(key) for key in keys] if keys and isinstance(item, dict) else item)

    return [*{key_of(item): item for item in (*left, *right)}.values()]
