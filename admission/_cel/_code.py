"""Writing what the engine runs. Each function gives one encoded `cel.expr.Expr`."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

from admission._cel._wire import field, packed

Code: TypeAlias = bytes


def constant(encoded: bytes) -> Code:
    return field(3, encoded)


def literal(value: bool | int | str | None) -> Code:
    return constant(field(1, 0) if value is None else field({bool: 2, int: 3, str: 6}[type(value)], value))


def name(identifier: str) -> Code:
    return field(4, field(1, identifier))


def select(operand: Code, key: str, is_test: bool = False) -> Code:
    return field(5, field(1, operand) + field(2, key) + field(3, is_test))


def call(function: str, *arguments: Code) -> Code:
    return field(6, field(2, function) + _repeated(3, arguments))


def method(function: str, target: Code, *arguments: Code) -> Code:
    return field(6, field(1, target) + field(2, function) + _repeated(3, arguments))


def list_of(*items: Code, optional: Iterable[int] = ()) -> Code:
    return field(7, _repeated(1, items) + _repeated(2, optional))


def map_of(entries: Iterable[tuple[Code, Code]] = (), optional: Collection[int] = ()) -> Code:
    encoded = (field(3, key) + field(4, value) + field(5, at in optional) for at, (key, value) in enumerate(entries))
    return field(8, _repeated(2, encoded))


def loop(
    variables: Sequence[str], accumulator: str, over: Code, start: Code, condition: Code, step: Code, result: Code
) -> Code:
    parts: tuple[str | Code, ...] = (variables[0], over, accumulator, start, condition, step, result, *variables[1:])
    return field(9, b"".join(field(number, part) for number, part in enumerate(parts, 1)))


def choice(condition: Code, if_true: Code, if_false: Code) -> Code:
    return call("_?_:_", condition, if_true, if_false)


def has_type(value: Code, type_name: str) -> Code:
    return call("_==_", call("type", value), name(type_name))


IT = name("@it")


def with_it(value: Code, result: Code) -> Code:
    """`result`, in which `IT` stands for `value`. The engine knows this loop as `cel.bind`, and counts no iteration."""
    return loop(["#unused"], "@it", list_of(), value, literal(False), IT, result)


def program(code: Code) -> bytes:
    return packed("cel.expr.ParsedExpr", field(2, code))


def _repeated(number: int, values: Iterable[bytes | int]) -> bytes:
    return b"".join([field(number, value) for value in values])
