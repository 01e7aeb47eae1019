from collections import Counter
from typing import Any

import click

from admission._core import Identity, Review
from admission.cli._errors import CannotRun, os_reason, running
from admission.cli._exit_status import exit_with
from admission.cli._from_settings import resource_paths, variables, wire
from admission.cli._options import (
    RULES,
    WRITING,
    Command,
    Sources,
    format_option,
    identity_options,
    retiring,
    selecting_options,
    with_settings,
)
from admission.cli._progress import ProgressLine
from admission.cli._reporting import (
    FOR_CI,
    REPORT_FORMATS,
    as_json,
    echo_json,
    identity_of,
    show_findings,
    show_notes,
    show_report,
    skipped_note,
)
from admission.cli._store import open_configured_store, plane_on, store_to_look_at, warn_of_unloaded
from admission.files import Report, apply, inert
from api_types._internal import describe


@click.command("apply", cls=Command)
@click.argument("paths", nargs=-1)
@click.option(
    "--prune",
    is_flag=True,
    help="Delete what files created and no longer have, within the namespaces and collections that they mention.",
)
@click.option("--dry-run", is_flag=True, help="Check and report, but store nothing.")
@click.option("--force", is_flag=True, help="Also replace or prune the stored objects that no longer fit their class.")
@retiring
@selecting_options
@format_option(*REPORT_FORMATS)
@identity_options
@with_settings(*WRITING, "interpolate", *RULES)
def apply_command(
    sources: Sources,
    paths: tuple[str, ...],
    prune: bool,
    dry_run: bool,
    force: bool,
    retire: tuple[str, ...],
    skip_unknown: bool,
    exclude: tuple[str, ...],
    output: str,
    identity: Identity | None,
) -> None:
    """Write the objects in files, folders or - (standard input) to the store.

    They are checked as one batch. If any of them is refused, nothing is written.
    """
    if prune and exclude:
        raise CannotRun("--prune would delete what the files of --exclude hold; name the paths to apply instead")
    config = sources.config()
    files = resource_paths(config, paths)
    kinds, _ = wiring = wire(config, reads_files=True, exclude=exclude)
    opened = (store_to_look_at if dry_run else open_configured_store)(config, kinds)
    with opened as store, running(), ProgressLine() as on_progress:
        warn_of_unloaded(store)
        report = apply(
            files,
            kinds,
            plane_on(store, wiring, retire),
            prune=prune,
            dry_run=dry_run,
            force=force,
            skip_unknown=skip_unknown,
            exclude=exclude,
            interpolate=config.settings.interpolate,
            variables=variables(config),
            on_progress=on_progress,
            identity=identity,
        )
    try:
        _show(report, dry_run, output)
    except OSError as error:
        stored = "the changes are stored" if report.ok and not dry_run else "nothing is stored"
        raise CannotRun(f"{stored}, but the report cannot be printed: {os_reason(error)}") from None
    exit_with(report)


def _show(report: Report, dry_run: bool, output: str) -> None:
    done = [(_action(review), review.request.key) for review in report.reviews if report.ok]
    if output == "json":
        changes = [identity_of(report, key) | {"action": action} for action, key in done]
        echo_json(as_json(report) | {"dryRun": dry_run, "changes": changes})
    elif report.ok and output not in FOR_CI:
        show_findings(report.findings, output)
        show_notes(report, output)
        lines = [f"{action} {describe(report.key_as_written(key))}" for action, key in done]
        tally = ", ".join(f"{count} {action}" for action, count in Counter(action for action, _ in done).items())
        summary = f"ok: {tally or 'nothing to do'}{skipped_note(report)}{' (dry run)' if dry_run else ''}"
        click.echo(inert("\n".join((*lines, summary))))
    else:
        show_report(report, output)


def _action(review: Review[Any]) -> str:
    old, new = review.request.old, review.object
    if old is None or new is None:
        return "created" if old is None else "deleted"
    return "unchanged" if new is old else "changed"
