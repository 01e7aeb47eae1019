import json
import sys
from collections.abc import Iterable
from typing import Any

import attrs
import click

from admission._core import Review
from admission.cli._errors import running
from admission.cli._options import RULES, STORE, Sources, with_settings
from admission.cli._reporting import counted
from admission.cli._wiring import open_configured_store, wire
from admission.control_plane import ControlPlane
from admission.files import Finding, findings_of


@click.command()
@click.option("--format", "output", type=click.Choice(("text", "json")), default="text", show_default=True)
@with_settings(*STORE, *RULES)
def audit(sources: Sources, output: str) -> None:
    """List the stored objects that today's rules would refuse. It takes no lock and changes nothing."""
    config = sources.config()
    kinds, pipeline = wire(config)
    stdout = sys.stdout
    with open_configured_store(config, kinds, read_only=True) as store, running():
        total, hidden = sum(store.count(kind, None) for kind in kinds), not sys.stderr.isatty()
        step = max(total // 1000, 1)
        reviews = ControlPlane(store, pipeline).audit(kinds)
        with click.progressbar(
            reviews, total, "auditing", hidden, show_pos=True, file=sys.stderr, update_min_steps=step
        ) as bar:
            checked, refused = _stream(bar, output, stdout)
    if output == "text":
        click.echo(
            f"{'refused' if refused else 'ok'}: {counted(checked, 'resource')} checked, {refused} would be refused"
        )
    sys.exit(1 if refused else 0)


def _stream(reviews: Iterable[Review[Any]], output: str, stdout: Any) -> tuple[int, int]:
    """Each finding is printed as it is found. As JSON they still make one document, with the totals last."""
    checked = refused = 0
    opening = '{"findings": [\n'
    for review in reviews:
        checked, refused = checked + 1, refused + (not review.allowed)
        for finding in findings_of(review):
            if stdout.isatty() and sys.stderr.isatty():
                click.echo("\r\x1b[K", err=True, nl=False)  # over the bar
            text = opening + json.dumps(attrs.asdict(finding)) if output == "json" else _line(finding)
            click.echo(text, stdout, nl=output == "text")
            opening = ",\n"
    if output == "json":
        start = "\n" if opening == ",\n" else opening
        click.echo(f'{start}], "ok": {json.dumps(not refused)}, "checked": {checked}}}', stdout)
    return checked, refused


def _line(finding: Finding) -> str:
    return str(attrs.evolve(finding, name="/".join(filter(None, (finding.namespace, finding.name)))))
