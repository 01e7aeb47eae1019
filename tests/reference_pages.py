"""The pages of docs/reference that follow from the code. `python -m tests.reference_pages` writes them again."""

import ast
import functools
import importlib
import inspect
import itertools
import re
import textwrap
from pathlib import Path

import click

from admission.cli import main
from admission.config._settings import SETTINGS, flag_of

ROOT = Path(__file__).resolve().parents[1]
MADE_BY_THE_LIBRARY = {"Batch", "BuiltinStore", "Page", "Report", "Review", "Snapshot", "StoreView"}

FOLDER = ROOT / "docs/reference"
MARK = "<!-- What follows is generated from the code. To update it, run: python -m tests.reference_pages -->"
WIDTH = 100
NOT_CONSTRUCTED = MADE_BY_THE_LIBRARY | {"AsyncWatch", "Watch"}


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("fault", "api_types", "admission")


def subcommands(command):
    context = click.Context(command)
    words = command.list_commands(context) if isinstance(command, click.Group) else ()
    return {word: command.get_command(context, word) for word in words}


def public_modules():
    files = (file for top in ("fault", "api_types", "admission") for file in (ROOT / top).rglob("*.py"))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    return sorted(module for module in modules if "._" not in module)


def markdown(text):
    """Help text or a docstring, with what would be read as HTML escaped outside of code."""
    parts = re.split(r"(`[^`]*`|^ {4}.*)", inspect.cleandoc(text).replace("\b\n", ""), flags=re.MULTILINE)
    return "".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))


def table(head, rows):
    lines = [" | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in (head, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(head) + "|", *(f"| {line} |" for line in lines[1:])])


def code(text):
    return f"```python notest\n{text}\n```"


# The API. Declarations are read from the source, where they look the same on every version of Python.


@functools.cache
def syntax(module):
    return ast.parse(Path(inspect.getfile(importlib.import_module(module))).read_text(encoding="utf-8"))


def declared(body):
    """The statement that declares each name, with its docstring. Of overloads, that is the implementation."""
    found = {}
    for node, following in itertools.pairwise([*body, None]):
        match node:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                found[name] = node, ast.get_docstring(node)
            case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
                found[name] = node, following and ast.get_docstring(ast.Module([following], []))
    return found


def declaration(module, name):
    """Follow imports to where a name is declared."""
    if found := declared(syntax(module).body).get(name):
        return found
    for node in ast.walk(syntax(module)):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if name == (alias.asname or alias.name):
                return declaration(node.module, alias.name)
    value = getattr(importlib.import_module(module), name)  # it is loaded on first use
    return declaration(value.__module__, value.__name__)


def signature(node, width=WIDTH):
    def parameter(each, default=None, stars=""):
        annotation = f": {ast.unparse(each.annotation)}" if each.annotation else ""
        return f"{stars}{each.arg}{annotation}" + (f" = {ast.unparse(default)}" if default else "")

    given = node.args
    positional = [*given.posonlyargs, *given.args]
    words = list(map(parameter, positional, [None] * (len(positional) - len(given.defaults)) + given.defaults))
    if given.posonlyargs:
        words.insert(len(given.posonlyargs), "/")
    if given.vararg or given.kwonlyargs:
        words.append(parameter(given.vararg, stars="*") if given.vararg else "*")
    words += map(parameter, given.kwonlyargs, given.kw_defaults)
    if given.kwarg:
        words.append(parameter(given.kwarg, stars="**"))
    words = [word for word in words if not word.startswith("_")]
    start = f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}def {node.name}("
    end = f") -> {ast.unparse(node.returns)}:"
    line = start + ", ".join(words) + end
    return line if len(line) <= width else "\n".join([start, *(f"    {word}," for word in words), end])


def assignment(node):
    """A long or computed value is shown as `...`. Of `attrs.field(...)`, only the default is shown."""
    value = node.value
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "attrs.field":
        options = {each.arg: each.value for each in value.keywords}
        value = options.get("default") or ("factory" in options and ast.Call(options["factory"], [], []))
    start = ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
    if isinstance(node, ast.AnnAssign):
        start += f": {ast.unparse(node.annotation)}"
    if not value:
        return start
    text = ast.unparse(value)
    is_shown = len(start + text) < WIDTH and not re.search(r"\b_\w|lambda", text)
    return f"{start} = {text if is_shown else '...'}"


def member(node, docstring):
    quoted = docstring and f'"""{docstring}{chr(10) * (chr(10) in docstring)}"""'
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return assignment(node) + (f"\n{quoted}" if quoted else "")
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}: ..."
    marks = [ast.unparse(each) for each in node.decorator_list]
    marks = ["property" if each.endswith("property") else each for each in marks]
    start = "".join(f"@{each}\n" for each in marks if each in ("property", "classmethod", "staticmethod"))
    return start + signature(node, WIDTH - 4) + ("\n" + textwrap.indent(quoted, "    ") if quoted else " ...")


