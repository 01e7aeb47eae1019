"""Layered settings. Only the command reads them, so nothing here is public."""

from admission.config._config import Config, Resolved, configure
from admission.config._env_file import ConfigError, write_env_file
from admission.config._layers import NO_PROFILE, PROFILE, profiles
from admission.config._settings import PREFIX, SETTINGS, STATE_FOLDER, attribute, flag_of
from admission.config._values import ROLLOUTS, is_file_name

__all__ = [
    "NO_PROFILE",
    "PREFIX",
    "PROFILE",
    "ROLLOUTS",
    "SETTINGS",
    "STATE_FOLDER",
    "Config",
    "ConfigError",
    "Resolved",
    "attribute",
    "configure",
    "flag_of",
    "is_file_name",
    "profiles",
    "write_env_file",
]
