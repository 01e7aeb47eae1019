"""cel-expr-python: its checker, its evaluator, and its errors in the words that Kubernetes uses."""

import functools
import json
import re
from typing import Any

from cel_expr_python import cel

from admission._cel._code import Code, program
from admission._cel._errors import CannotEvaluate, CompileError, EvaluationError
from admission._cel._library import Overload, dispatch
from admission._cel._meter import may_go_on, meter, start
from admission._cel._standard import REDECLARED, declarations
from admission._cel._tree import Node, read_tree
from fault._wording import printable

_TOO_DEEP = "the expression is nested more deeply than is supported; split it up"
_PROBLEM = re.compile(r"(?m)^(?:[A-Z_]+: )?ERROR: <input>:(\S+): (.*?)(?: \(in container.*| \[[A-Z_]+\])?$")
_WORDING = {
    r'(?s)NOT_FOUND: Key not found in map : "?(.*?)"?': r"no such key: \1",
    r"(?s)INVALID_ARGUMENT: Non-CEL value type .*<<([^<]*)>>': Failure\.": r"\1",
    r".*Non-CEL value type for '(\w+)': Failure.": r"\1 is not available without a cluster",
    r".*Applying SELECT to non-message type": "no such key: a field is read from null, or from a value that is no map",
    r".*No matching overloads found.*": "no such overload",
    r".*Index error: index=(\S+) .*": r"index out of bounds: \1",
    r".*divide by zero": "division by zero",
    r"(?s)[A-Z_]+: (.*)": r"\1",
}


def _config(**settings: Any) -> Any:
    extensions = [{"name": "optional"}, {"name": "two-var-comprehensions"}]
    return cel.NewEnvConfigFromYaml(json.dumps({"extensions": extensions, **settings}))


def _in_config(overload: Overload) -> dict[str, str]:
    name, parameters = overload.name.replace(".", r"\."), overload.parameters
    target = f"{parameters[0]}." if overload.is_method else ""
    return {"signature": f"{target}{name}({','.join(parameters[overload.is_method :])})", "return": overload.result}


def _in_python(label: str, overload: Overload) -> Any:
    types = (cel.Type.AbstractType(each) if each[0].isupper() else cel.Type(each) for each in overload.types)
    *parameters, result = types
    return cel.Overload(label, result, parameters, overload.is_method)


@functools.cache
def _declared() -> dict[str, Any]:
    """Only a config can spell a generic or optional type, but it is too slow to read for all the functions."""
    generic, plain = [], []
    for name, overloads in declarations().items():
        if any("~" in each or "optional" in each for overload in overloads for each in overload.types):
            generic.append({"name": name, "overloads": [*map(_in_config, overloads)]})
        else:
            plain.append(cel.FunctionDecl(name, [_in_python(f"{name}/{n}", each) for n, each in enumerate(overloads)]))
    excluded = [{"name": name} for name in REDECLARED]
    return {"config": _config(stdlib={"exclude_functions": excluded}, functions=generic), "functions": plain}


@functools.lru_cache(maxsize=32)
def _checker(variables: frozenset[str]) -> Any:
    options = cel.Options(enable_pratt_parser=True)
    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN), options=options, **_declared())


@functools.cache
def _evaluator() -> Any:
    functions = [
        cel.FunctionDecl("@python", [cel.Overload("python", cel.Type.DYN, [cel.Type.LIST], impl=dispatch)]),
        cel.FunctionDecl("@mayGoOn", [cel.Overload("may_go_on", cel.Type.BOOL, [], impl=may_go_on)]),
    ]
    return cel.NewEnv(config=_config(), functions=functions)


def check(hinted: str, written: str, variables: frozenset[str]) -> Node:
    """A mistake has a line and a column if it shows in the text as it was `written`, without our hints."""
    try:
        return read_tree(_checker(variables).compile(hinted).serialize())
    except RuntimeError as error:
        problems, places = _problems(error), dict[str, str]()
    try:
        _checker(variables).compile(written)
    except RuntimeError as error:
        places = _problems(error)
    message = "; ".join([problem + places.get(problem, "") for problem in problems][:3])
    raise CompileError(_TOO_DEEP if re.search("recursion (limit|depth)", message) else printable(message))


def _problems(error: RuntimeError) -> dict[str, str]:
    """Each with its first place."""
    found = {problem: f" (at {place})" for place, problem in reversed(_PROBLEM.findall(str(error)))}
    return dict(reversed(found.items())) or {str(error).partition("\n")[0]: ""}


def load(code: Code) -> Any:
    try:
        return _evaluator().deserialize(program(code))
    except RuntimeError:
        raise CompileError(_TOO_DEEP) from None


def run(loaded: Any, data: dict[str, Any]) -> Any:
    start()
    try:
        result = loaded.eval(data=data)
        value = result.plain_value()
    except RuntimeError as error:
        is_long = "Iteration budget" in str(error)
        raise meter.stopped or CannotEvaluate("it takes 10,000 iterations or more" if is_long else str(error)) from None
    if meter.stopped:
        raise meter.stopped
    if not isinstance(value, str) or result.type() != cel.Type.ERROR:
        return value
    if value.startswith("ABORTED"):  # the engine's word for a KeyboardInterrupt
        raise KeyboardInterrupt
    if value.startswith("INTERNAL"):
        raise CannotEvaluate("it puts an optional inside a list or a map in a way that is not supported")
    found = (match.expand(words) for pattern, words in _WORDING.items() if (match := re.fullmatch(pattern, value)))
    raise EvaluationError(next(found, value))
