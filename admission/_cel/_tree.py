"""A type-checked expression, read from the engine's `cel.expr.CheckedExpr`."""

import functools
from typing import NamedTuple, TypeAlias

from admission._cel._errors import CompileError
from admission._cel._wire import fields

_PRIMITIVES = ("", "bool", "int", "uint", "double", "string", "bytes")
_WELL_KNOWN = ("", "dyn", "timestamp", "duration")


class Type(NamedTuple):
    name: str
    parameters: tuple["Type", ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})" if self.parameters else self.name


DYN = Type("dyn")


class Constant(NamedTuple):
    type: Type
    encoded: bytes
    text: str | None
    """Its value, if it is a string."""


class Name(NamedTuple):
    type: Type
    name: str


class Select(NamedTuple):
    type: Type
    operand: "Node"
    field: str
    is_test: bool
    """Whether it stands in `has()`."""


class Call(NamedTuple):
    type: Type
    function: str
    arguments: list["Node"]
    is_method: bool
    """Whether the first argument stands before the dot."""


class ListLiteral(NamedTuple):
    type: Type
    items: list["Node"]
    optional: list[int]


class MapLiteral(NamedTuple):
    type: Type
    keys: list["Node"]
    values: list["Node"]
    optional: list[int]


class Loop(NamedTuple):
    """What a macro such as `all` expands to."""

    type: Type
    variables: list[str]
    accumulator: str
    range: "Node"
    start: "Node"
    condition: "Node"
    step: "Node"
    result: "Node"


Node: TypeAlias = Constant | Name | Select | Call | ListLiteral | MapLiteral | Loop


def read_tree(serialized: bytes) -> Node:
    checked = fields(fields(serialized)[2][0])
    types = {entry[1][0]: _type(entry[2][0]) for entry in map(fields, checked.get(3, ()))}
    return _node(checked[4][0], types)


def _node(encoded: bytes, types: dict[int, Type]) -> Node:
    expression = fields(encoded)
    its_type = types.get(expression.pop(2)[0], DYN)
    [(kind, [content])] = expression.items()
    parts = fields(content)

    def nodes(*numbers: int) -> list[Node]:
        return [_node(each, types) for number in numbers for each in parts.get(number, ())]

    match kind:
        case 3:
            return Constant(its_type, content, parts[6][0].decode() if 6 in parts else None)
        case 4:
            return Name(its_type, parts[1][0].decode().removeprefix("."))
        case 5:
            return Select(its_type, nodes(1)[0], parts[2][0].decode(), 3 in parts)
        case 6:
            return Call(its_type, parts[2][0].decode(), nodes(1, 3), 1 in parts)
        case 7:
            return ListLiteral(its_type, nodes(1), _varints(parts.get(2, [b""])[0]))
        case 8 if 1 not in parts:
            entries = [*map(fields, parts.get(2, ()))]
            keys, values = ([_node(entry[number][0], types) for entry in entries] for number in (3, 4))
            return MapLiteral(its_type, keys, values, [index for index, entry in enumerate(entries) if 5 in entry])
        case 9:
            variables = [each.decode() for each in (*parts[1], *parts.get(8, ()))]
            return Loop(its_type, variables, parts[3][0].decode(), *nodes(2, 4, 5, 6, 7))
    raise CompileError(f"message literals such as {parts[1][0].decode()}{{...}} are not supported")


def _varints(data: bytes) -> list[int]:
    values, value, shift = [], 0, 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            values.append(value)
            value = shift = 0
    return values


@functools.lru_cache(maxsize=1024)
def _type(encoded: bytes) -> Type:
    for kind, [value] in fields(encoded).items():
        match kind:
            case 2:
                return Type("null_type")
            case 3 | 4:
                return Type(_PRIMITIVES[value])
            case 5:
                return Type(_WELL_KNOWN[value])
            case 6 | 7:
                return Type("list" if kind == 6 else "map", tuple(_type(each) for [each] in fields(value).values()))
            case 11:
                return Type("type")
            case 14:
                parts = fields(value)
                return Type(parts[1][0].decode(), tuple(map(_type, parts.get(2, ()))))
    return DYN
