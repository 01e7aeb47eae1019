"""The pages of docs/reference that follow from the code. `python -m tests.reference_pages` writes them again."""

import collections
import enum
import importlib
import inspect
import itertools
import typing
from pathlib import Path

import click

from admission.cli import main
from admission.config._settings import SETTINGS, flag_of

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs/reference"
MARK = "<!-- What follows is generated from the code. To update it, run: python -m tests.reference_pages -->"
PACKAGES = ("fault", "api_types", "admission")


def summary(text):
    """The first paragraph of a docstring or of help, on one line, with what would be read as HTML escaped."""
    parts = " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split()).split("`")
    return "`".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def table(head, rows):
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, *rows)]
    return "\n".join([f"| {lines[0]} |", "|---" * len(head) + "|", *(f"| {line} |" for line in lines[1:])])


# The API.

BUNDLED = {"admission.builtin", "api_types.gateway", "api_types.v1alpha1"}
MADE_BY_THE_LIBRARY = {
    *("AsyncWatch", "Batch", "BuiltinStore", "Event", "FieldValue", "Finding", "Guarded", "Migrated", "Page"),
    *("Report", "Review", "Row", "Snapshot", "Stage", "Step", "StoreView", "Watch"),
}
USED_BY_THE_LIBRARY = {
    *("async_capable", "claims", "fill", "indexes_items", "lookups", "process_exception", "sync_capable", "with_stubs"),
}


def public_modules():
    files = (file for top in PACKAGES for file in (ROOT / top).rglob("*.py"))
    paths = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    modules = (importlib.import_module(path) for path in sorted(paths) if "._" not in path)
    return [module for module in modules if getattr(module, "__all__", ())]


def spelled(parameter):
    """A parameter without its type. A default that is long, or not a plain value, is shown as `...`."""
    text, default = str(parameter.replace(annotation=parameter.empty, default=parameter.empty)), parameter.default
    if default is parameter.empty:
        return text
    if isinstance(default, enum.Enum):
        return f"{text}={type(default).__name__}.{default.name}"
    is_plain = isinstance(default, str | int | float | None) or default == ()
    return f"{text}={default!r}" if is_plain and len(repr(default)) < 30 else f"{text}=..."


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [each for each in found if each.name not in ("self", "cls") and not each.name.startswith("_")]


def call(name, function):
    words = []
    for each in parameters(function):
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        words.append(spelled(each))
    return f"`{'async ' * inspect.iscoroutinefunction(function)}{name}({', '.join(words)})`"


def members(classes):
    """The public names that these classes declare. One that has only an annotation has the value None."""
    found = {}
    for each in reversed(classes):
        found |= dict.fromkeys(inspect.get_annotations(each)) | dict(vars(each))
    hidden = ("_", "test_")  # the tests of a contract are run, not called
    return {
        name: value for name, value in found.items() if not name.startswith(hidden) and name not in USED_BY_THE_LIBRARY
    }


def class_entry(cls, public, seen):
    """What a class adds to its public base. The members of a private base are shown as its own."""
    if issubclass(cls, enum.Enum):
        yield f"{summary(cls.__doc__)} One of {listed(cls.__members__)}."
        return
    base = next((each for each in cls.__mro__[1:] if each in public), object)
    own = [each for each in cls.__mro__ if each.__module__.startswith(PACKAGES) and each not in base.__mro__]
    has_constructor = any({"__init__", "__new__"} & vars(each).keys() for each in own)
    is_described = typing.Protocol in cls.__bases__ or cls.__name__ in MADE_BY_THE_LIBRARY
    arguments = {each.name for each in parameters(cls)} if has_constructor and not is_described else set()
    if arguments:
        yield call(cls.__name__, cls)
    yield summary(cls.__doc__) + (f" Extends `{base.__name__}`." if base is not object else "")

    added = {name: value for name, value in members(own).items() if name not in members(base.__mro__)}
    methods = {name: getattr(cls, name) for name, value in added.items() if is_method(value)}
    if attributes := [name for name in added if name not in methods and name not in arguments]:
        yield f"Attributes: {listed(attributes)}."
    twins = [name for name in methods if is_async_twin(name, methods)]
    lines = {
        name: (call(name, method), summary(method.__doc__)) for name, method in methods.items() if name not in twins
    }
    repeated = [name for name, line in lines.items() if line[1] and line in seen]
    seen.update(lines.values())
    if new := [line for name, line in lines.items() if name not in repeated]:
        yield "\n".join(f"- {usage}: {meaning}" if meaning else f"- {usage}" for usage, meaning in new)
    if repeated:
        yield f"As above: {listed(repeated)}."
    if twins:
        yield f"Async forms: {listed(twins)}."


