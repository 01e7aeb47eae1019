"""What is public is a promise. Each line of public_api.txt must still hold, so the file only ever gains lines.

`python -m tests.test_public_names` appends a line for whatever is public and not yet listed.
"""

import enum
import importlib
import inspect
import re
from pathlib import Path

import click
import pytest

from admission import builtin
from admission.cli import main

ROOT = Path(__file__).resolve().parents[1]
LISTING = Path(__file__).with_name("public_api.txt")
MADE_BY_THE_LIBRARY = {"Batch", "BuiltinStore", "Page", "Report", "Review", "Snapshot", "StoreView"}


def public_modules():
    files = (file for top in ("fault", "api_types", "admission") for file in (ROOT / top).rglob("*.py"))
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for file in files}
    listed = set(re.findall(r"^\[(.+)\]$", LISTING.read_text(), re.MULTILINE)) - {"admissions", "commands"}
    return sorted(module for module in modules | listed if "._" not in module)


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
            yield name + (parameters(member) if inspect.isroutine(member) and callable(member) else "")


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


def subcommands(command):
    context = click.Context(command)
    words = command.list_commands(context) if isinstance(command, click.Group) else ()
    return {word: command.get_command(context, word) for word in words}


def commands(command, name):
    yield " ".join([name, *sorted(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))])
    for word, subcommand in subcommands(command).items():
        yield from commands(subcommand, f"{name} {word}")


def public_api():
    for path in public_modules():
        module = importlib.import_module(path)
        yield f"[{path}]"
        yield from (describe(name, getattr(module, name)) for name in sorted(getattr(module, "__all__", ())))
    yield "[admissions]"
    yield from (each.name for each in (*builtin.admissions(), *builtin.gateway_admissions()))
    yield "[commands]"
    yield from commands(main, "admission")


def split(section, line):
    """What a line is about, then its members or flags. Each is a name, and a signature or ""."""
    if section != "[commands]":
        return re.findall(r"([^\s(:]+)(\(.*?\))?", line)
    command, (name, *words) = main, line.split()
    while words and (command := subcommands(command).get(words[0])):
        name += f" {words.pop(0)}"
    return [(word, "") for word in (name, *words)]


def promises(lines):
    """Each is a section, a name in it, a member or flag of that, and a signature. All but the first may be ""."""
    for line in filter(None, lines):
        if line.startswith("["):
            yield (section := line), "", "", ""
        else:
            (name, signature), *parts = split(section, line)
            yield section, name, "", signature
            yield from ((section, name, *part) for part in parts)


def accepts(current, listed):
    """Whether the signature `current` is `listed` with nothing but optional parameters added."""
    new, old = (inspect.signature(eval(f"lambda {text[1:-1]}: None")).parameters for text in (current, listed))

    def places(names):
        return [(name, each.kind) for name, each in names.items() if each.kind < each.KEYWORD_ONLY]

    def required(names):
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        return {name for name, each in names.items() if each.default is each.empty and each.kind not in variadic}

    kept = [(name, each.kind) for name, each in new.items() if name in old]
    return (
        kept == [(name, each.kind) for name, each in old.items()]
        and places(new)[: len(places(old))] == places(old)
        and required(new) <= required(old)
    )


def broken(listed, current):
    """The promises of the lines `listed` that the lines `current` do not keep."""
    signatures = {promise[:3]: promise[3] for promise in promises(current)}

    def holds(section, name, member, signature):
        if (now := signatures.get((section, name, member))) is None:
            return False
        if member and bool(now) != bool(signature):  # an attribute became a method, or the reverse
            return False
        return not signature or accepts(now, signature)

    return [promise for promise in promises(listed) if not holds(*promise)]


def unlisted(listed, current):
    """The lines to append to `listed`, so that it covers `current`."""
    known, sections = set(promises(listed)), {}
    for promise in promises(current):
        if promise not in known:
            section, name, member, signature = promise
            sections.setdefault(section, {}).setdefault(name, {})[member] = signature
    lines = []
    for section, names in sections.items():
        lines.append(section)
        for name, parts in names.items():
            start, rest = name + parts.pop("", ""), " ".join(map("".join, parts.items()))
            if name:
                lines.append(f"{start}{'' if section == '[commands]' else ':'} {rest}" if rest else start)
    return lines


def test_every_listed_promise_still_holds():
    assert broken(LISTING.read_text().splitlines(), public_api()) == []


def test_everything_public_is_listed():
    assert unlisted(LISTING.read_text().splitlines(), public_api()) == [], "run: python -m tests.test_public_names"


@pytest.mark.parametrize(
    ("section", "listed", "current"),
    [
        ("[m]", "f()", "g()"),
        ("[m]", "C: a b()", "C: a"),
        ("[m]", "C: a", "C: a()"),
        ("[m]", "C: a()", "C: a"),
        ("[m]", "C: a(x)", "C: a(x, y)"),
        ("[m]", "C(x): a", "C(x, *, y): a"),
        ("[m]", "E: A=a", "E: A=b"),
        ("[m]", "f(x)", "f(y)"),
        ("[m]", "f(x=...)", "f(x)"),
        ("[m]", "f(x=...)", "f()"),
        ("[m]", "f(x, y)", "f(y, x)"),
        ("[m]", "f(x)", "f(*, x)"),
        ("[m]", "f(x=...)", "f(y=..., x=...)"),
        ("[m]", "f(*x)", "f(y=..., *x)"),
        ("[m]", "f(**x)", "f()"),
        ("[admissions]", "link-validity", "link-check"),
        ("[commands]", "admission apply --dir --prune paths", "admission apply --dir paths"),
        ("[commands]", "admission gone", "admission --dir"),
    ],
)
def test_a_break_is_found(section, listed, current):
    assert len(broken([section, listed], [section, current])) == 1


@pytest.mark.parametrize(
    ("section", "listed", "current", "appended"),
    [
        ("[m]", "", "C(x): a b(y)", "C(x): a b(y)"),
        ("[m]", "C(x): a", "C(x): a b(y)", "C: b(y)"),
        ("[m]", "C(x): a", "C(x, y=...): a", "C(x, y=...)"),
        ("[m]", "C: a b(x, **z)", "C: a b(x, *, y=..., **z)", "C: b(x, *, y=..., **z)"),
        ("[m]", "E: A=a", "E: A=a B=b", "E: B=b"),
        ("[commands]", "admission apply --dir paths", "admission apply --dir --new paths", "admission apply --new"),
        ("[commands]", "admission ddl --from", "admission ddl --from names", "admission ddl names"),
    ],
)
def test_an_addition_breaks_nothing_and_is_listed_by_one_more_line(section, listed, current, appended):
    before, now = [section, listed], [section, current]
    assert unlisted(before, now) == [section, appended]
    after = [*before, section, appended]
    assert broken(after, now) == []
    assert unlisted(after, now) == []


if __name__ == "__main__":
    additions = unlisted(LISTING.read_text().splitlines(), public_api())
    with LISTING.open("a") as file:
        file.writelines(f"{line}\n" for line in additions)
