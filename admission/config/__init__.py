"""Layered settings. Only the command reads them, so nothing here is public."""

from admission.config._config import Config as Config, Resolved as Resolved, configure as configure
from admission.config._env_file import ConfigError as ConfigError, write_env_file as write_env_file
from admission.config._layers import NO_PROFILE as NO_PROFILE, PROFILE as PROFILE, profiles as profiles
from admission.config._setting_types import ROLLOUTS as ROLLOUTS, is_blank as is_blank, is_file_name as is_file_name
from admission.config._settings import (
    PREFIX as PREFIX,
    SETTINGS as SETTINGS,
    attribute as attribute,
    flag_of as flag_of,
)
