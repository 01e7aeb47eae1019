import sys
from collections import Counter
from typing import Any

import click

from admission import Review
from admission.cli._errors import running
from admission.cli._options import RULES, STORE, Sources, with_settings
from admission.cli._progress import progress
from admission.cli._reporting import as_json, echo_json, format_option, identity_of, show_findings, show_report
from admission.cli._wiring import open_configured_store, resource_paths, variables, wire
from admission.files import _load
from admission.files._judging import Judging
from api_types._resource import describe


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
        with open_configured_store(config, kinds) as store:
            report = _load.apply(run, store, pipeline, prune, dry_run)
    done = [(_action(review), review.request.store._key) for review in report._reviews] if report.ok else []
    if output == "json":
        changes = [identity_of(report, key) | {"action": action} for action, key in done]
        echo_json(as_json(report) | {"dryRun": dry_run, "changes": changes})
    elif report.ok:
        show_findings(report.findings, output)
        lines = [f"{action} {describe(report._shown(key))}" for action, key in done]
        tally = ", ".join(f"{count} {action}" for action, count in Counter(action for action, _ in done).items())
        click.echo("\n".join((*lines, f"ok: {tally or 'nothing to do'}{' (dry run)' if dry_run else ''}")))
    else:
        show_report(report, output)
    sys.exit(0 if report.ok else 1)


def _action(review: Review[Any]) -> str:
    old, new = review.request.old, review.object
    if old is None or new is None:
        return "deleted" if old else "created"
    return "unchanged" if new is old else "changed"
