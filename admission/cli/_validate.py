import gc

import click

from admission._core import Identity
from admission.cli._cluster import reading_definitions
from admission.cli._errors import CannotRun, running
from admission.cli._exit_status import exit_with
from admission.cli._from_settings import Wiring, resource_paths, variables, wire
from admission.cli._options import (
    RULES,
    Command,
    Sources,
    format_option,
    identity_options,
    not_blank,
    selecting_options,
    with_settings,
)
from admission.cli._progress import ProgressLine
from admission.cli._reporting import REPORT_FORMATS, show_report
from admission.files import FileCheck, Selection, check_alone
from admission.kubernetes import Repository
from api_types._internal import DEFAULT_NAMESPACE


@click.command(cls=Command)
@click.argument("paths", nargs=-1)
@click.option("--resources", multiple=True, metavar="PATH", help="Another way to give one of the PATHS.")
@click.option("--against", multiple=True, metavar="PATH", help="Check the changes since this previous revision.")
@click.option("--explain", is_flag=True, help="Show which rules ran on each object, and what they changed.")
@click.option(
    "--kustomize", is_flag=True, help="Build each kustomization that no other includes, and check the result."
)
@click.option(
    "--namespace",
    default=DEFAULT_NAMESPACE,
    metavar="NAME",
    callback=not_blank,
    help="The namespace of a manifest that names none.",
)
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
    kustomize: bool,
    namespace: str,
    skip_unknown: bool,
    exclude: tuple[str, ...],
    output: str,
    identity: Identity | None,
) -> None:
    """Check the objects in files, folders or - (standard input).

    They are checked as one batch, so they may reference each other in any order. Nothing is stored.
    """
    config = sources.config()
    files = resource_paths(config, (*paths, *resources))
    if "-" in files and "-" in against:
        raise CannotRun("standard input can hold only one of the two revisions")
    gc.set_threshold(100_000)  # nearly all that is made is kept, and looking for garbage would take a fifth of the time
    selection, settings = Selection(files, skip_unknown, exclude, namespace=namespace), config.settings
    with reading_definitions():
        repository = Repository(selection, against, kustomize=kustomize, crds=settings.crds, policies=settings.policies)
        batches = [*repository.batches()]
    reports, wirings = [], dict[frozenset[int], Wiring]()
    for batch in batches:
        if (documents := frozenset(id(each.value) for each in batch.sources)) not in wirings:  # most have the same
            wirings[documents] = wire(config, reads_files=True, exclude=exclude, batch=batch)
        kinds, pipeline = wirings[documents]
        with running(), ProgressLine() as on_progress:
            run = FileCheck(batch.selection, kinds, settings.interpolate, variables(config), on_progress)
            reports.append((batch, check_alone(run, batch.previous, pipeline, identity)))
    report = repository.report(reports)
    show_report(report, output, explain)
    gc.freeze()  # or Python would search all of it for garbage on the way out
    exit_with(report)
