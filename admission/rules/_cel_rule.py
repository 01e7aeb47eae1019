"""A rule that is a CEL expression."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import Any

from admission._core import Operation, Request, Validating
from admission.rules._options import WRITES, operations_for, rule_name
from api_types import FieldPath, Resource, json_schema
from api_types._internal import Path, Scalar, SchemaWriter, find, kind_info
from fault import Fault, Internal, Invalid

_TIMEDELTA = SchemaWriter("").write(Scalar(timedelta))


class Cel(Validating):
    """Checks that a CEL `expression` is true, with `self` as each value at `path` or else as the whole object.

    An expression that reads `oldSelf` runs only on an update whose old object has a value at the same path. It raises
    ValueError if the expression does not compile, and ImportError without the `kubernetes` extra.
    """

    def __init__(
        self,
        kind: type[Resource],
        expression: str,
        *,
        message: str = "",
        path: str = "",
        name: str | None = None,
        operations: Collection[Operation] | None = None,
    ) -> None:
        from admission._cel import CompileError, Scope

        info = kind_info(kind)
        self.name, self.kinds, self._path = name or rule_name(kind, "cel", path), (kind,), info.path(path)
        self._field, schema = FieldPath(kind, path).field, _schema_at(kind, self._path)
        try:
            self._expression = Scope({"self": schema, "oldSelf": schema}).compile(expression)
        except CompileError as error:
            raise ValueError(f"the CEL expression of {self.name} does not compile: {error}") from None
        self._text, self._message, self._is_discreet = " ".join(expression.split()), message, info.has_hidden_fields
        self._is_transition = "oldSelf" in self._expression.reads
        usual = [Operation.UPDATE] if self._is_transition else WRITES
        self.operations = operations_for(self.name, operations, usual, [path or "status"])

    def validate(self, request: Request[Resource]) -> Iterator[Fault]:
        from admission._cel import CannotEvaluate, EvaluationError

        old = (
            dict(find(request.old.to_dict(stored=True), self._path))
            if request.old is not None and self._is_transition
            else {}
        )
        for path, value in find(request.object.to_dict(stored=True), self._path):
            if self._is_transition and path not in old:
                continue
            field = self._field(path) or None
            try:
                if not self._expression.evaluate({"self": value, "oldSelf": old.get(path)}):
                    yield Invalid(self._message or f"failed rule: {self._text}", code="rule-failed", field=field)
            except EvaluationError as error:
                problem = "an error" if self._is_discreet else error  # a missing key may be a secret value
                yield Invalid(
                    f"{problem} evaluating rule: {self._message or self._text}", code="rule-error", field=field
                )
            except CannotEvaluate as error:
                raise Internal(f"could not check {self._text}: {error}", code="rule-too-costly", field=field) from None


def _schema_at(kind: type[Resource], path: Path) -> dict[str, Any]:
    schema = _openapi(json_schema(kind), kind_info(kind).follows_kubernetes)
    for step in path:
        schema = schema.get("properties", {}).get(step) or schema.get("items") or schema.get("additionalProperties", {})
    return schema


def _openapi(schema: Any, is_from_crd: bool) -> dict[str, Any]:
    """As much of a JSON Schema as gives a value its CEL type. A union is untyped, and so is a class inside itself."""
    schema = schema if isinstance(schema, dict) else {}
    if "type" not in schema:
        options = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
        return _openapi(options[0], is_from_crd) if len(options) == 1 else {}
    typed = {key: each for key, each in schema.items() if key.startswith("x-kubernetes-list-") or key == "format"}
    typed |= {"type": schema["type"][0] if isinstance(schema["type"], list) else schema["type"], "nullable": True}
    if not is_from_crd and (typed.get("format") == "duration" or schema.get("pattern") == _TIMEDELTA["pattern"]):
        return typed | {"format": "timedelta"}
    if typed["type"] == "array":
        return typed | {"items": _openapi(schema.get("items"), is_from_crd)}
    if typed["type"] != "object":
        return typed
    if (others := schema.get("additionalProperties")) is False:
        return typed | {
            "properties": {key: _openapi(each, is_from_crd) for key, each in schema.get("properties", {}).items()}
        }
    return {} if schema.get("properties") else typed | {"additionalProperties": _openapi(others, is_from_crd)}