def class_stub(cls, public):
    """A class with its public members. Those of a private base class are shown as its own."""
    hidden = [each for each in cls.__mro__[1:] if is_ours(each) and each not in public]
    hidden = [each for each in hidden if not any(issubclass(base, each) for base in cls.__mro__[1:] if base in public)]
    members = {}
    for each in (*reversed(hidden), cls):
        node, _ = declaration(each.__module__, each.__name__)
        members |= declared(node.body)
    hidden_names = {each.__name__ for each in hidden}
    bases = [text for text in map(ast.unparse, node.bases) if text.partition("[")[0] not in hidden_names]
    bases += [each.__name__ for each in cls.__mro__[1:] if each in public and not bases][:1]
    special = ("__call__", "__iter__", *(() if cls.__name__ in NOT_CONSTRUCTED else ("__init__",)))
    listed = [each for name, each in members.items() if not name.startswith("_") or name in special]
    listed.sort(key=lambda each: not isinstance(each[0], ast.Assign | ast.AnnAssign))  # attributes, then methods
    shown = list(itertools.starmap(member, listed))
    frozen = "".join(
        "@attrs.frozen(kw_only=True)\n" if "kw_only=True" in text else "@attrs.frozen\n"
        for text in map(ast.unparse, node.decorator_list)
        if text.startswith("attrs.frozen")
    )
    start = frozen + f"class {cls.__name__}" + (f"({', '.join(bases)})" if bases else "") + ":"
    return start + ("\n" + textwrap.indent("\n".join(shown), "    ") if shown else " ...")


def api():
    modules = {path: importlib.import_module(path) for path in public_modules()}
    modules = {path: module for path, module in modules.items() if getattr(module, "__all__", ())}
    values = [getattr(module, name) for module in modules.values() for name in module.__all__]
    public = {value for value in values if inspect.isclass(value)}
    rows = [
        (f"[`{path}`](#{path.replace('.', '')})", markdown(module.__doc__).partition("\n\n")[0])
        for path, module in modules.items()
    ]
    yield table(("Module", "What it is for"), rows)
    homes = {}
    for path, module in modules.items():
        yield f"## {path}"
        yield markdown(module.__doc__)
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if inspect.ismodule(value):  # it has a section of its own
                continue
            yield f"### `{path}.{name}`"
            node, docstring = declaration(path, name)
            if (home := homes.setdefault(node, f"{path}.{name}")) != f"{path}.{name}":
                yield f"The same as [`{home}`](#{home.replace('.', '').lower()})."
                continue
            if docstring:
                yield markdown(docstring)
            if isinstance(node, ast.ClassDef):
                yield code(class_stub(value, public))
            else:
                yield code(member(node, None))


# The commands and the settings.


def option_row(option, context):
    flags = " / ".join(f"`{flag}`" for flag in (*option.opts, *option.secondary_opts))
    if not option.is_flag:
        flags = f"{flags[:-1]} {option.make_metavar(context)}`"
    return flags, markdown(option.get_help_record(context)[1])


def commands(command=main, name="admission"):
    context = click.Context(command, info_name=name)
    yield f"## {name}"
    yield f"```text\n{' '.join([name, *command.collect_usage_pieces(context)])}\n```"
    yield markdown(command.help)
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    flags = {flag_of(variable) for variable in SETTINGS}
    if own := [each for each in options if each.opts[0] not in flags]:
        yield table(("Option", "Meaning"), [option_row(each, context) for each in own])
    if shared := sorted(f"`{each.opts[0]}`" for each in options if each not in own):
        yield textwrap.fill(
            f"It also takes the flags of these [settings](settings.md#settings): {', '.join(shared)}.",
            120,
            break_on_hyphens=False,
        )
    if command.epilog:
        yield markdown(command.epilog)
    for word, subcommand in subcommands(command).items():
        yield from commands(subcommand, f"{name} {word}")


def settings():
    def row(variable, setting):
        flag, default = flag_of(variable), setting.default
        shown = "derived" if callable(default) else f"`{default}`" if default else ""
        return f"`{variable}`", f"`{flag}`" if flag else "", f"`{setting.type.label}`", shown, setting.help

    yield table(("Setting", "Flag", "Type", "Default", "Meaning"), itertools.starmap(row, SETTINGS.items()))


GENERATED = {"api.md": api, "commands.md": commands, "settings.md": settings}


def current(name):
    """The page as it should be: its introduction, up to the mark, and then the generated part."""
    introduction = (FOLDER / name).read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + "\n\n".join([MARK, *GENERATED[name]()]) + "\n"


if __name__ == "__main__":
    for name in GENERATED:
        (FOLDER / name).write_text(current(name), encoding="utf-8")
