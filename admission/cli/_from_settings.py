"""From settings to the kinds, the pipeline and the files that every command runs with."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from admission._core import Mode, Pipeline, Review, Rollout, stages_of, why_idle
from admission._declared import with_declared_rules
from admission._yaml import STDIN
from admission.cli._cluster import cluster_plugin
from admission.cli._errors import CannotRun, blaming, starting_up
from admission.cli._options import warn
from admission.cli._plugins import Plugin, load_plugins
from admission.config import Config
from admission.files import BUNDLED_ADVICE
from admission.kubernetes import Batch
from api_types import Resource
from api_types._internal import Kinds, kind_info
from fault._wording import hint, quote

_BUNDLED_MODULES = ("api_types.v1alpha1", "api_types.gateway")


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
    batch: Batch | None = None,
) -> Wiring:
    """A command that `serves` goes without the kinds of Kubernetes' core group, which has no place under /apis.

    Kubernetes' own kinds are loaded with no flag if the files of a `batch` hold any.
    """
    with blaming(config, "plugins"):
        plugins = load_plugins(config.settings.plugins, config.folder)
    defaults: list[Plugin] = []
    if _wants_bundled(config, plugins):
        from admission.cli._bundled import bundled_plugins

        defaults = bundled_plugins(config)
    may_need_bundled = not defaults and not sys.modules.keys().isdisjoint(_BUNDLED_MODULES)
    with starting_up(BUNDLED_ADVICE if may_need_bundled else ""):
        cluster = cluster_plugin(config, [*defaults, *plugins], reads_files, exclude, batch)
        _leave_names_to(cluster, defaults)
        plugins = [*defaults, *plugins, cluster]
        kinds = tuple(Kinds(kind for plugin in plugins for kind in plugin.kinds))
        kinds = tuple(kind for kind in kinds if kind.gvk.group or not (serves and kind_info(kind).follows_kubernetes))
        admissions = with_declared_rules(kinds, (each for plugin in plugins for each in plugin.admissions))
        names = [each.name for each in admissions]
        for name in (name for name in config.settings.rollouts if name not in names):
            advice = hint(name, names) + ("" if defaults else " (if it is a bundled rule, add --builtin)")
            raise CannotRun(f"{config.named('rollouts')} names unknown rule {quote(name)}{advice}")
        rollouts = dict(config.settings.rollouts)
        for stage in stages_of(admissions, rollouts):
            # A folder of policies is often shared by clusters that have other kinds.
            if stage.admission in cluster.admissions and (idle := why_idle(stage, kinds)):
                warn(idle)
                rollouts[stage.name] = Rollout(Mode.OFF)
        return Wiring(kinds, Pipeline(admissions, rollouts=rollouts, observers=observers, kinds=kinds))


def _wants_bundled(config: Config, plugins: Sequence[Plugin]) -> bool:
    if (asked := config.settings.builtin) is not None:
        return asked
    are_bundled = {
        getattr(kind, "__module__", "").startswith(_BUNDLED_MODULES) for each in plugins for kind in each.kinds
    }
    has_others = False in are_bundled or bool(config.settings.crds or config.settings.policies)
    if has_others and True in are_bundled:
        raise CannotRun(
            "a plugin lists a bundled kind; add --builtin for that kind's rules, or --no-builtin to go without"
        )
    return not has_others


def _leave_names_to(cluster: Plugin, defaults: Sequence[Plugin]) -> None:
    """A cluster's policies were named with no thought of the bundled rules."""
    taken = {each.name for each in cluster.admissions}
    for rule in (each for plugin in defaults for each in plugin.admissions if each.name in taken):
        rule.name = f"bundled-{rule.name}"  # type: ignore[misc]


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
