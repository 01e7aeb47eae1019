"""Reading and writing dotenv files. A `$` in them is only a `$`."""

import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from admission._yaml import Unreadable, read_text
from admission.config._settings import PREFIX


class ConfigError(Exception):
    """A mistake in the configuration. The message names the setting and its layer, never the value."""


def read_env_file(path: Path, layer: str, on_foreign_line: Callable[[str], object] | None = None) -> dict[str, str]:
    """A line that cannot be read is an error, or goes to `on_foreign_line` if it is no business of ours."""
    from dotenv.parser import parse_stream  # dotenv_values() passes over what it cannot read

    try:
        text = read_text(str(path))
    except Unreadable as error:
        raise ConfigError(f"{layer}, line {error.line + 1}: {error.message}") from None
    except OSError as error:
        raise ConfigError(f"{layer}: {error.strerror}") from None
    entries = {}
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        if binding.error or (binding.key is not None and binding.value is None):
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            setting = re.search(rf"{PREFIX}[A-Z_]*", written.partition("=")[0])
            # An open quote runs on to the next one, and takes the lines between with it.
            swallows_a_setting = re.search(rf"\n[ \t]*(?:export[ \t]+)?{PREFIX}", written)
            message = f"{layer}, line {line}: {f'{setting[0]} is ' if setting else ''}not written as NAME=value"
            if setting or swallows_a_setting or on_foreign_line is None:
                raise ConfigError(f"{message}; mind the quotes")
            on_foreign_line(message)
        elif binding.key is not None and binding.value is not None:
            entries[binding.key] = binding.value
    return entries


def write_env_file(entries: Mapping[str, str]) -> str:
    return "".join(f"{name}={_quoted(value)}\n" for name, value in entries.items())


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]*", value, re.ASCII):
        return value
    if not re.search(r"['\\\r\n]", value):
        return f"'{value}'"  # which a shell reads the same way
    return '"' + value.translate({ord("\\"): r"\\", ord('"'): r"\"", ord("\n"): r"\n", ord("\r"): r"\r"}) + '"'
