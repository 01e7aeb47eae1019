"""All the generated code: straight-line versions of the loops that run over a class's fields on every write.

Each gives what its plain counterpart gives. Only names and keys as literals, never values, go into the source.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from api_types._json import EACH, Path
from api_types._shape import REQUIRED, Choice, Items, Pattern, Record, Scalar, Shape, bare, find, parts

ATOMS = frozenset((str, int, bool, float, type(None)))


class Unfit(Exception):
    """A generated decoder gives up. The plain one then says what is wrong, if anything is."""


def record_decoder(
    record: Record, fields: Mapping[str, tuple[str, Shape, bool]], decoder_for: Callable[[Shape], Callable[[Any], Any]]
) -> Any:
    """Each field comes with its argument, its shape and whether null means absent."""
    names: dict[str, Any] = {"build": record.build, "Unfit": Unfit, "keys": frozenset(fields), "REQUIRED": REQUIRED}
    lines = ["if not (isinstance(it, dict) and keys.issuperset(it)): raise Unfit", "get = it.get"]

    def first_call(name: str, shape: Shape, value: Any) -> Any:
        """A class may contain itself, and most runs meet few of the classes."""
        names[name] = decoder_for(shape)
        return names[name](value)

    for place, (key, (_, shape, null_is_absent)) in enumerate(fields.items()):
        field, nothing, v = record.fields[key], "None" if null_is_absent else "REQUIRED", f"v{place}"
        names |= {f"decode{place}": partial(first_call, f"decode{place}", shape), f"default{place}": field.default}
        absent = "raise Unfit" if field.required else f"{v} = default{place}"
        lines.append(f"if ({v} := get({key!r}, {nothing})) is {nothing}: {absent}")
        if isinstance(plain := bare(shape), Scalar) and plain.cls is str:
            lines.append(f"elif type({v}) is str and {v}.isascii(): pass")
        elif isinstance(plain, Choice) and plain.json_type == "string":
            names[f"members{place}"] = plain.members
            lines.append(f"elif type({v}) is str: {v} = members{place}[{v}]")
        lines.append(f"else: {v} = decode{place}({v})")
    arguments = (f"{argument}=v{place}" for place, (argument, _, _) in enumerate(fields.values()))
    return _function([*lines, f"return build({', '.join(arguments)})"], names)


def record_checker(fields: Sequence[tuple[str, str, Any, object]], whole: Sequence[Any], under: Any) -> Any:
    """Each field comes as its key, its attribute, its check and the value that needs none."""
    names, lines = {"under": under}, ["faults = []"]
    for place, (key, name, check, nothing) in enumerate(fields):
        names |= {f"check{place}": check, f"nothing{place}": nothing}
        tests = [f"(v := it.{name}) is not nothing{place}", "v is not None", f"(found := check{place}(v))"]
        if type(pattern := getattr(check, "__self__", None)) is Pattern:
            names[f"matches{place}"] = re.compile(pattern.regex).fullmatch
            tests.insert(2, f"not matches{place}(v)")
        lines.append(f"if {' and '.join(tests)}: faults += under({key!r}, found)")
    names |= {f"whole{place}": check for place, check in enumerate(whole)}
    return _function([*lines, *(f"faults += whole{place}(it)" for place in range(len(whole))), "return faults"], names)


def record_encoder(fields: Sequence[tuple[str, str, Any]], encode: Callable[[Any, bool], Any], stored: bool) -> Any:
    """Each field comes as its key, its attribute and the value at which it is left out."""
    names: dict[str, Any] = {"encode": encode, "ATOMS": ATOMS}
    lines = ["document = {}"]
    for place, (key, name, omitted) in enumerate(fields):
        names[f"omitted{place}"] = omitted
        shown = {id(None): "v is not None", id(REQUIRED): "True"}.get(
            id(omitted), f"v is not omitted{place} and v != omitted{place}"
        )
        lines += [f"v = it.{name}", f"if {shown}: document[{key!r}] = v if type(v) in ATOMS else encode(v, {stored})"]
    return _function([*lines, "return document"], names)


def path_finder(record: Record, pattern: Path) -> Callable[[Any], list[tuple[Path, Any]]]:
    """`find`, for the objects of one class. Where the path leaves plain classes and lists, it is `find` itself."""
    names: dict[str, Any] = {"find": find, "pattern": pattern}
    shape: Shape = record
    lines, place = ["found, v0 = [], it"], []
    for depth, key in enumerate(pattern):
        indent, step = "  " * depth, f"v{depth + 1}"
        if type(shape) is Record and key in shape.fields:
            names[f"class{depth}"], field = shape.cls, shape.fields[str(key)]
            lines.append(f"{indent}if type(v{depth}) is not class{depth}: return find(it, pattern)")
            lines.append(f"{indent}if ({step} := v{depth}.{field.name}) is not None:")
            place.append(repr(key))
        elif type(shape) is Items and key == EACH and depth < _DEEPEST:
            lines.append(f"{indent}if not isinstance(v{depth}, (tuple, list)): return find(it, pattern)")
            lines += [f"{indent}for i{depth}, {step} in enumerate(v{depth}):", f"{indent} if {step} is not None:"]
            place.append(f"i{depth}")
        else:
            return lambda obj: find(obj, pattern)
        shape = bare(parts(shape)[key])
    last = f"{'  ' * len(pattern)}found.append((({''.join(f'{each}, ' for each in place)}), v{len(pattern)}))"
    finder: Callable[[Any], list[tuple[Path, Any]]] = _function([*lines, last, "return found"], names)
    return finder


_DEEPEST = 15  # Python allows 20 nested loops


def _function(lines: Iterable[str], names: dict[str, Any]) -> Any:
    exec("def generated(it):\n" + "".join(f" {line}\n" for line in lines), names)
    return names["generated"]
