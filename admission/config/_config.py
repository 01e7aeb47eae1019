"""Settings resolved from their layers."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from admission.config._env_file import ConfigError
from admission.config._layers import (
    LOCAL,
    PORTABLE,
    PROFILE,
    Layer,
    checked,
    file_layers,
    frozen_layer,
    names_of_profiles,
    parse,
    strongest,
    without_service_links,
)
from admission.config._setting_types import PLACEHOLDER, is_blank
from admission.config._settings import PREFIX, SETTINGS, Settings, attribute, default_store, name_of_folder
from admission.config._state import make_state_folder, own_stores

_NAME, _STORE = f"{PREFIX}NAME", f"{PREFIX}STORE"


class Resolved(NamedTuple):
    text: str | None
    """With any relative path starting at the configuration folder."""
    source: str
    secret: bool
    value: Any
    """Parsed, with any relative path starting at the working directory."""


class Config:
    """The settings of one folder. Raises ConfigError."""

    def __init__(self, folder: Path, layers: list[Layer]) -> None:
        self.folder, self._layers = folder, layers
        named = self._resolve(_NAME, name_of_folder(folder.resolve().name))
        given = [layer.entries[_NAME] for layer in layers if _NAME in layer.entries]
        self._own_stores = own_stores(folder, lambda: [*given, *names_of_profiles(folder)])
        self._is_named = named.source != "derived"
        self._store_names = [*given, *self._own_stores, named.value]
        self.resolved = {variable: self._resolve(variable, named.value) for variable in SETTINGS}
        if not self._is_named:
            self.resolved[_STORE] = self._resolve(_STORE, self._own_stores[0])
        self.settings = Settings(**{attribute(variable): each.value for variable, each in self.resolved.items()})
        if self.settings.port == self.settings.metrics_port != 0:
            raise self.conflict("port", "metrics_port", "are the same port")

    def _resolve(self, variable: str, name: str) -> Resolved:
        """An empty value sets a setting back to its default, over whatever a weaker layer says."""
        setting = SETTINGS[variable]
        if (layer := strongest(variable, self._layers)) and (text := layer.entries[variable]):
            value = parse(variable, text, layer.name)
            elsewhere = layer.from_caller and self.folder.resolve() != Path.cwd().resolve()
            placed = setting.type.under(value, Path.cwd() if elsewhere else self.folder)
            if elsewhere and placed != value:
                text = placed if isinstance(placed, str) else ",".join(placed)
            return Resolved(text, layer.name, setting.is_secret(text), placed)
        default = setting.default(name) if callable(setting.default) else setting.default
        value = None if default is None else setting.type.under(setting.type.parse(default), self.folder)
        return Resolved(default, "derived" if callable(setting.default) else "default", False, value)

    @property
    def has_default_store(self) -> bool:
        """Also when a frozen file spells it out, and the caller then gives another name."""
        return self.resolved[_STORE].text in [default_store(name) for name in self._store_names]

    def check_store(self) -> None:
        """Refuse what would start a new store by accident."""
        layer, store = strongest(_STORE, self._layers), self.resolved[_STORE]
        if layer and not layer.entries[_STORE]:
            advice = "give it a URL or, for the folder's own store, remove it"
            raise ConfigError(f"{_STORE} (from {layer.name}) is empty; {advice}")
        if layer and store.value.startswith("sqlite:") and PLACEHOLDER.search(store.text or ""):
            raise ConfigError(
                f"{self.named('store')} holds a placeholder, which nothing replaces; write the path itself"
            )
        if not (layer or self._is_named) and len(self._own_stores) > 1:
            stores = ", ".join(map(default_store, self._own_stores))
            raise ConfigError(f"none of the folder's stores has its name; set {_STORE} to one of {stores}")

    def state_folder(self) -> Path:
        """Made when first needed."""
        return make_state_folder(self.folder, self._own_stores)

    def named(self, setting: str) -> str:
        """A setting and its layer, for a message."""
        variable = PREFIX + setting.upper()
        return f"{variable} (from {self.resolved[variable].source})"

    def conflict(self, one: str, other: str, problem: str) -> ConfigError:
        return ConfigError(f"{self.named(one)} and {self.named(other)} {problem}")

    def local_entries(self) -> Mapping[str, str]:
        """All that `.env` sets, settings or not."""
        return next((layer.entries for layer in self._layers if layer.name == LOCAL), {})

    def snapshot(self) -> dict[str, str]:
        """Every setting that has a value and is no secret."""
        resolved = self.resolved.items()
        return {
            variable: each.text for variable, each in resolved if each.text and not each.secret and variable != PORTABLE
        }

    def left_out(self) -> list[str]:
        """The names of what is set here and is in no snapshot."""
        secrets = (variable for variable, each in self.resolved.items() if each.secret)
        return sorted({*secrets, *(name for name in self.local_entries() if name not in SETTINGS)})


def configure(
    folder: Path,
    frozen: Path | None,
    environment: Mapping[str, str] | None,
    flags: Mapping[str, str],
    warn: Callable[[str], object],
    uses_store: bool = False,
) -> Config:
    """With no `environment`, as any machine would resolve it: without `.env` too."""
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder")
    caller = [
        checked(Layer("environment", without_service_links(environment or {}), True), warn),
        Layer("flag", flags, True),
    ]
    files = (
        [frozen_layer(frozen, caller, warn)] if frozen else file_layers(folder, caller, environment is not None, warn)
    )
    config = Config(folder, layers := [*files, *caller])
    if uses_store:
        config.check_store()
    for message in _not_filled_in(layers):
        warn(message)
    return config


def _not_filled_in(layers: list[Layer]) -> Iterator[str]:
    """What an unset variable leaves in a template. It could drop a plugin or a limit."""
    for variable in SETTINGS:
        given = [(layer.name, layer.entries[variable]) for layer in layers if variable in layer.entries]
        if not given or variable == PROFILE:
            continue
        (source, text), hidden = given[-1], [name for name, text in given if not is_blank(text)]
        if is_blank(text) and hidden:
            yield f"{variable} (from {source}) is empty, so the value in {hidden[-1]} is not used"
        elif PLACEHOLDER.search(text):
            yield f"{variable} (from {source}) seems to hold a placeholder, which is taken as it is written"
