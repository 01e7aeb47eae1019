"""The `admission` command: the only place that wires everything together."""

import click

from admission.cli._schema import schema
from admission.cli._validate import validate

__all__ = ["main"]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="admission")
def main() -> None:
    """The write path for control planes.

    Exits 0 when all is accepted, 1 when something is refused, and 2 when it could not run.
    """


for command in (validate, schema):
    main.add_command(command)
