"""A rule that is a CEL expression."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from admission._core import Operation, Request, Validating
from admission.rules._naming import rule_name
from api_types import Resource
from api_types._internal import Items, Map, Record, Shape, alternatives, find, kind_info, render, shapes_at
from fault import Fault, Internal, Invalid

_FORMATS: dict[Any, str] = {datetime: "date-time", date: "date", timedelta: "timedelta"}


class Cel(Validating):
    """`expression` is true of each value at `path`, or of the whole object, which it reads as `self`.

    One that reads `oldSelf` runs only on an update where the old object has a value at the same path. Raises ValueError
    for an expression that does not compile, and ImportError without the `kubernetes` extra.
    """

    def __init__(
        self, kind: type[Resource], expression: str, *, message: str = "", path: str = "", name: str | None = None
    ) -> None:
        from admission._cel import CompileError, Scope

        info = kind_info(kind)
        self.name, self.kinds, self._path = name or rule_name(kind, "cel", path), (kind,), info.path(path)
        schema = _schema(shapes_at(info.record, self._path, kind.kind), ())
        if not path:
            schema["properties"] |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}
        try:
            self._expression = Scope({"self": schema, "oldSelf": schema}).compile(expression)
        except CompileError as error:
            raise ValueError(f"the CEL expression of {self.name} does not compile: {error}") from None
        self._text, self._message, self._is_discreet = " ".join(expression.split()), message, info.has_hidden_fields
        self._is_transition = "oldSelf" in self._expression.reads
        self.operations = (
            *(() if self._is_transition else (Operation.CREATE,)),
            Operation.UPDATE,
            *((Operation.UPDATE_STATUS,) if self._path[:1] in ((), ("status",)) else ()),
        )

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        from admission._cel import CannotEvaluate, EvaluationError

        old = dict(find(request.old.to_dict(stored=True), self._path)) if request.old and self._is_transition else {}
        for path, value in find(request.object.to_dict(stored=True), self._path):
            if self._is_transition and path not in old:
                continue
            field = render(path) or None
            try:
                if not self._expression.evaluate({"self": value, "oldSelf": old.get(path)}):
                    yield Invalid(self._message or f"failed rule: {self._text}", code="rule-failed", field=field)
            except EvaluationError as error:
                problem = "an error" if self._is_discreet else error  # a missing key may be a secret value
                yield Invalid(
                    f"{problem} evaluating rule: {self._message or self._text}", code="cel-error", field=field
                )
            except CannotEvaluate as error:
                raise Internal(f"could not check {self._text}: {error}", code="cel-limit", field=field) from None


def _schema(shapes: list[Shape], outer: tuple[Shape, ...]) -> dict[str, Any]:
    """As much of an OpenAPI schema as gives a value its CEL type. A union is untyped, as is a class inside itself."""
    if len(shapes) > 1 or (shape := shapes[0]) in outer or getattr(shape, "is_open", False):
        return {}

    def inner(part: Shape) -> dict[str, Any]:
        return _schema(alternatives(part), (*outer, shape))

    match shape:
        case Record():
            return {"type": "object", "properties": {key: inner(field.shape) for key, field in shape.fields.items()}}
        case Items():
            return {"type": "array", "items": inner(shape.item)}
        case Map():
            return {"type": "object", "additionalProperties": inner(shape.value)}
    return (
        {}
        if shape.json_type == "object"
        else {"type": shape.json_type, "format": _FORMATS.get(getattr(shape, "cls", None))}
    )
