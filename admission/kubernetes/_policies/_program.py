"""A policy's expressions, and what they find in one write with one param."""

import contextlib
from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any, NamedTuple

from admission._cel import CannotEvaluate, CompileError, EvaluationError, Expression, Scope
from admission.kubernetes._policies._context import SCHEMAS, Values, Write
from admission.kubernetes._policies._definitions import PolicySpec, Validation
from admission.kubernetes._policies._resources import ApiResource
from fault import Fault, Forbidden, Internal, Invalid, PayloadTooLarge

_REASONS = {"Invalid": Invalid, "Forbidden": Forbidden, "RequestEntityTooLarge": PayloadTooLarge}
_NO_DEFAULTS = "; a cluster may fill in a default here, so set the field in the manifest or test for it with has()"


class _Compiled(NamedTuple):
    text: str
    expression: Expression


class Finding(NamedTuple):
    fault: Fault
    always_refuses: bool = False
    """Whatever the binding's actions are."""


class Program:
    """Raises Invalid, with the field of each expression that does not compile."""

    def __init__(self, spec: PolicySpec) -> None:
        self._ignores_errors, self._faults = spec.failure_policy == "Ignore", list[Fault]()
        scope = Scope(SCHEMAS | ({"params": None} if spec.param_kind else {}), strict=True)
        self._conditions = [
            self._compile(scope, f"matchConditions[{index}].expression", each.expression)
            for index, each in enumerate(spec.match_conditions)
        ]
        for index, variable in enumerate(spec.variables):
            with self._compiling(f"variables[{index}].expression"):
                scope.define(variable.name, variable.expression)
        self._validations = [
            (
                each,
                self._compile(scope, f"validations[{index}].expression", each.expression),
                self._compile_message(scope, f"validations[{index}].messageExpression", each.message_expression),
            )
            for index, each in enumerate(spec.validations)
        ]
        self._annotations = [
            self._compile(scope, f"auditAnnotations[{index}].valueExpression", each.value_expression, (str, NoneType))
            for index, each in enumerate(spec.audit_annotations)
        ]
        if self._faults:
            raise Fault.combine(self._faults)
        self._all_valid: Expression | None = None
        if len(self._validations) > 1:
            with contextlib.suppress(CompileError):  # as it is a little more deeply nested
                self._all_valid = scope.all_of([compiled.expression for _, compiled, _ in self._validations])

    @contextlib.contextmanager
    def _compiling(self, field: str) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            self._faults.append(Invalid(f"does not compile: {error}", code="invalid-policy", field=f"spec.{field}"))

    def _compile(self, scope: Scope, field: str, text: str, returns: type | tuple[type, ...] = bool) -> Any:
        with self._compiling(field):
            return _Compiled(text, scope.compile(text, returns))

    def _compile_message(self, scope: Scope, field: str, text: str) -> Expression | None:
        with self._compiling(field):
            expression = scope.compile(text, str) if text else None
            if expression and "authorizer" in expression.reads and "authorizer" in text:
                raise CompileError("undeclared reference to 'authorizer'")
            return expression
        return None

    def findings(self, write: Write, version: ApiResource, params: Mapping[str, Any] | None) -> Iterator[Finding]:
        values = Values(write, version, params=params)
        in_conditions = Values(write, version, params=params, namespaceObject=None) if self._conditions else values
        results = []
        for condition in self._conditions:
            if (result := self._evaluate(condition, in_conditions, write)) is False:
                return
            results.append(result)
        if errors := [each for each in results if each is not True]:
            yield from map(Finding, filter(None, errors))
            return
        for validation, compiled, message in () if self._is_valid(values) else self._validations:
            if (result := self._evaluate(compiled, values, write)) is False:
                shown = Values(write, version, secrets=False, params=params) if write.is_discreet else values
                text = _message(validation, message, shown)
                yield Finding(_REASONS[validation.reason](text, code="policy-denied"))
            elif isinstance(result, Fault):
                yield Finding(result)
        for annotation in () if self._ignores_errors else self._annotations:
            if isinstance(result := self._evaluate(annotation, values, write), Fault):
                yield Finding(result, always_refuses=True)

    def _is_valid(self, values: Values) -> bool:
        """A quick answer for most writes. False only means that each validation has to be asked."""
        try:
            return self._all_valid is not None and self._all_valid.evaluate(values)
        except (EvaluationError, CannotEvaluate):
            return False

    def _evaluate(self, compiled: _Compiled, values: Mapping[str, Any], write: Write) -> Any:
        """Its value, or a fault, or None for an error that the failure policy ignores."""
        try:
            return compiled.expression.evaluate(values)
        except CannotEvaluate as error:  # a cluster might refuse the write, even if it ignores errors
            return Internal(f"could not check expression '{compiled.text}': {error}", code="rule-too-costly")
        except EvaluationError as error:
            problem = str(error)
        if problem.startswith("no such key") and write.is_discreet and problem.partition(": ")[2] not in compiled.text:
            problem = "no such key"  # it may be a secret value
        if problem.startswith("no such key") and write.target.resource.is_builtin:
            problem += _NO_DEFAULTS
        message = f"expression '{compiled.text}' resulted in error: {problem}"
        return None if self._ignores_errors else Invalid(message, code="rule-error")


def _message(validation: Validation, expression: Expression | None, values: Mapping[str, Any]) -> str:
    if expression and (text := expression.message(values)):
        return text
    return validation.message.strip() or f"failed expression: {validation.expression.strip()}"
