"""Telling the engine's checker the types that a schema gives.

To declare them would take a new checker for each schema. So the text `self.size` becomes `self.size.__like__(0)`, a
function that has the type of its argument, and `_lowering` takes that out again.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from admission._cel._tree import Type

_TOKEN = re.compile(
    r"""//[^\n]*
    | \b(?:[bB]?[rR]|[rR][bB])(?P<raw>'''|\"""|'|").*?(?P=raw)
    | (?P<quote>'''|\"""|'|")(?:\\.|[^\\])*?(?:(?P=quote)|\\?\Z)
    | (?P<member>\.\s*+\??\s*+(?P<method>\w++))(?P<variables>(?=\s*+\(\s*+\w++\s*+,\s*+\w++\s*+,))?
    | (?P<has>\bhas\s*+\(\s*+)?(?P<root>\b[A-Za-z_]\w*+)(?P<steps>(?>(?:\s*+\.\??\s*+\w++(?!\s*+\())*))""",
    re.VERBOSE | re.DOTALL,
)
_STEP = re.compile(r"\s*\.(\??)\s*(\w+)")
_LOOP_VARIABLES = re.compile(
    r"\.\s*+(?:all|exists\w*+|map|filter|transform\w++|opt\w*Map)\s*+\(\s*+(\w++)\s*+,(?:\s*+(\w++)\s*+,)?"
)
_EXAMPLES = {
    "bool": "true",
    "int": "0",
    "uint": "0u",
    "double": "0.0",
    "string": "''",
    "bytes": "b''",
    "null_type": "null",
    "timestamp": "timestamp(0)",
    "duration": "duration('0s')",
    "list": "[{}]",
    "map": "{{{}: {}}}",
    "optional_type": "optional.of({})",
}


class Hinted(NamedTuple):
    text: str
    is_vague: bool
    """Whether the checker takes something for dyn that has a type in a cluster."""


def hinted(text: str, type_at: Callable[[str, Sequence[str]], Type | None]) -> Hinted:
    """`type_at` gives the type of a variable's nested field, if it has one."""
    shadowed, is_vague = {name for names in _LOOP_VARIABLES.findall(text) for name in names}, False

    def rewrite(token: re.Match[str]) -> str:
        nonlocal is_vague
        if token["method"] == "exists_one" and token["variables"] is not None:
            return ".existsOne"  # with two variables, the engine knows only this name
        if token["raw"]:  # the engine takes a backslash before the closing quote for an escape
            prefix, quote, rest = token[0].partition(token["raw"])
            return prefix.strip("rR") + quote + rest.replace("\\", "\\\\")
        if not token["root"]:
            return token[0]
        steps = [*_STEP.finditer(token["steps"])]
        is_tested = token["has"] and text[token.end() : token.end() + 80].lstrip().startswith(")")
        if is_tested or (its_type := type_at(token["root"], [step[2] for step in steps])) is None:
            return token[0]
        is_vague = is_vague or token["root"] in shadowed or "object" in str(its_type)
        if token["root"] in shadowed or its_type.name not in _EXAMPLES:
            return token[0]
        is_optional = any(step[1] for step in steps) and its_type.name != "optional_type"
        return f"{token[0]}.__like__({_example(Type('optional_type', (its_type,)) if is_optional else its_type)})"

    return Hinted(_TOKEN.sub(rewrite, text), is_vague)


def _example(its_type: Type) -> str:
    return _EXAMPLES.get(its_type.name, "dyn(0)").format(*map(_example, its_type.parameters))
