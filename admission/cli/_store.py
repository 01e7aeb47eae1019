"""The store that the settings name, and whether the loaded kinds and rules cover it."""

import warnings
from collections.abc import Iterable, Sequence

from admission._core import may_handle
from admission.cli._errors import CannotRun, blaming, running
from admission.cli._from_settings import Wiring
from admission.cli._options import warn
from admission.config import Config
from admission.control_plane import ControlPlane
from admission.files import BUNDLED_GROUPS
from admission.stores import BuiltinStore, open_store
from api_types import Resource
from fault import Fault
from fault._wording import some


def open_configured_store(
    config: Config, kinds: Iterable[type[Resource]], read_only: bool = False, migrating: bool = False
) -> BuiltinStore:
    with blaming(config, "store"):
        if config.has_default_store and not read_only:
            config.state_folder()
        return _open(config, kinds, read_only, migrating)


def store_to_look_at(config: Config, kinds: Iterable[type[Resource]]) -> BuiltinStore:
    """For a dry run, which must not create, migrate or reindex it. One that is not there yet is an empty one."""
    with blaming(config, "store"):
        try:
            return _open(config, kinds, read_only=True)
        except Fault as fault:
            if fault.code != "empty-store":
                raise
    return open_store("memory:", kinds)


def _open(config: Config, kinds: Iterable[type[Resource]], read_only: bool, migrating: bool = False) -> BuiltinStore:
    url, timeout, log_size = config.settings.store, config.settings.lock_timeout, config.settings.log_size
    with warnings.catch_warnings(record=True) as heard:
        store = open_store(
            url, kinds, lock_timeout=timeout, read_only=read_only, log_size=log_size, migrating=migrating
        )
    for each in heard:
        warn(str(each.message))
    return store


def plane_on(store: BuiltinStore, wiring: Wiring, retire: Sequence[str]) -> ControlPlane:
    """Stop if a rule that has guarded a kind in the store is missing, as when a plugin is forgotten."""
    with running():
        for kind in wiring.kinds:
            present = (each.name for each in wiring.pipeline.stages if may_handle(each.admission, kind))
            if missing := sorted({*store.recorded_rules(kind)} - {*present, *retire}):
                problem = f"{kind.kind} is guarded in this store by rules that are not loaded: {some(missing, 20)}"
                raise CannotRun(f"{problem}; load their plugin, or drop each for good with --retire NAME")
        store.retire_rules(retire)
        return ControlPlane(store, wiring.pipeline)


def warn_of_unloaded(store: BuiltinStore) -> None:
    if unloaded := store.unloaded_kinds():
        warn(_not_loaded(unloaded))


def require_loaded(store: BuiltinStore, exclude: Sequence[str]) -> Sequence[str]:
    """Stop unless every stored kind is loaded or excluded by name. Returns those that are excluded."""

    def is_excluded(name: str) -> bool:
        group, _, kind = name.rpartition("/")
        return not {name, kind, f"{kind}.{group}"}.isdisjoint(exclude)

    unloaded = store.unloaded_kinds()
    if missed := [name for name in unloaded if not is_excluded(name)]:
        raise CannotRun(f"{_not_loaded(missed)}, or go on without them with --exclude KIND")
    return unloaded


def _not_loaded(names: Sequence[str]) -> str:
    are_bundled = {name.partition("/")[0] in BUNDLED_GROUPS for name in names}
    steps = ("add --builtin" if each else "load their plugin" for each in sorted(are_bundled))
    return f"the store has objects of kinds that are not loaded: {', '.join(names)}; {' and '.join(steps)}"
