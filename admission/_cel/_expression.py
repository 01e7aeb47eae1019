"""Compiling an expression, and evaluating it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from cel_expr_python import cel

from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError

Schema = Mapping[str, Any]
_CONFIG = "extensions: [{name: strings}, {name: optional}, {name: sets}, {name: two-var-comprehensions}]"


class Scope:
    """The variables that expressions may read.

    Each has the OpenAPI schema that types its value, as in a CRD, or None to read plain JSON as it is. A variable in
    `optional` is a CEL optional, which is empty when its value is None.
    """

    def __init__(self, variables: Mapping[str, Schema | None], *, optional: Collection[str] = ()) -> None:
        self._variables, self._optional = variables, optional
        self._env = cel.NewEnv(
            config=cel.NewEnvConfigFromYaml(_CONFIG), variables=dict.fromkeys(variables, cel.Type.DYN)
        )

    def compile(self, text: str, returns: type[bool] | type[str] = bool) -> "Expression":
        """Raises CompileError, also if the result cannot be of the type `returns`."""
        reads = frozenset(name for name in self._variables if re.search(rf"\b{name}\b", text))
        for name in self._optional:
            text = f"[{name} == null ? optional.none() : optional.of({name})].map({name}, {text}\n)[0]"
        try:
            return Expression(self._env.compile(text), reads)
        except RuntimeError as error:
            raise CompileError(str(error).splitlines()[0]) from None


class Expression:
    """A compiled expression, which threads may share. `reads` has the names of the variables that it mentions."""

    def __init__(self, program: cel.Expression, reads: frozenset[str]) -> None:
        self._program, self.reads = program, reads

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The result for these values of the variables, which are plain or frozen JSON.

        Raises EvaluationError if the result is an error or of the wrong type, and CannotEvaluate at a limit.
        """
        try:
            result = self._program.eval(data={name: _plain(values.get(name)) for name in self.reads})
        except RuntimeError as error:
            raise CannotEvaluate(str(error)) from None
        if result.type() == cel.Type.ERROR:
            raise EvaluationError(result.value())
        return result.plain_value()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
