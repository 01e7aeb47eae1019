"""From settings to the kinds, the pipeline and the store that every command runs with."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from admission import builtin
from admission._core import Admission, Pipeline, Review
from admission._yaml import STDIN, read_text
from admission.builtin import DEFAULT_SCHEMA
from admission.cli._errors import CannotRun, blaming, starting_up
from admission.cli._options import warn
from admission.cli._plugins import import_module, load_plugins
from admission.config import STATE_FOLDER, Config
from admission.rules import unenforced
from admission.stores import BuiltinStore, open_store
from api_types import Resource, gateway, v1alpha1
from fault import Fault
from fault._wording import hint, quote


class Wiring(NamedTuple):
    kinds: tuple[type[Resource], ...]
    pipeline: Pipeline


def wire(config: Config, observers: Iterable[Callable[[Review[Any]], object]] = ()) -> Wiring:
    with blaming(config, "plugins"):
        own_kinds, own_admissions = load_plugins(config.settings.plugins, config.folder)
    kinds, admissions = (*v1alpha1.KINDS, *gateway.KINDS, *own_kinds), [*_built_in(config), *own_admissions]
    with starting_up():
        names = [stage.name for stage in Pipeline(admissions).stages]
        if loose := unenforced(kinds, admissions):
            references = ", ".join(dict.fromkeys(f"{each.source.kind} {each.reference.path}" for each in loose))
            raise CannotRun(f"nothing enforces the references {references}; add *rules.integrity(kinds) to admissions")
    for name in config.settings.rollouts:
        if name not in names:
            raise CannotRun(f"{config.named('rollouts')} names unknown admission {quote(name)}{hint(name, names)}")
    return Wiring(
        tuple(dict.fromkeys(kinds)), Pipeline(admissions, rollouts=config.settings.rollouts, observers=observers)
    )


def _built_in(config: Config) -> list[Admission]:
    settings = config.settings
    probers = _prober(config, "kv_prober"), _prober(config, "blob_prober")
    with blaming(config, "cedar_schema"):
        schema = read_text(settings.cedar_schema) if settings.cedar_schema else DEFAULT_SCHEMA
        limits = settings.max_kv_stores, settings.max_buckets, settings.max_run_input
        return [*builtin.admissions(*limits, *probers, cedar_schema=schema), *builtin.gateway_admissions()]


def _prober(config: Config, setting: str) -> Any:
    if (reference := getattr(config.settings, setting)) is None:
        return None
    module, _, name = reference.rpartition(":")
    with blaming(config, setting):
        prober = getattr(import_module(module, config.folder), name, None)
        if isinstance(prober, type) or (callable(prober) and not hasattr(prober, "has_any")):
            try:
                prober = prober()
            except Exception as error:
                raise ValueError(f"{name}() raised {type(error).__name__}") from None
        if not hasattr(prober, "has_any"):
            raise ValueError(f"{name} is neither a prober, with has_any(prefix), nor a function that makes one")
    return prober


def open_configured_store(config: Config, kinds: Iterable[type[Resource]], read_only: bool = False) -> BuiltinStore:
    with blaming(config, "store"):
        if config.has_default_store and not read_only:
            state_folder(config)
        store = open_store(config.settings.store, kinds, lock_timeout=config.settings.lock_timeout, read_only=read_only)
        if unknown := store.unloaded_kinds():
            warn(f"passing over the stored objects of {', '.join(unknown)}; load their plugin")
    return store


def store_to_look_at(config: Config, kinds: Iterable[type[Resource]]) -> BuiltinStore:
    """For a dry run, which must not create, migrate or reindex it. One that is not there yet is an empty one."""
    with blaming(config, "store"):
        try:
            return open_store(config.settings.store, kinds, read_only=True)
        except Fault as fault:
            if fault.code != "empty-store":
                raise
    return open_store("memory:", kinds)


def state_folder(config: Config) -> Path:
    """Made when first needed. It holds secrets, so only its owner may enter it, and git ignores it."""
    folder = config.folder / STATE_FOLDER
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")
    return folder


def variables(config: Config) -> dict[str, str]:
    """For resource files: the process's, and then those of `.env`."""
    return {**config.local_entries(), **os.environ}


def resource_paths(config: Config, given: Iterable[str]) -> list[str]:
    if paths := list(given):
        return paths
    if (resources := config.settings.resources) is None:
        raise CannotRun("give one or more files, folders or -, or set ADMISSION_RESOURCES")
    if resources != STDIN:
        with blaming(config, "resources"):
            Path(resources).stat()
    return [resources]
