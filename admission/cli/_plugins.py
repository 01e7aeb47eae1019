"""A plugin is a module with `kinds` and `admissions`."""

import contextlib
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from admission._core import Admission
from admission.cli._errors import CannotRun
from admission.config import is_file_name
from api_types import Resource
from fault._wording import some


class Plugin(NamedTuple):
    kinds: Sequence[type[Resource]]
    admissions: Sequence[Admission]


def import_module(name: str, folder: Path) -> ModuleType:
    """Import by dotted name, also from the configuration folder or the working directory, or by the path of a file."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for the report
            if is_file_name(name):
                return _import_file(Path(name).resolve())
            _search_also(folder.resolve())
            _search_also(Path.cwd())
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
        place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        raise CannotRun(f"cannot import {name}: {type(error).__name__}: {error}{place}") from None


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a file such as queue.py shadows nothing


def _import_file(path: Path) -> ModuleType:
    _search_also(path.parent)
    # Under its own name if that leads to it, so that another plugin which imports it gets the same classes.
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == path:
        return importlib.import_module(path.stem)
    if (name := str(path)) not in sys.modules:
        loader = importlib.machinery.SourceFileLoader(name, name)
        sys.modules[name] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=name))
        sys.modules[name].__file__ = name
        loader.exec_module(sys.modules[name])
    return sys.modules[name]


def load_plugins(names: Iterable[str], folder: Path) -> list[Plugin]:
    modules = {import_module(name, folder): name for name in names}
    given = [each for module in modules for each in _listed(getattr(module, "admissions", ()))]
    listed = {*map(id, given), *(id(type(each)) for each in given)}
    for module, name in modules.items():
        members = vars(module).items()
        unlisted = [
            key
            for key, value in members
            if any(_is_admission(each, each is not value) and id(each) not in listed for each in _listed(value))
        ]
        if unlisted:
            problem = f"the plugin {name} has rules that would never run, in {some(unlisted)}"
            raise CannotRun(f"{problem}; list them in admissions, or drop them")
    return [_plugin(module, name) for module, name in modules.items()]


def _listed(value: object) -> Sequence[object]:
    return [*value] if isinstance(value, list | tuple | set | frozenset) else [value]


def _is_admission(value: object, or_its_class: bool) -> bool:
    return hasattr(value if or_its_class else type(value), "admit") and hasattr(value, "phase")


def _plugin(module: ModuleType, name: str) -> Plugin:
    if vars(module).keys().isdisjoint(Plugin._fields):
        raise CannotRun(f"the plugin {name} has neither kinds nor admissions")
    for attribute in Plugin._fields:
        if not isinstance(getattr(module, attribute, ()), list | tuple):
            raise CannotRun(f"the {attribute} of the plugin {name} must be a tuple or a list")
    return Plugin(getattr(module, "kinds", ()), getattr(module, "admissions", ()))
