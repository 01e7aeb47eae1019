"""Where settings come from, weakest first."""

import contextlib
import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from admission.config._env_file import ConfigError, read_env_file
from admission.config._settings import PREFIX, SETTINGS
from fault._wording import closest, quote

COMMITTED, LOCAL, PROFILES = "admission.env", ".env", "env.d"
NO_PROFILE = "default"
PROFILE, PORTABLE = f"{PREFIX}PROFILE", f"{PREFIX}PORTABLE"
_VITAL = ("STORE", "PROFILE", "PLUGINS", "CRDS", "POLICIES")
"""Without one of these, a command would go on with another store or with fewer rules."""
_FOR_STORE = re.compile(r"(?:STORE|STORAGE|DATABASE|DB)(?:_?(?:URL|URI|DSN))?")
_LINK_NAME = re.compile(r"\w+_(?:SERVICE_HOST|SERVICE_PORT(?:_\w+)?|PORT_[0-9]+_(?:TCP|UDP|SCTP)(?:_[A-Z]+)?)")
_LINK_VALUE = re.compile(r"(?:tcp|udp|sctp)://")


class Layer(NamedTuple):
    name: str
    entries: Mapping[str, str]
    from_caller: bool = False
    """Its relative paths start at the working directory, not at the configuration folder."""


def without_service_links(environment: Mapping[str, str]) -> dict[str, str]:
    """Kubernetes gives a pod variables for each Service, such as ADMISSION_PORT=tcp://... for one named admission."""
    return {
        name: value
        for name, value in environment.items()
        if not (_LINK_NAME.fullmatch(name) or (name.endswith("_PORT") and _LINK_VALUE.match(value)))
    }


def strongest(variable: str, layers: list[Layer]) -> Layer | None:
    return next((layer for layer in reversed(layers) if variable in layer.entries), None)


def parse(variable: str, text: str, source: str) -> object:
    try:
        if re.search("[\0\ud800-\udfff]", text):
            raise ValueError("must be UTF-8 text, with no NUL")
        return SETTINGS[variable].type.parse(text)
    except ValueError as error:
        raise ConfigError(f"{variable} (from {source}) {error}") from None


def profiles(folder: Path) -> list[str]:
    return sorted(path.stem for path in (folder / PROFILES).glob("[!.]*.env") if path.is_file())


def names_of_profiles(folder: Path) -> Iterator[str]:
    """The names that they give their environments."""
    for file in (f"{PROFILES}/{name}.env" for name in profiles(folder)):
        with contextlib.suppress(ConfigError):  # it is reported when that profile is chosen
            yield read_env_file(folder / file, file).get(f"{PREFIX}NAME", "")


def file_layers(folder: Path, caller: list[Layer], local: bool, warn: Callable[[str], object]) -> list[Layer]:
    """The committed file, the profile and, if `local` and not switched off, `.env`."""
    committed, machine = _read(folder, COMMITTED, warn), []
    chooser = strongest(PORTABLE, [*committed, *caller])
    if local and not (chooser and parse(PORTABLE, chooser.entries[PORTABLE] or "0", chooser.name)):
        machine = _read(folder, LOCAL, warn)
    profile = _profile(folder, strongest(PROFILE, [*committed, *machine, *caller]), warn)
    for variable, too_late in ((PROFILE, profile), (PORTABLE, profile + machine)):
        layer = strongest(variable, too_late)
        if layer and layer.name != f"{PROFILES}/{layer.entries[variable]}.env":  # a profile may name itself
            raise ConfigError(
                f"{variable} (from {layer.name}) decides whether that file is read, so it cannot be in it"
            )
    return [*committed, *profile, *machine]


def _profile(folder: Path, chooser: Layer | None, warn: Callable[[str], object]) -> list[Layer]:
    known = profiles(folder)
    name = chooser.entries[PROFILE] if chooser else ""
    if name in known:
        return _read(folder, f"{PROFILES}/{name}.env", warn)
    if chooser and name not in ("", NO_PROFILE):
        listed = f"the profiles are {', '.join(known)}" if known else f"{PROFILES}/ holds none"
        raise ConfigError(f"{PROFILE} (from {chooser.name}) names unknown profile {quote(name)}; {listed}")
    return []


def _read(folder: Path, name: str, warn: Callable[[str], object]) -> list[Layer]:
    path = folder / name
    if not (path.exists() or path.is_symlink()):
        return []
    if name != LOCAL:
        return [_shared_layer(path, name, warn)]
    # A folder called .env is someone's virtual environment.
    return [] if path.is_dir() else [checked(Layer(name, read_env_file(path, name, warn)), warn)]


def frozen_layer(path: Path, caller: list[Layer], warn: Callable[[str], object]) -> Layer:
    layer = _shared_layer(path, str(path), warn)
    if not layer.entries:  # as a freeze that failed leaves it
        raise ConfigError(f"{layer.name} holds no settings; write it with admission config freeze")
    if (chooser := strongest(PROFILE, caller)) and chooser.entries[PROFILE] not in ("", layer.entries.get(PROFILE)):
        warn(f"{PROFILE} (from {chooser.name}) has no effect, since {layer.name} replaces the profiles")
    return layer


def _shared_layer(path: Path, name: str, warn: Callable[[str], object]) -> Layer:
    """A file that travels between machines holds settings and nothing else."""
    layer = checked(Layer(name, read_env_file(path, name)), None)
    for variable in layer.entries:
        if variable not in SETTINGS:
            warn(f"{variable} (from {name}) has no effect: a setting starts with {PREFIX}; variables go in {LOCAL}")
    return layer


def checked(layer: Layer, warn: Callable[[str], object] | None) -> Layer:
    """An unknown setting is an error or, given `warn` and unless it may stand for a vital one, a warning."""
    for variable in (each for each in layer.entries if each not in SETTINGS):
        name = variable.upper().removeprefix(PREFIX)
        if variable.upper().startswith(PREFIX):
            known = (each.removeprefix(PREFIX) for each in SETTINGS)
            guess = "STORE" if _FOR_STORE.fullmatch(name) else closest(name, known)
        elif difflib.get_close_matches(name, [f"{PREFIX}STORE"], cutoff=0.9):  # the slip is in the prefix
            guess = "STORE"
        else:
            continue
        message = (
            f"{variable} (from {layer.name}) is not a setting{f'; did you mean {PREFIX}{guess}?' if guess else ''}"
        )
        if warn is None or guess in _VITAL:
            raise ConfigError(message)
        warn(message)
    return layer
