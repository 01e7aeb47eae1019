import contextlib
import sys

import click

from admission.cli._errors import running
from admission.cli._reporting import FORMATS, show_report
from admission.cli._wiring import plugin_option, wire


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--format", "output", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--explain", is_flag=True, help="Show which admissions ran on each object, and what they changed.")
@plugin_option
def validate(paths: tuple[str, ...], output: str, explain: bool, plugins: tuple[str, ...]) -> None:
    """Judge files, folders or - (standard input) as one set. Nothing is stored."""
    from admission.files import load

    kinds, pipeline = wire(plugins)
    with running(), contextlib.redirect_stdout(sys.stderr):  # a rule's print() must not spoil the report
        report = load(paths, kinds, pipeline)
    show_report(report, output, explain)
    sys.exit(0 if report.ok else 1)
