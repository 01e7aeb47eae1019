"""A report as text or JSON."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs
import click

from admission import Review
from api_types import Resource
from api_types._resource import describe, key_of
from fault._wording import printable

if TYPE_CHECKING:
    from admission.files import Report

FORMATS = ("text", "json")


def show_report(report: "Report", output: str, explain: bool = False) -> None:
    if output == "json":
        click.echo(json.dumps(_as_json(report, explain)))
        return
    for review in report.reviews if explain else ():
        click.echo("\n".join(map(printable, _explanation(review))))
    if report.findings:
        click.echo(str(report), err=True)
    click.echo(_summary(report), err=not report.ok)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _summary(report: "Report") -> str:
    errors = sum(finding.severity == "error" for finding in report.findings)
    tallies = ((errors, "error"), (len(report.findings) - errors, "warning"))
    counts = [f"{counted(report.checked, 'resource')} checked", *(counted(*each) for each in tallies if each[0])]
    return f"{'ok' if report.ok else 'refused'}: {', '.join(counts)}"


def _subject(review: Review[Any]) -> Resource:
    subject: Resource = review.object or review.request.old  # type: ignore[assignment]
    return subject


def _explanation(review: Review[Any]) -> Iterator[str]:
    yield f"{review.request.operation} {describe(key_of(_subject(review)))}"
    for step in review._applicable_steps():
        detail = ", ".join((*step.changes, *([f"({step.reason})"] if step.reason else ())))
        yield f"  {step.admission}: {step.outcome} {detail}".rstrip()


def _identity(obj: Resource) -> dict[str, Any]:
    return {"kind": obj.kind, "namespace": obj.metadata.namespace, "name": obj.metadata.name}


def _as_json(report: "Report", explain: bool) -> dict[str, Any]:
    document = {
        "ok": report.ok,
        "checked": report.checked,
        "findings": [attrs.asdict(finding) for finding in report.findings],
        "resources": [_identity(obj) | {"uid": obj.metadata.uid} for obj in report.resources],
    }
    return document | ({"reviews": list(map(_review_as_json, report.reviews))} if explain else {})


def _review_as_json(review: Review[Any]) -> dict[str, Any]:
    steps = [
        {"admission": step.admission, "outcome": step.outcome, "changes": step.changes, "reason": step.reason}
        for step in review._applicable_steps()
    ]
    return _identity(_subject(review)) | {"operation": review.request.operation, "steps": steps}
