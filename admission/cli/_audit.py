import json
import sys
from collections.abc import Iterable
from typing import Any

import attrs
import click

from admission._core import Phase, Review
from admission.cli._errors import running
from admission.cli._exit_status import status_of, worst
from admission.cli._from_settings import open_configured_store, tell_of_skipped, wire
from admission.cli._options import RULES, STORE, Sources, format_option, with_settings
from admission.cli._progress import ProgressLine
from admission.cli._reporting import counted
from admission.control_plane import ControlPlane
from admission.files import Finding, findings_of, inert


@click.command()
@format_option("text", "json")
@with_settings(*STORE, *RULES)
def audit(sources: Sources, output: str) -> None:
    """List the stored objects that the current rules would refuse.

    It takes no lock and changes nothing.
    """
    config = sources.config()
    kinds, pipeline = wire(config)
    tell_of_skipped(pipeline, Phase.REMOTE, "remote rules run only on a write")
    stdout = sys.stdout
    with open_configured_store(config, kinds, read_only=True) as store, running():
        progress = ProgressLine(sum(store.count(kind, None) for kind in kinds))
        with progress:
            checked, refused, status = _stream(ControlPlane(store, pipeline).audit(kinds), output, stdout, progress)
    if output == "text":
        click.echo(
            f"{'refused' if refused else 'ok'}: {counted(checked, 'resource')} checked, {refused} would be refused"
        )
    sys.exit(status)


def _stream(reviews: Iterable[Review[Any]], output: str, stdout: Any, progress: ProgressLine) -> tuple[int, int, int]:
    """Each finding is printed as it is found. As JSON they still make one document, with the totals last."""
    checked = refused = status = 0
    opening = '{"findings": [\n'
    for review in reviews:
        checked, refused = checked + 1, refused + (not review.allowed)
        status = worst((status, status_of(review)))
        progress("checked")
        for finding in findings_of(review):
            progress.clear()
            text = opening + json.dumps(attrs.asdict(finding)) if output == "json" else _line(finding)
            click.echo(inert(text), stdout, nl=output == "text")
            opening = ",\n"
    if output == "json":
        start = "\n" if opening == ",\n" else opening
        click.echo(f'{start}], "ok": {json.dumps(not refused)}, "checked": {checked}}}', stdout)
    return checked, refused, status


def _line(finding: Finding) -> str:
    return str(attrs.evolve(finding, name="/".join(filter(None, (finding.namespace, finding.name)))))
