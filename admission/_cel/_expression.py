"""Compiling an expression, and evaluating it."""

import contextlib
import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from admission._cel import _code as code, _engine as engine
from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError
from admission._cel._hints import hinted
from admission._cel._lowering import Lowered, Lowering
from admission._cel._schemas import Schema, member, type_of
from admission._cel._tree import DYN, Type
from admission._cel._values import Reader, reach_of, reader

_LONGEST = 100_000
_LONGEST_MESSAGE = 5 << 10
_RESULTS: dict[type, str] = {bool: "bool", str: "string", type(None): "null_type"}


class Scope:
    """The variables that expressions may read.

    Each has the OpenAPI schema that types its value, as in a CRD, or None to read plain JSON as it is. A variable in
    `optional` is a CEL optional, which is empty when its value is None. A `strict` scope refuses an expression whose
    result has no known type, as a policy does.
    """

    def __init__(
        self,
        variables: Mapping[str, Schema | None],
        *,
        optional: Collection[str] = (),
        strict: bool = False,
    ) -> None:
        self._variables, self._optional, self._strict = variables, frozenset(optional), strict
        self._definitions: dict[str, Lowered] | None = None

    def define(self, name: str, text: str) -> None:
        """Let later expressions read `variables.<name>`, which is evaluated only if they do. Raises CompileError."""
        self._definitions = self._definitions or {}
        try:
            self._definitions[name] = self._lower(text)
        except CompileError:
            self._definitions[name] = self._lower("dyn(null)")  # so that one mistake is reported once
            raise

    def compile(self, text: str, returns: type | tuple[type, ...] = bool) -> "Expression":
        """Raises CompileError, also if the result cannot be of the type `returns`: bool, str or NoneType."""
        lowered, classes = self._lower(text), returns if isinstance(returns, tuple) else (returns,)
        allowed = [_RESULTS[each] for each in classes]
        if lowered.type.name not in allowed and (lowered.type != DYN or (self._strict and not lowered.is_vague)):
            raise CompileError(f"must evaluate to {' or '.join(allowed)} but got {lowered.type}")
        return self._load(lowered, classes)

    def all_of(self, expressions: Sequence["Expression"]) -> "Expression":
        """True if all of them are. It shares their work, so it is quicker than asking each. Raises CompileError."""
        parts = [each.lowered for each in expressions]
        results, wanted = [each.code for each in parts], [code.literal(True)] * len(parts)
        whole = parts[0]._replace(
            code=code.call("_==_", code.list_of(*results), code.list_of(*wanted)),
            needs=set().union(*(each.needs for each in parts)),
            slots=functools.reduce(operator.or_, (each.slots for each in parts)),
        )
        return self._load(whole, (bool,))

    def _load(self, lowered: Lowered, returns: tuple[type, ...]) -> "Expression":
        whole = lowered.code
        if lowered.slots and self._definitions:
            slots = enumerate([*self._definitions.values()][: lowered.slots.bit_length()])
            used = (each.code if lowered.slots >> slot & 1 else code.literal(None) for slot, each in slots)
            whole = code.call("cel.@block", code.list_of(*used), whole)
        readers = {
            str(name): reader(self._variables[str(name)], part) for name, part in reach_of(lowered.needs).items()
        }
        return Expression(lowered, engine.load(whole), readers, returns)

    def _lower(self, text: str) -> Lowered:
        if len(text) > _LONGEST:
            raise CompileError(f"an expression may be at most {_LONGEST:,} characters long")
        if any("\ud800" <= char <= "\udfff" for char in text if not text.isascii()):
            raise CompileError("an expression must be valid Unicode")
        with_hints, is_vague = hinted(text, self._type_at)
        names = frozenset((*self._variables, *(() if self._definitions is None else ("variables",))))
        tree = engine.check(with_hints, text, names)
        return Lowering(self._variables, self._optional, self._definitions, is_vague or not self._strict).lower(tree)

    def _type_at(self, variable: str, fields: Sequence[str]) -> Type | None:
        if variable == "variables" and fields and self._definitions and (defined := self._definitions.get(fields[0])):
            return _field_type(_declared(defined.type), len(fields) - 1)
        if variable not in self._variables:
            return None
        schema = self._variables[variable]
        try:
            for field in fields:
                schema = member(schema, field)
        except KeyError:
            return None
        return Type("optional_type", (type_of(schema),)) if variable in self._optional else type_of(schema)


def _declared(its_type: Type) -> Type:
    """A policy's variable that holds an optional, or a value of a custom type, counts as dyn."""
    if its_type.name == "optional_type" or its_type.name[0].isupper():
        return DYN
    return Type(its_type.name, tuple(map(_declared, its_type.parameters)))


def _field_type(its_type: Type, depth: int) -> Type:
    for _ in range(depth):
        its_type = its_type.parameters[1] if its_type.name == "map" else DYN
    return its_type


class Expression:
    """A compiled expression, which threads may share. `reads` has the names of the variables that it mentions."""

    def __init__(self, lowered: Lowered, loaded: Any, readers: Mapping[str, Reader], returns: tuple[type, ...]) -> None:
        self.lowered = lowered
        self._loaded, self._readers, self._returns, self.reads = loaded, readers, returns, frozenset(readers)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """The result for these values of the variables, which are plain or frozen JSON.

        Raises EvaluationError if the result is an error or of the wrong type, and CannotEvaluate at a limit.
        """
        result = engine.run(self._loaded, {name: read(values.get(name)) for name, read in self._readers.items()})
        if not isinstance(result, self._returns):
            raise EvaluationError(f"the result is not a {_RESULTS[self._returns[0]]}")
        return result

    def message(self, values: Mapping[str, Any]) -> str | None:
        """The result of a `messageExpression`, or None where a cluster would fall back on the plain message."""
        with contextlib.suppress(EvaluationError, CannotEvaluate):
            text: str = self.evaluate(values).strip()
            if text and "\n" not in text and len(text.encode()) <= _LONGEST_MESSAGE:
                return text
        return None
