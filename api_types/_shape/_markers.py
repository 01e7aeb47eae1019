"""The constraints of `annotated_types` and Pydantic, on a field of an attrs class or a dataclass."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Any

from api_types._shape._constraints import Constraint, Length
from api_types._shape._quantity import Quantity, amount_of
from fault import Fault, Invalid

_BOUNDS: dict[str, tuple[Callable[[Any, Any], Any], str, str]] = {
    "gt": (operator.gt, "more than", "exclusiveMinimum"),
    "ge": (operator.ge, "at least", "minimum"),
    "lt": (operator.lt, "less than", "exclusiveMaximum"),
    "le": (operator.le, "at most", "maximum"),
    "multiple_of": (lambda value, step: _exact(value) % _exact(step) == 0, "a multiple of", "multipleOf"),
}
_LEFT_TO_PYDANTIC = ("pattern", "max_digits", "decimal_places", "allow_inf_nan", "uuid_version")
_FIELD_OPTIONS = ("alias", "validation_alias", "serialization_alias", "default_factory", "exclude")


class _Marker(Constraint):
    def __init__(self, holds: Callable[[Any], Any], message: str, code: str, **keywords: Any) -> None:
        self._holds, self._message, self._code, self._keywords = holds, message, code, keywords

    def check(self, value: Any) -> Sequence[Fault]:
        return () if self._holds(value) else [Invalid(self._message, code=self._code)]

    def schema(self, json_type: str) -> dict[str, Any]:
        return {keyword: value for keyword, value in self._keywords.items() if type(value) in (int, float, str)}


def flatten_markers(markers: Iterable[Any]) -> Iterator[Any]:
    """The markers of an `Annotated`, with those that only hold others, such as `Field` and `Interval`, opened up."""
    for marker in markers:
        if type(marker).__name__ == "FieldInfo" and type(marker).__module__.startswith("pydantic."):
            yield from flatten_markers(marker.metadata)
            if not marker.is_required() or any(getattr(marker, option) for option in _FIELD_OPTIONS):
                yield marker
        elif getattr(marker, "__is_annotated_types_grouped_metadata__", False):
            yield from flatten_markers(marker)
        else:
            yield marker


def constraints_of(marker: Any, annotation: Any) -> list[Constraint] | None:
    """What enforces `marker` on a value of that type, or None if nothing can."""
    if isinstance(marker, Constraint):
        return [marker]
    if type(marker).__module__.partition(".")[0] not in ("annotated_types", "pydantic"):
        return None
    names = [*getattr(marker, "__dataclass_fields__", getattr(marker, "__dict__", ()))]
    options = {name: getattr(marker, name) for name in names if getattr(marker, name) is not None}
    if type(marker).__name__ in ("Predicate", "Not"):
        holds = marker if callable(marker) else marker.func
        return [_Marker(holds, f"must satisfy {getattr(holds, '__name__', 'its predicate')}", "invalid")]
    if type(marker).__name__ == "Strict":
        return []  # decoding converts nothing anyway
    found = [_constraint(name, limit, marker, annotation) for name, limit in options.items()]
    return [each for each in found if each] if found and all(found) else None


def _constraint(name: str, limit: Any, marker: Any, annotation: Any) -> Constraint | None:
    if name in _BOUNDS:
        holds, words, keyword = _BOUNDS[name]
        return _Marker(
            lambda value: holds(value, limit), f"must be {words} {limit}", "out-of-range", **{keyword: limit}
        )
    if name in ("min_length", "max_length"):
        return _Length(**{name[:3]: limit})
    if name not in _LEFT_TO_PYDANTIC:
        return None
    text = getattr(limit, "pattern", limit)
    message = f"must match {text}" if name == "pattern" else f"must keep to {name}={text}"
    holds = functools.partial(_pydantic_accepts, functools.cache(lambda: _adapter(annotation, name, limit, marker)))
    is_text = name == "pattern" and text is limit  # a compiled pattern has flags, which a schema cannot hold
    return _Marker(holds, message, "wrong-format", **({"pattern": text} if is_text else {}))


class _Length(Constraint):
    """Unlike `Length`, it may also stand on a union or on free JSON, as Pydantic allows."""

    applies_to = (*Length.applies_to, "any")

    def __init__(self, **bounds: int) -> None:
        self._length = Length(**bounds)

    def check(self, value: Any) -> Sequence[Fault]:
        return self._length.check(value)

    def schema(self, json_type: str) -> dict[str, Any]:
        return self._length.schema(json_type) if json_type in Length.applies_to else {}


def _adapter(annotation: Any, name: str, limit: Any, marker: Any) -> Any:
    import pydantic

    alone = marker if name == "uuid_version" else pydantic.Field(**{name: limit})
    return pydantic.TypeAdapter(Annotated[annotation, alone])


def _pydantic_accepts(adapter: Callable[[], Any], value: Any) -> bool:
    try:
        adapter().validate_python(value)
    except ValueError:
        return False
    return True


def _exact(number: Any) -> Any:
    return amount_of(number) if isinstance(number, int | float | Decimal | Quantity) else number
