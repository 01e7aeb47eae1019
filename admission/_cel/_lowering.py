"""From a checked expression to the code that the engine runs."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from admission._cel import _code as code
from admission._cel._code import Code
from admission._cel._errors import CompileError
from admission._cel._library import OVERLOADS
from admission._cel._literals import check_alike, check_arguments
from admission._cel._rewrites import (
    COLLECTED,
    NONE,
    NOTHING_COLLECTED,
    REWRITES,
    collect,
    if_valid,
    or_empty,
    python,
    weighed,
)
from admission._cel._schemas import Schema, element, holds_unordered, is_unordered, member, type_name
from admission._cel._tree import Call, Constant, ListLiteral, Loop, MapLiteral, Name, Node, Select, Type
from admission._cel._values import Path

_FREE_COPIES = 16
"""How many values an expression may copy outside loops before the meter is charged for them."""
_SMALL = ("bool", "int", "uint", "double", "timestamp", "duration", "null_type", "type")
_MAY_GO_ON = code.call("@mayGoOn")


class Lowered(NamedTuple):
    code: Code
    type: Type
    is_vague: bool
    needs: set[tuple[Path, bool]]
    """The paths that it reads, and for each, whether it reads all that lies below."""
    slots: int
    """A bit for each of the definitions that it uses, directly or not."""
    copies: int


class _Place(NamedTuple):
    """Where in the variables a value comes from."""

    path: Path
    schema: Schema | None
    is_in_map: bool = False


_Locals = Mapping[str, _Place | None]


class Lowering:
    """For one expression. `definitions` are what it may read as `variables.<name>`, in the order of their slots."""

    def __init__(
        self,
        variables: Mapping[str, Schema | None],
        optional: frozenset[str],
        definitions: Mapping[str, Lowered] | None,
        is_vague: bool,
    ) -> None:
        self._variables, self._optional, self._definitions, self._is_vague = variables, optional, definitions, is_vague
        self._needs, self._slots, self._copies, self._in_format = set[tuple[Path, bool]](), 0, 0, False

    def lower(self, tree: Node) -> Lowered:
        lowered = self._whole(tree, {})
        return Lowered(lowered, tree.type, self._is_vague, self._needs, self._slots, self._copies)

    def _whole(self, node: Node, local: _Locals) -> Code:
        return self._placed(node, local, is_whole=True)[0]

    def _placed(self, node: Node, local: _Locals, is_whole: bool = False) -> tuple[Code, _Place | None]:
        lowered, place = self._visit(node, local)
        if place:
            self._needs.add((place.path, is_whole))
        is_typed_scalar = place and type_name(place.schema) not in ("dyn", "list", "map", "object")
        return if_valid(lowered) if is_typed_scalar else lowered, place

    def _container(self, node: Node, local: _Locals) -> tuple[Code, _Place | None]:
        """What a field is read from. Go finds none in an optional that a policy's variable holds, as in a scalar."""
        lowered, place = self._placed(node, local)
        match node:
            case Select(operand=Name(name="variables")) if self._definitions and "variables" not in local:
                if self._definitions[node.field].type.name == "optional_type":
                    return code.call("type", lowered), None
        return lowered, place

    def _elements(self, node: Node, local: _Locals) -> tuple[Code, _Place | None]:
        """A list or a map of which every element must be there, and the place of those."""
        lowered, place = self._placed(node, local)
        item = place and _Place((*place.path, None), element(place.schema), type_name(place.schema) == "map")
        if item:
            self._needs.add((item.path, False))
        return lowered, item

    def _copied(self, node: Node, local: _Locals, lowered: Code | None = None) -> Code:
        """A value that goes into a larger one. Only so can values grow, so this is what bounds their size."""
        lowered = lowered or self._whole(node, local)
        if node.type.name in _SMALL or (isinstance(node, Constant) and len(lowered) < 100):
            return lowered
        self._copies += 1
        is_free = not local and self._copies <= _FREE_COPIES
        return lowered if is_free else weighed(lowered, node.type.name == "optional_type")

    def _visit(self, node: Node, local: _Locals) -> tuple[Code, _Place | None]:
        match node:
            case Constant():
                return code.constant(node.encoded), None
            case Name():
                return self._name(node.name, local)
            case Select(operand=Name(name="variables")) if self._definitions is not None and "variables" not in local:
                return self._definition(node, self._definitions), None
            case Select(is_test=True):
                operand, place = self._container(node.operand, local)
                if place := _field(place, node.field):
                    self._needs.add((place.path, False))
                return code.select(or_empty(operand), node.field, is_test=True), None
            case Select():
                operand, place = self._container(node.operand, local)
                if node.operand.type.name == "optional_type":
                    return code.call("_?._", or_empty(operand), code.literal(node.field)), _field(place, node.field)
                return code.select(operand, node.field), _field(place, node.field)
            case Call():
                return self._access(node, local) or (self._call(node, local), None)
            case ListLiteral():
                self._check_alike(node.items, node.optional)
                return code.list_of(*(self._copied(each, local) for each in node.items), optional=node.optional), None
            case MapLiteral():
                self._check_alike(node.keys, ())
                self._check_alike(node.values, node.optional)
                keys, values = ([self._copied(each, local) for each in part] for part in (node.keys, node.values))
                return code.map_of(zip(keys, values, strict=True), node.optional), None
            case Loop():
                return self._loop(node, local), None

    def _check_alike(self, items: Sequence[Node], optional: Sequence[int]) -> None:
        if not self._in_format:
            check_alike(items, optional, self._is_vague)

    def _name(self, name: str, local: _Locals) -> tuple[Code, _Place | None]:
        value = code.name(name)
        if name == "variables" and name not in local:
            raise CompileError("'variables' can only be read by name, as in variables.replicas")
        if name in local or name not in self._variables:
            return value, local.get(name)
        if name in self._optional:
            value = code.choice(code.call("_==_", value, code.literal(None)), NONE, code.call("optional.of", value))
        return value, _Place((name,), self._variables[name])

    def _definition(self, node: Select, definitions: Mapping[str, Lowered]) -> Code:
        if (definition := definitions.get(node.field)) is None:
            raise CompileError(f"undefined field '{node.field}'")
        slot = [*definitions].index(node.field)
        self._needs |= definition.needs
        self._slots |= 1 << slot | definition.slots
        self._copies += definition.copies
        self._is_vague |= definition.is_vague
        value = code.name(f"@index{slot}")
        return code.select(code.map_of([(code.literal("it"), value)]), "it", True) if node.is_test else value

    def _access(self, node: Call, local: _Locals) -> tuple[Code, _Place | None] | None:
        """The calls whose result is still a part of a variable."""
        match node.function, node.arguments:
            case "__like__", [value, _]:
                return self._visit(value, local)
            case "value", [optional]:
                lowered, place = self._placed(optional, local)
                return code.method("value", lowered), place
            case "_?._", [Name(name="variables") as operand, Constant(text=str(key))] if "variables" not in local:
                return code.call("optional.of", self._whole(Select(node.type, operand, key, False), local)), None
            case "_?._" | "_[?_]" | "_[_]", [container, index]:
                lowered, place = self._container(container, local)
                if (function := node.function) == "_[_]" and container.type.name == "optional_type":
                    function = "_[?_]"
                if isinstance(index, Constant) and index.text is not None:
                    place = _field(place, index.text)
                else:
                    place = place and _Place((*place.path, None), element(place.schema))
                lowered = lowered if function == "_[_]" else or_empty(lowered)
                return code.call(function, lowered, self._whole(index, local)), place
        return None

    def _call(self, node: Call, local: _Locals) -> Code:
        check_arguments(node)
        match node.function, node.arguments:
            case "_==_" | "_!=_", [left, right]:
                return self._equality(node.function, left, right, local)
            case "_+_", [Name(name="@result"), ListLiteral(items=[Name() as kept])] if kept.name == [*local][-2]:
                return collect(code.list_of(self._whole(kept, local)))  # as filter() does, which copies nothing twice
            case "_+_", [Name(name="@result"), ListLiteral() as items]:
                return collect(self._whole(items, local))
            case "_+_", [left, right] if node.type.name not in _SMALL:
                first, place = self._placed(left, local, is_whole=True)
                if place and is_unordered(place.schema):
                    return python("@merge", first, self._whole(right, local), code.literal(json.dumps(place.schema)))
                return code.call("_+_", self._copied(left, local, first), self._copied(right, local))
            case "cel.@mapInsert", [_, key, value]:
                return collect(code.list_of(code.map_of([(self._copied(key, local), self._copied(value, local))])))
            case "cel.@mapInsert", [_, entries]:
                return collect(code.list_of(self._copied(entries, local)))
            case "@in", [item, ListLiteral(items=[])]:  # Go does not evaluate the item
                return code.choice(code.literal(True), code.literal(False), self._whole(item, local))
            case "hasValue", [optional]:
                return code.method("hasValue", self._placed(optional, local)[0])
            case "size", [container]:
                return code.call("size", self._elements(container, local)[0])
        was_in_format, self._in_format = self._in_format, self._in_format or node.function == "format"
        arguments = [self._whole(each, local) for each in node.arguments]
        self._in_format = was_in_format
        return _function(node, arguments)

    def _equality(self, operator: str, left: Node, right: Node, local: _Locals) -> Code:
        is_deep = not isinstance(left, Constant) and not isinstance(right, Constant)
        (first, place), (second, _) = self._placed(left, local, is_deep), self._placed(right, local, is_deep)
        if not (is_deep and place and holds_unordered(place.schema) and left.type.name != "optional_type"):
            return code.call(operator, first, second)
        return code.call(
            operator, python("@equal", first, second, code.literal(json.dumps(place.schema))), code.literal(True)
        )

    def _loop(self, node: Loop, local: _Locals) -> Code:
        if node.variables == ["#unused"]:  # which only names a value, for optMap
            result = self._whole(node.result, {**local, node.accumulator: None})
            return code.bind(node.accumulator, self._whole(node.start, local), result)
        over, item = self._elements(node.range, local)
        if item and len(node.variables) == 1 and item.is_in_map:
            item = None  # the variable is a key
        inner = {name: each for name, each in local.items() if name not in (*node.variables, node.accumulator)}
        inner |= {node.variables[0]: None, node.variables[-1]: item, node.accumulator: None}
        condition = code.call("_&&_", _MAY_GO_ON, self._whole(node.condition, inner))
        start, step = self._whole(node.start, local), self._whole(node.step, inner)
        result = self._whole(node.result, {**local, node.accumulator: None})
        if node.accumulator == "@result" and isinstance(node.start, ListLiteral):
            start, result = NOTHING_COLLECTED, COLLECTED
        elif node.accumulator == "@result" and isinstance(node.start, MapLiteral):
            start, result = NOTHING_COLLECTED, python("@union", COLLECTED)  # the engine cannot run cel.@mapInsert
        return code.loop(node.variables, node.accumulator, over, start, condition, step, result)


def _field(place: _Place | None, field: str) -> _Place | None:
    try:
        if "\0" in field:
            raise CompileError("a key with a NUL character is not supported")
        return place and _Place((*place.path, field), member(place.schema, field))
    except KeyError:
        raise CompileError(f"undefined field '{field}'") from None


def _function(node: Call, arguments: Sequence[Code]) -> Code:
    if rewrite := REWRITES.get(node.function):
        return rewrite(*arguments)
    if node.function not in OVERLOADS:
        return (code.method if node.is_method else code.call)(node.function, *arguments)
    if node.function == "sum":  # of no items, it is a zero of the right type
        result = python("@sum", *arguments, code.literal(node.type.name))
    else:
        result = python(node.function, *arguments)
    if node.type.name == "optional_type":
        return code.call("_[?_]", result, code.literal(0))
    return code.call("uint", result) if node.type.name == "uint" else result
