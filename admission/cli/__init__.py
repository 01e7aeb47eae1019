"""The `admission` command."""

import logging

import click

from admission.cli._apply import apply_command
from admission.cli._audit import audit
from admission.cli._config import config
from admission.cli._ddl import ddl
from admission.cli._exit_status import GuardedGroup
from admission.cli._graph import graph
from admission.cli._migrate import migrate
from admission.cli._options import locating_options
from admission.cli._rules import rules_command
from admission.cli._schema import schema
from admission.cli._serve import serve
from admission.cli._validate import validate
from admission.cli._webhook import webhook

__all__ = ["main"]

_NO_LOG = logging.NullHandler()


@click.group(
    cls=GuardedGroup,
    commands=[validate, apply_command, audit, migrate, graph, rules_command, schema, serve, webhook, config, ddl],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="admission")
@locating_options
def main() -> None:
    """Check, store and serve resources with one pipeline of rules.

    The exit status is 0 if everything is accepted, 1 if something is refused, and 2 if the command could not run.
    """
    # A report says where a rule crashed. Only the server keeps a log.
    logging.getLogger("admission").addHandler(_NO_LOG)
