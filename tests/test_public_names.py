"""What is public is a promise. public_api.txt may gain a line or an optional parameter, and nothing else may change.

`python -m tests.test_public_names > tests/public_api.txt` writes it anew.
"""

import enum
import importlib
import inspect
from pathlib import Path

import click

from admission import builtin
from admission.cli import main

ROOT = Path(__file__).resolve().parents[1]
MADE_BY_THE_LIBRARY = {"BuiltinStore", "Page", "Report", "Review", "Snapshot", "StoreView"}


def public_modules():
    files = (file for top in ("fault", "api_types", "admission") for file in (ROOT / top).rglob("*.py"))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    return sorted(module for module in modules if "._" not in module)


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("fault", "api_types", "admission")


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def members(cls):
    bases = [base for base in cls.__mro__ if is_ours(base)]
    for name in sorted({name for base in bases for name in (*vars(base), *inspect.get_annotations(base))}):
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            yield name + (parameters(member) if inspect.isroutine(member) else "")


def describe(name, value):
    if inspect.isfunction(value):
        return name + parameters(value)
    if not (inspect.isclass(value) and is_ours(value)):
        return name
    if issubclass(value, enum.Enum):
        return f"{name}: {' '.join(f'{each.name}={each.value}' for each in value)}"
    constructed = name not in MADE_BY_THE_LIBRARY and inspect.isfunction(value.__init__)
    start = name + (parameters(value.__init__) if constructed and not getattr(value, "_is_protocol", False) else "")
    return f"{start}: {' '.join(members(value))}"


def commands(command, name):
    yield " ".join([name, *sorted(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))])
    for word, subcommand in sorted(command.commands.items()) if isinstance(command, click.Group) else ():
        yield from commands(subcommand, f"{name} {word}")


def public_api():
    for module in map(importlib.import_module, public_modules()):
        yield f"[{module.__name__}]"
        yield from (describe(name, getattr(module, name)) for name in sorted(getattr(module, "__all__", ())))
    yield "[admissions]"
    yield from (each.name for each in (*builtin.admissions(), *builtin.gateway_admissions()))
    yield "[commands]"
    yield from commands(main, "admission")


def test_the_public_api_is_the_one_that_was_promised():
    assert list(public_api()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*public_api(), sep="\n")
