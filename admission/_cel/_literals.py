"""What Kubernetes refuses in an expression that is well typed: mistakes in its literals."""

from collections.abc import Sequence

from admission._cel._errors import CompileError, EvaluationError
from admission._cel._printf import ACCEPTED, clauses
from admission._cel._standard import CONVERSIONS, convertible
from admission._cel._strings import regex
from admission._cel._tree import Call, Constant, ListLiteral, Node


def check_alike(items: Sequence[Node], optional: Sequence[int], is_vague: bool) -> None:
    """The items of a list must have one type, and so must the keys of a map, and its values."""
    types = [
        item.type.parameters[0] if index in optional and item.type.parameters else item.type
        for index, item in enumerate(items)
    ]
    known = [each for each in types if not (is_vague and "dyn" in str(each))]
    if odd := next((each for each in known if each != known[0]), None):
        raise CompileError(f"expected type '{known[0]}' but found '{odd}'")


def check_arguments(call: Call) -> None:
    first, second, *_ = (*(each.text if isinstance(each, Constant) else None for each in call.arguments), None, None)
    try:
        if call.function in ("matches", "find", "findAll") and second is not None:
            regex(second)
        elif call.function in CONVERSIONS and first is not None:
            convertible(first, call.function)
        elif call.function == "format" and first is not None and isinstance(call.arguments[1], ListLiteral):
            _check_format(clauses(first), call.arguments[1].items)
    except (EvaluationError, ValueError) as error:
        raise CompileError(f"invalid {call.function} argument: {error}") from None


def _check_format(letters: Sequence[str], arguments: Sequence[Node]) -> None:
    if len(letters) != len(arguments):
        raise ValueError(f"it has {len(letters)} clauses and {len(arguments)} arguments")
    for letter, argument in zip(letters, arguments, strict=True):
        if argument.type.name not in ("dyn", *ACCEPTED[letter]):
            raise ValueError(f"%{letter} cannot be used on {argument.type}")
