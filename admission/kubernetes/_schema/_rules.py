"""One entry of `x-kubernetes-validations`."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from admission._cel import CompileError, EvaluationError, Expression, Scope
from api_types._internal import FrozenDict, Path, Problem

_CODES = {"FieldValueForbidden": "forbidden", "FieldValueRequired": "required", "FieldValueDuplicate": "duplicate"}
_STEP = re.compile(r"\.(?P<name>[^.\[\]]+)|\['(?P<quoted>(?>(?:[^'\\]|\\[abfnrtv'\\])*))'\]")
_ESCAPES = dict(zip("abfnrtv'\\", "\a\b\f\n\r\t\v'\\", strict=True))


class BadRule(ValueError):
    """What is wrong with the entry's `key`."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Rule:
    """Raises BadRule. `schema` is that of the node which declares it."""

    def __init__(self, entry: Mapping[str, Any], schema: Mapping[str, Any]) -> None:
        self._entry, self.takes_no_old = entry, entry.get("optionalOldSelf", False)
        scope = Scope({"self": schema, "oldSelf": schema}, optional=["oldSelf"] * self.takes_no_old)
        self._test = self._compile(scope, "rule", bool)
        self._wording = self._compile(scope, "messageExpression", str) if entry.get("messageExpression") else None
        self.is_transition = "oldSelf" in self._test.reads
        self._below = _field_path(entry.get("fieldPath", ""), schema)

    def _compile(self, scope: Scope, key: str, returns: type) -> Expression:
        try:
            return scope.compile(self._entry[key], returns)
        except CompileError as error:
            raise BadRule(key, f"does not compile: {error}") from None

    def check(self, value: Any, old: Any, path: Path) -> Problem | None:
        """`old` is None if there is no old value. Raises CannotEvaluate."""
        if self.is_transition and old is None and not self.takes_no_old:
            return None
        values = {"self": value, "oldSelf": old}
        try:
            if self._test.evaluate(values):
                return None
        except EvaluationError as error:
            return Problem(path, "rule-error", f"{error} evaluating rule: {self}")
        return Problem(path + self._below, _CODES.get(self._entry.get("reason", ""), "rule-failed"), self._say(values))

    def _say(self, values: Mapping[str, Any]) -> str:
        if self._wording and (text := self._wording.message(values)):
            return text
        return str(self) if self._entry.get("message") else f"failed rule: {self}"

    def __str__(self) -> str:
        return str(self._entry.get("message") or self._entry["rule"]).strip()


@functools.lru_cache(1024)
def compiled(entry: FrozenDict[Any], schema: FrozenDict[Any]) -> Rule:
    """A generated CRD repeats its types, and each rule is met once in the definition and again in an object."""
    return Rule(entry, schema)


def _field_path(text: str, schema: Any) -> Path:
    path: list[str] = []
    position = 0
    while position < len(text):
        if not (step := _STEP.match(text, position)):
            raise BadRule("fieldPath", "must be a path such as .limits.cpu or .labels['a.b'], with no list index")
        path.append(step["name"] or re.sub(r"\\(.)", lambda escape: _ESCAPES[escape[1]], step["quoted"]))
        schema = schema["properties"].get(path[-1]) if schema.get("properties") else schema.get("additionalProperties")
        if not schema:
            raise BadRule("fieldPath", "must lead to a field that the schema has")
        schema, position = schema if isinstance(schema, dict) else {}, step.end()
    return tuple(path)
