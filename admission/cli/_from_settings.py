"""From settings to the kinds, the pipeline and the store that every command runs with."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from admission._core import Mode, Phase, Pipeline, Review, Rollout, stages_of, why_idle
from admission._declared import with_declared_rules
from admission._yaml import STDIN
from admission.cli._cluster import cluster_plugin
from admission.cli._errors import CannotRun, blaming, starting_up
from admission.cli._options import warn
from admission.cli._plugins import Plugin, load_plugins
from admission.config import STATE_FOLDER, Config
from admission.stores import BuiltinStore, open_store
from api_types import Resource
from api_types._internal import Kinds, kind_info
from fault import Fault
from fault._wording import hint, quote, some


class Wiring(NamedTuple):
    kinds: tuple[type[Resource], ...]
    pipeline: Pipeline


def wire(
    config: Config,
    observers: Iterable[Callable[[Review[Any]], object]] = (),
    *,
    reads_files: bool = False,
    exclude: Sequence[str] = (),
    serves: bool = False,
) -> Wiring:
    """A command that `serves` goes without the kinds of Kubernetes' core group, which has no place under /apis."""
    with blaming(config, "plugins"):
        plugins = load_plugins(config.settings.plugins, config.folder)
    defaults: list[Plugin] = []
    if config.settings.builtin:
        from admission.cli._bundled import bundled_plugins

        defaults = bundled_plugins(config)
    with starting_up():
        cluster = cluster_plugin(config, [*defaults, *plugins], reads_files, exclude)
        _leave_names_to(cluster, defaults)
        plugins = [*defaults, *plugins, cluster]
        kinds = tuple(Kinds(kind for plugin in plugins for kind in plugin.kinds))
        kinds = tuple(kind for kind in kinds if kind.gvk.group or not (serves and kind_info(kind).follows_kubernetes))
        admissions = with_declared_rules(kinds, (each for plugin in plugins for each in plugin.admissions))
        names = [each.name for each in admissions]
        for name in (name for name in config.settings.rollouts if name not in names):
            raise CannotRun(f"{config.named('rollouts')} names unknown admission {quote(name)}{hint(name, names)}")
        rollouts = dict(config.settings.rollouts)
        for stage in stages_of(admissions, rollouts):
            # A folder of policies is often shared by clusters that have other kinds.
            if stage.admission in cluster.admissions and (idle := why_idle(stage, kinds)):
                warn(idle)
                rollouts[stage.name] = Rollout(Mode.OFF)
        return Wiring(kinds, Pipeline(admissions, rollouts=rollouts, observers=observers, kinds=kinds))


def _leave_names_to(cluster: Plugin, defaults: Sequence[Plugin]) -> None:
    """A cluster's policies were named with no thought of the bundled rules."""
    taken = {each.name for each in cluster.admissions}
    for rule in (each for plugin in defaults for each in plugin.admissions if each.name in taken):
        rule.name = f"bundled-{rule.name}"  # type: ignore[misc]


def tell_of_skipped(pipeline: Pipeline, phase: Phase, why: str) -> None:
    if names := [each.name for each in pipeline.stages if each.phase is phase and each.rollout.mode is not Mode.OFF]:
        click.echo(f"note: skipping {some(names, 20)}: {why}", err=True)


def open_configured_store(config: Config, kinds: Iterable[type[Resource]], read_only: bool = False) -> BuiltinStore:
    with blaming(config, "store"):
        if config.has_default_store and not read_only:
            state_folder(config)
        return _open(config, kinds, read_only)


def store_to_look_at(config: Config, kinds: Iterable[type[Resource]]) -> BuiltinStore:
    """For a dry run, which must not create, migrate or reindex it. One that is not there yet is an empty one."""
    with blaming(config, "store"):
        try:
            return _open(config, kinds, read_only=True)
        except Fault as fault:
            if fault.code != "empty-store":
                raise
    return open_store("memory:", kinds)


def _open(config: Config, kinds: Iterable[type[Resource]], read_only: bool) -> BuiltinStore:
    url, timeout, log_size = config.settings.store, config.settings.lock_timeout, config.settings.log_size
    with warnings.catch_warnings(record=True) as heard:
        store = open_store(url, kinds, lock_timeout=timeout, read_only=read_only, log_size=log_size)
    for each in heard:
        warn(str(each.message))
    if unknown := store.unloaded_kinds():
        warn(f"passing over the stored objects of {', '.join(unknown)}; load their plugin")
    return store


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
