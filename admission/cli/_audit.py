import json
import sys
from collections.abc import Iterable
from typing import Any

import attrs
import click

from admission._core import Phase, Review
from admission.cli._errors import running
from admission.cli._exit_status import status_of, worst
from admission.cli._from_settings import wire
from admission.cli._options import RULES, STORE, Command, Sources, excluding_kinds, format_option, with_settings
from admission.cli._progress import ProgressLine
from admission.cli._reporting import counted, show_notes, skipped_as_json
from admission.cli._store import open_configured_store, require_loaded
from admission.control_plane import ControlPlane
from admission.files import Finding, Report, findings_of, inert, rules_left_out

_OPENING = '{"findings": ['


@attrs.define
class _Tally:
    checked: int = 0
    refused: int = 0
    findings: int = 0
    status: int = 0
    skipped_rules: dict[str, Phase] = attrs.field(factory=dict)


@click.command(cls=Command)
@format_option("text", "json")
@excluding_kinds
@with_settings(*STORE, *RULES)
def audit(sources: Sources, output: str, exclude: tuple[str, ...]) -> None:
    """List the stored objects that the current rules would refuse.

    It takes no lock and changes nothing.
    """
    config = sources.config()
    kinds, pipeline = wire(config)
    stdout = sys.stdout
    with open_configured_store(config, kinds, read_only=True) as store, running():
        skipped_kinds = require_loaded(store, exclude)
        with ProgressLine(sum(store.count(kind, None) for kind in kinds)) as progress:
            tally = _stream(ControlPlane(store, pipeline).audit(kinds), output, stdout, progress)
    report = Report(checked=tally.checked, findings=(), skipped_kinds=skipped_kinds, skipped_rules=tally.skipped_rules)
    if output == "json":
        totals = json.dumps({"ok": not tally.refused, "checked": tally.checked, **skipped_as_json(report)})
        click.echo(inert(f"{_OPENING * (not tally.findings)}\n], {totals.removeprefix('{')}"))
    else:
        show_notes(report, output)
        verdict = "refused" if tally.refused else "ok"
        click.echo(f"{verdict}: {counted(tally.checked, 'resource')} checked, {tally.refused} would be refused")
    sys.exit(tally.status)


def _stream(reviews: Iterable[Review[Any]], output: str, stdout: Any, progress: ProgressLine) -> _Tally:
    """Each finding is printed as it is found. As JSON they begin one document, which the totals end."""
    tally = _Tally()
    for review in reviews:
        tally.checked += 1
        tally.refused += not review.allowed
        tally.status = worst((tally.status, status_of(review)))
        tally.skipped_rules |= rules_left_out([review], (Phase.MUTATING, Phase.VALIDATING))
        progress("checked")
        for finding in findings_of(review):
            progress.clear()
            before = "," if tally.findings else _OPENING
            text = f"{before}\n{json.dumps(attrs.asdict(finding))}" if output == "json" else _line(finding)
            click.echo(inert(text), stdout, nl=output == "text")
            tally.findings += 1
    return tally


def _line(finding: Finding) -> str:
    return str(attrs.evolve(finding, name="/".join(filter(None, (finding.namespace, finding.name)))))
