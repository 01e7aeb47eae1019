"""The types that a setting may have. A parser raises ValueError, and never quotes the text: it may be secret."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from admission._core import Mode, Rollout
from api_types._internal import DNS_LABEL

_SQLITE = "sqlite:///"
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
PLACEHOLDER = re.compile(r"\$\{|\$\(\w+\)")
"""What a shell, a template or Kubernetes should have replaced."""


class Type(NamedTuple):
    label: str
    parse: Callable[[str], Any]
    rebase: Callable[[str, Path], str] = lambda text, folder: text
    """A value, or one item of it, with its relative path put under a folder."""

    def under(self, value: Any, folder: Path) -> Any:
        if isinstance(value, tuple):
            return tuple(self.rebase(each, folder) for each in value)
        return self.rebase(value, folder) if isinstance(value, str) else value


def _matching(regex: str, need: str, convert: Callable[[str], Any] = str) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not re.fullmatch(regex, text):
            raise ValueError(f"must be {need}")
        return convert(text)

    return parse


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise ValueError("must be a port, from 0 to 65535")
    return int(text)


def _switch(text: str) -> bool:
    if text.lower() not in (*_YES, *_NO):
        raise ValueError("must be true or false, or 1 or 0")
    return text.lower() in _YES


def _items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


def is_blank(text: str) -> bool:
    return not _items(text)


def _rollouts(text: str) -> dict[str, Rollout]:
    """A selector that was never filled in would select nothing, or exempt whoever has no name."""
    rollouts = _parse_rollouts(text)
    for each in rollouts.values():
        names = (*each.namespaces, *each.exempt_namespaces, *each.exempt_subjects, *each.exempt_groups)
        if not all(isinstance(name, str) and name.strip() for name in names):
            raise ValueError("has a blank namespace, subject or group; fill it in or remove it")
        if PLACEHOLDER.search(str((*names, each.labels))) or any("$" in name for name in each.namespaces):
            raise ValueError("holds a placeholder such as ${NAME}, which nothing replaces; write the value itself")
    return rollouts


def _parse_rollouts(text: str) -> dict[str, Rollout]:
    try:
        if text.lstrip().startswith("{"):
            rollouts = {name: Rollout(**options) for name, options in json.loads(text).items()}
            if not all(isinstance(each.ratchet, bool) for each in rollouts.values()):
                raise TypeError  # "false" would count as true
            return rollouts
        pairs = (map(str.strip, item.split("=")) for item in _items(text))
        return {name: Rollout(Mode(mode.lower())) for name, mode in pairs}
    except (TypeError, ValueError, AttributeError, RecursionError):
        need = f"NAME=MODE, with a mode of {', '.join(Mode)}, or a JSON object of Rollout options by name"
        raise ValueError(f"must be {need}") from None


def _rebase_path(text: str, folder: Path) -> str:
    home = os.path.expanduser(text)  # noqa: PTH111 - pathlib raises on a name such as ~draft.yaml
    return text if text == "-" else str(folder / home)


def is_file_name(module: str) -> bool:
    return module.endswith(".py") or Path(module).name != module


def _rebase_module(text: str, folder: Path) -> str:
    if not is_file_name(text):
        return text
    return path if is_file_name(path := _rebase_path(text, folder)) else f".{os.sep}{path}"


def _rebase_object(text: str, folder: Path) -> str:
    module, colon, attribute = text.rpartition(":")
    return _rebase_module(module, folder) + colon + attribute


def _rebase_store(text: str, folder: Path) -> str:
    path = text.removeprefix(_SQLITE)
    return _SQLITE + _rebase_path(path, folder) if path not in (text, "", ":memory:") else text


def holds_password(url: str) -> bool:
    """Errs towards yes: a password that breaks the URL's syntax is still a password."""
    rest = "" if url.startswith(_SQLITE) else url.partition("://")[2]
    return "@" in rest.partition(":")[2] or "%" in rest.partition("?")[2] or bool(re.search(r"(?i)password\s*=", rest))


HOST = Type("HOST", _matching(r"[\w.:%-]+", "a host name or an IP address"))
LABEL = Type("NAME", _matching(DNS_LABEL.regex, str(DNS_LABEL.meaning)))
PROFILE_NAME = Type("NAME", str)
TOKEN = Type("TOKEN", _matching(r"[!-~]+", "printable ASCII with no spaces"))
INTEGER = Type("N", _matching(r"[-+]?[0-9]{1,18}", "a whole number, in digits only", int))
COUNT = Type("N", _matching(r"[1-9][0-9]{0,8}", "a whole number from 1 to 999999999", int))
SECONDS = Type("SECONDS", _matching(r"[0-9]{1,5}(?:\.[0-9]+)?", "a number of seconds, such as 10 or 0.5", float))
PORT = Type("PORT", _port)
SWITCH = Type("BOOLEAN", _switch)
LEVEL = Type("LEVEL", _matching(r"(?i)debug|info|warning|error", "debug, info, warning or error", str.lower))
VERSION = Type("VERSION", _matching(r"v?[0-9]+\.[0-9]+\S*", "a version, such as 1.34"))
PATH = Type("PATH", str, _rebase_path)
PATHS = Type("PATH", _items, _rebase_path)
STORE = Type(
    "URL",
    _matching(r"(?s)memory:|sqlite:///.+|postgres(?:ql)?://.*", "memory:, sqlite:///PATH or postgresql://..."),
    _rebase_store,
)
MODULES = Type("MODULE_OR_FILE", _items, _rebase_module)
OBJECT = Type("MODULE:NAME", _matching(r".+:\w+", "MODULE_OR_FILE:NAME, such as probers.py:keys"), _rebase_object)
ROLLOUTS = Type("NAME=MODE", _rollouts)
