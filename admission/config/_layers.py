"""Where settings come from, weakest first."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from admission.config._env_file import ConfigError, read_env_file
from admission.config._settings import PREFIX, SETTINGS
from fault._wording import closest, quote

COMMITTED, LOCAL, PROFILES = "admission.env", ".env", "env.d"
NO_PROFILE = "default"
PROFILE, PORTABLE = f"{PREFIX}PROFILE", f"{PREFIX}PORTABLE"


class Layer(NamedTuple):
    name: str
    entries: Mapping[str, str]
    from_caller: bool = False
    """Its relative paths start at the working directory, not at the configuration folder."""


def strongest(variable: str, layers: list[Layer]) -> Layer | None:
    return next((layer for layer in reversed(layers) if variable in layer.entries), None)


def parse(variable: str, text: str, source: str) -> object:
    try:
        return SETTINGS[variable].type.parse(text)
    except ValueError as error:
        raise ConfigError(f"{variable} (from {source}) {error}") from None


def profiles(folder: Path) -> list[str]:
    return sorted(path.stem for path in (folder / PROFILES).glob("[!.]*.env") if path.is_file())


def file_layers(folder: Path, caller: list[Layer], local: bool, warn: Callable[[str], object]) -> list[Layer]:
    """The committed file, the profile and, if `local` and not switched off, `.env`."""
    committed, machine = _read(folder, COMMITTED), []
    chooser = strongest(PORTABLE, [*committed, *caller])
    if local and not (chooser and parse(PORTABLE, chooser.entries[PORTABLE] or "0", chooser.name)):
        machine = _read(folder, LOCAL, warn)
    profile = _profile(folder, strongest(PROFILE, [*committed, *machine, *caller]))
    for variable, too_late in ((PROFILE, profile), (PORTABLE, profile + machine)):
        if layer := strongest(variable, too_late):
            raise ConfigError(
                f"{variable} (from {layer.name}) decides whether that file is read, so it cannot be in it"
            )
    return [*committed, *profile, *machine]


def _profile(folder: Path, chooser: Layer | None) -> list[Layer]:
    known = profiles(folder)
    name = chooser.entries[PROFILE] if chooser else ""
    if name in known:
        return _read(folder, f"{PROFILES}/{name}.env")
    if chooser and name not in ("", NO_PROFILE):
        listed = f"the profiles are {', '.join(known)}" if known else f"{PROFILES}/ holds none"
        raise ConfigError(f"{PROFILE} (from {chooser.name}) names unknown profile {quote(name)}; {listed}")
    return []


def _read(folder: Path, name: str, warn: Callable[[str], object] | None = None) -> list[Layer]:
    path = folder / name
    # A folder called .env is someone's virtual environment.
    return [file_layer(path, name, warn)] if path.exists() and not path.is_dir() else []


def file_layer(path: Path, name: str, warn: Callable[[str], object] | None = None) -> Layer:
    return checked(Layer(name, read_env_file(path, name, warn)), warn)


def checked(layer: Layer, warn: Callable[[str], object] | None) -> Layer:
    """An unknown setting is an error or, given `warn`, a warning."""
    for variable in layer.entries:
        if variable.upper().startswith(PREFIX) and variable not in SETTINGS:
            guess = closest(variable[len(PREFIX) :], (name.removeprefix(PREFIX) for name in SETTINGS))
            message = (
                f"{variable} (from {layer.name}) is not a setting{f'; did you mean {PREFIX}{guess}?' if guess else ''}"
            )
            if warn is None:
                raise ConfigError(message)
            warn(message)
    return layer
