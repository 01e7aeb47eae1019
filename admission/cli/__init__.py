"""The `admission` command."""

import importlib
import logging
from collections import UserDict
from typing import Any

import click

from admission.cli._exit_status import GuardedGroup
from admission.cli._options import locating_options

__all__ = ["main"]

_NO_LOG = logging.NullHandler()


class _Commands(UserDict[str, Any]):
    """Each command's name, with that of its function. A short run has no time to import the others."""

    def __getitem__(self, name: str) -> Any:
        function = self.data[name]
        return getattr(importlib.import_module(f"{__name__}._{name}"), function)


_NAMES = ("validate", "audit", "migrate", "graph", "rules", "schema", "serve", "webhook", "config", "ddl")


@click.group(
    cls=GuardedGroup,
    commands=_Commands({name: name for name in _NAMES}, apply="apply_command"),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="admission")
@locating_options
def main() -> None:
    """Check, store and serve objects with one pipeline of rules.

    The exit status is 0 if everything is accepted, 1 if something is refused, and 2 if the command could not run.
    """
    # A report says where a rule crashed. Only the server keeps a log.
    logging.getLogger("admission").addHandler(_NO_LOG)
