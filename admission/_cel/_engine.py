"""cel-expr-python: its checker, its evaluator, and its errors in the words that Kubernetes uses."""

import functools
import json
import re
from typing import Any

from cel_expr_python import cel

from admission._cel._code import Code, program
from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError
from admission._cel._library import dispatch
from admission._cel._meter import may_go_on, meter, start
from admission._cel._standard import EXTENSIONS, checker_config
from admission._cel._tree import Node, read_tree

_TOO_DEEP = "the expression is nested more deeply than is supported; split it up"
_WORDING = {
    r"(?s).*?<<(.*)>>.*": r"\1",
    r'(?s)NOT_FOUND: Key not found in map : "?(.*?)"?': r"no such key: \1",
    r".*Applying SELECT to non-message type": "no such key: a field is read from null, or from a value that is no map",
    r".*No matching overloads found.*": "no such overload",
    r".*Index error: index=(\S+) .*": r"index out of bounds: \1",
    r".*divide by zero": "division by zero",
    r"(?s)[A-Z_]+: (.*)": r"\1",
}


@functools.cache
def _checker_config() -> Any:
    return cel.NewEnvConfigFromYaml(json.dumps(checker_config()))


@functools.lru_cache(maxsize=32)
def _checker(variables: frozenset[str]) -> Any:
    declared = dict.fromkeys(variables, cel.Type.DYN)
    return cel.NewEnv(config=_checker_config(), variables=declared, options=cel.Options(enable_pratt_parser=True))


@functools.cache
def _evaluator() -> Any:
    functions = [
        cel.FunctionDecl("@python", [cel.Overload("python", cel.Type.DYN, [cel.Type.LIST], impl=dispatch)]),
        cel.FunctionDecl("@mayGoOn", [cel.Overload("may_go_on", cel.Type.BOOL, [], impl=may_go_on)]),
    ]
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(json.dumps({"extensions": EXTENSIONS})), functions=functions)


def check(text: str, variables: frozenset[str]) -> Node:
    try:
        return read_tree(_checker(variables).compile(text).serialize())
    except RuntimeError as error:
        # Places are left out, as the text that was checked is not quite the user's.
        problems = re.findall(
            r"(?m)^(?:[A-Z_]+: )?ERROR: <input>:\S+ (.*?)(?: \(in container.*| \[[A-Z_]+\])?$", str(error)
        )
        message = "; ".join([*dict.fromkeys(problems)][:3]) or str(error).partition("\n")[0]
        raise CompileError(_TOO_DEEP if "recursion" in message else message) from None


def load(code: Code) -> Any:
    try:
        return _evaluator().deserialize(program(code))
    except RuntimeError:
        raise CompileError(_TOO_DEEP) from None


def run(loaded: Any, data: dict[str, Any]) -> Any:
    start()
    try:
        result = loaded.eval(data=data)
        is_error, value = result.type() == cel.Type.ERROR, result.plain_value()
    except RuntimeError as error:
        is_long = "Iteration budget" in str(error)
        raise meter.stopped or CannotEvaluate("it takes 10,000 iterations or more" if is_long else str(error)) from None
    if meter.stopped:
        raise meter.stopped
    if not is_error:
        return value
    if value.startswith("ABORTED"):  # the engine's word for a KeyboardInterrupt
        raise KeyboardInterrupt
    if value.startswith("INTERNAL"):
        raise CannotEvaluate("it puts an optional inside a list or a map in a way that is not supported")
    found = (match.expand(words) for pattern, words in _WORDING.items() if (match := re.fullmatch(pattern, value)))
    raise EvaluationError(next(found, value))
