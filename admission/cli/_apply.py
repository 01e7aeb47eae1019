import sys
from collections import Counter

import click

from admission.cli._errors import running
from admission.cli._options import RULES, STORE, Sources, with_settings
from admission.cli._progress import progress
from admission.cli._reporting import as_json, echo_json, format_option, identity_of, show_findings, show_report
from admission.cli._wiring import open_configured_store, resource_paths, store_to_look_at, variables, wire
from admission.files import Judging, apply_files
from api_types._internal import describe


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--prune", is_flag=True, help="Delete what the files lack, in the namespaces and collections they name.")
@click.option("--dry-run", is_flag=True, help="Judge and report, but store nothing.")
@format_option
@with_settings(*STORE, "interpolate", *RULES)
def apply(sources: Sources, paths: tuple[str, ...], prune: bool, dry_run: bool, output: str) -> None:
    """Write files, folders or - (standard input) to the store: all of it, or nothing."""
    config = sources.config()
    files = resource_paths(config, paths)
    kinds, pipeline = wire(config)
    with running(), progress() as on_progress:
        run = Judging(files, kinds, config.settings.interpolate, variables(config), on_progress)
        with (store_to_look_at if dry_run else open_configured_store)(config, kinds) as store:
            report, done = apply_files(run, store, pipeline, prune=prune, dry_run=dry_run)
    if output == "json":
        changes = [identity_of(report, key) | {"action": action} for action, key in done]
        echo_json(as_json(report) | {"dryRun": dry_run, "changes": changes})
    elif report.ok:
        show_findings(report.findings, output)
        lines = [f"{action} {describe(report._shown(key))}" for action, key in done]  # noqa: SLF001
        tally = ", ".join(f"{count} {action}" for action, count in Counter(action for action, _ in done).items())
        click.echo("\n".join((*lines, f"ok: {tally or 'nothing to do'}{' (dry run)' if dry_run else ''}")))
    else:
        show_report(report, output)
    sys.exit(0 if report.ok else 1)
