import gc
from collections.abc import Sequence
from pathlib import Path

import click

from admission._core import Identity, Phase
from admission._yaml import files_in
from admission.cli._cluster import could_need_bundled_kinds
from admission.cli._errors import CannotRun, running
from admission.cli._exit_status import exit_with
from admission.cli._from_settings import resource_paths, tell_of_skipped, variables, wire
from admission.cli._options import RULES, Sources, identity_options, selecting_options, with_settings
from admission.cli._progress import ProgressLine
from admission.cli._reporting import format_option, show_report
from admission.config import Config
from admission.files import Report, load


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--resources", multiple=True, metavar="PATH", help="Another way to give one of the PATHS.")
@click.option("--against", multiple=True, metavar="PATH", help="Check the changes since this previous revision.")
@click.option("--explain", is_flag=True, help="Show which admissions ran on each object, and what they changed.")
@selecting_options
@format_option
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
    # Without them, a misspelt one of theirs would pass for another tool's document, and be skipped.
    bundled = skip_unknown or could_need_bundled_kinds(config, (*files, *against), exclude)

    def check(gateway: bool) -> Report:
        kinds, pipeline = wire(config, reads_files=True, exclude=exclude, bundled=bundled, gateway=gateway)
        tell_of_skipped(pipeline, Phase.REMOTE, "remote rules run only on a write")
        if not identity:
            tell_of_skipped(pipeline, Phase.GATE, "gates run only with --as")
        with running(), ProgressLine() as on_progress:
            return load(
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

    # The gateway kinds are a quarter of a short run. Files that have no finding without them have none with them.
    is_short = not (against or skip_unknown or explain) and _is_short_and_plain(config, files)
    report = check(gateway=not is_short)
    if is_short and report.findings:
        report = check(gateway=True)
    show_report(report, output, explain)
    gc.freeze()  # or Python would search all of it for garbage on the way out
    exit_with(report)


def _is_short_and_plain(config: Config, paths: Sequence[str]) -> bool:
    """Whether checking them twice would cost next to nothing, and call no code of the user's."""
    settings = config.settings
    if (
        settings.plugins
        or settings.rollouts
        or settings.crds
        or settings.policies
        or settings.kv_prober
        or settings.blob_prober
    ):
        return False
    try:
        files = [*map(Path, files_in(paths, ()))]
        return (
            "-" not in paths and all(map(Path.is_file, files)) and sum(each.stat().st_size for each in files) < 20_000
        )
    except OSError:
        return False
