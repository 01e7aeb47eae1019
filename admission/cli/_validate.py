import gc

import click

from admission._core import Identity
from admission.cli._errors import CannotRun, running
from admission.cli._exit_status import exit_with
from admission.cli._from_settings import resource_paths, variables, wire
from admission.cli._options import (
    RULES,
    Command,
    Sources,
    format_option,
    identity_options,
    selecting_options,
    with_settings,
)
from admission.cli._progress import ProgressLine
from admission.cli._reporting import REPORT_FORMATS, show_report
from admission.files import load


@click.command(cls=Command)
@click.argument("paths", nargs=-1)
@click.option("--resources", multiple=True, metavar="PATH", help="Another way to give one of the PATHS.")
@click.option("--against", multiple=True, metavar="PATH", help="Check the changes since this previous revision.")
@click.option("--explain", is_flag=True, help="Show which admissions ran on each object, and what they changed.")
@selecting_options
@format_option(*REPORT_FORMATS)
@identity_options
@with_settings("interpolate", *RULES)
def validate(
    sources: Sources,
    paths: tuple[str, ...],
    resources: tuple[str, ...],
    against: tuple[str, ...],
    explain: bool,
    skip_unknown: bool,
    exclude: tuple[str, ...],
    output: str,
    identity: Identity | None,
) -> None:
    """Check the resources in files, folders or - (standard input).

    They are checked as one batch, so they may reference each other in any order. Nothing is stored.
    """
    config = sources.config()
    files = resource_paths(config, (*paths, *resources))
    if "-" in files and "-" in against:
        raise CannotRun("standard input can hold only one of the two revisions")
    gc.set_threshold(100_000)  # nearly all that is made is kept, and looking for garbage would take a fifth of the time
    kinds, pipeline = wire(config, reads_files=True, exclude=exclude, checked=(*files, *against))
    with running(), ProgressLine() as on_progress:
        report = load(
            files,
            kinds,
            pipeline,
            against=against or None,
            skip_unknown=skip_unknown,
            exclude=exclude,
            interpolate=config.settings.interpolate,
            variables=variables(config),
            on_progress=on_progress,
            identity=identity,
        )
    show_report(report, output, explain)
    gc.freeze()  # or Python would search all of it for garbage on the way out
    exit_with(report)