def is_method(value):
    return inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)


def is_async_twin(name, methods):
    """It wraps a blocking method, or is named after one."""
    wraps = inspect.iscoroutinefunction(methods[name]) and hasattr(methods[name], "__wrapped__")
    return wraps or (name.endswith("_async") and name.removesuffix("_async") in methods)


def api():
    modules = public_modules()
    public = {value for module in modules for name in module.__all__ if inspect.isclass(value := getattr(module, name))}
    seen = set()  # what has been described: classes, functions and the lines of methods
    for module in modules:
        yield f"## {module.__name__}"
        yield summary(module.__doc__)
        values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        values = {name: value for name, value in values.items() if not inspect.ismodule(value)}
        entries = {name: value for name, value in values.items() if has_entry(module, value) and value not in seen}
        seen |= set(entries.values())
        if others := [name for name in values if name not in entries]:
            yield f"{'It also exports' if entries else 'It exports'} {listed(others)}."
        for name, value in entries.items():
            yield f"### `{module.__name__}.{name}`"
            if inspect.isclass(value):
                yield from class_entry(value, public, seen)
            else:
                yield from (call(name, value), summary(value.__doc__))


def has_entry(module, value):
    """A constant, an alias, and a bundled kind or rule are only named."""
    is_own_class = inspect.isclass(value) and value.__module__.startswith(PACKAGES) and module.__name__ not in BUNDLED
    return inspect.isfunction(value) or is_own_class


# The commands and the settings.


def subcommands(command):
    context = click.Context(command)
    words = command.list_commands(context) if isinstance(command, click.Group) else ()
    return {word: command.get_command(context, word) for word in words}


def all_commands(command=main, name="admission"):
    yield name, command
    for word, subcommand in subcommands(command).items():
        yield from all_commands(subcommand, f"{name} {word}")


def option_rows(command):
    """The options of a command that are not the flags of settings."""
    context, flags = click.Context(command), {flag_of(variable) for variable in SETTINGS}
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden and option.opts[0] not in flags:
            usage, meaning = option.get_help_record(context)
            yield f"`{usage}`", summary(meaning)


def setting_row(variable, setting):
    flag, default = flag_of(variable), setting.default
    is_switch = setting.type.label == "BOOLEAN"
    usage = "" if not flag else f"`{flag}`" if is_switch else f"`{flag} {setting.type.label}`"
    shown = "derived" if callable(default) else f"`{default}`" if default else ""
    return f"`{variable}`", usage, shown, setting.help


def commands():
    yield table(("Setting", "Flag", "Default", "Meaning"), itertools.starmap(setting_row, SETTINGS.items()))
    rows = {name: list(option_rows(command)) for name, command in all_commands()}
    uses = collections.Counter(row for each in rows.values() for row in each)
    everywhere = set(rows["admission"])
    yield "## Shared options"
    yield "Every command that reads settings takes `--dir` and `--frozen`. Each command lists the others that it takes."
    yield table(("Option", "Meaning"), [row for row in uses if uses[row] > 1])
    for name, command in itertools.islice(all_commands(), 1, None):
        arguments = command.collect_usage_pieces(click.Context(command))[1:]
        yield f"## {name}"
        yield " ".join(map(summary, inspect.cleandoc(command.help).split("\n\n")))
        if arguments and not subcommands(command):
            yield f"Usage: `{name} {' '.join(arguments)}`"
        if own := [row for row in rows[name] if uses[row] == 1]:
            yield table(("Option", "Meaning"), own)
        if shared := [row[0] for row in rows[name] if uses[row] > 1 and row not in everywhere]:
            yield f"Shared options: {', '.join(shared)}."


GENERATED = {"api.md": api, "commands.md": commands}


def current(name):
    """The page as it should be: its introduction, up to the mark, and then the generated part."""
    introduction = (FOLDER / name).read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + "\n\n".join([MARK, *GENERATED[name]()]) + "\n"


if __name__ == "__main__":
    for name in GENERATED:
        (FOLDER / name).write_text(current(name), encoding="utf-8")
