"""A report as text, JSON, annotations for GitHub Actions, SARIF or JUnit XML."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import click

from admission._core import Review
from admission.files import Finding, Report, inert
from api_types._internal import Key, describe, key_of
from fault._wording import printable

FOR_CI = ("sarif", "junit")
"""The formats in which stdout holds one document of findings, and nothing else."""
REPORT_FORMATS = ("text", "json", "github", *FOR_CI)

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def show_report(report: Report, output: str, explain: bool = False) -> None:
    if output == "json":
        echo_json(
            as_json(report)
            | ({"reviews": [_review_as_json(report, each) for each in report.reviews]} if explain else {})
        )
        return
    for review in report.reviews if explain else ():
        click.echo(inert("\n".join(map(printable, _explanation(report, review)))), err=output in FOR_CI)
    if output == "sarif":
        from admission.cli._sarif import as_sarif

        echo_json(as_sarif(report.findings, report.notes))
    elif output == "junit":
        from admission.cli._junit import as_junit

        keys = [*(review.request.key for review in report.reviews), *map(key_of, report.resources)]
        click.echo(as_junit(report, map(report.key_as_written, keys)))
    else:
        show_findings(report.findings, output)
        show_notes(report, output, err=(err := not report.ok and output == "text"))
        click.echo(_summary(report), err=err)


def show_notes(report: Report, output: str, err: bool = False) -> None:
    """What was skipped goes wherever the verdict goes, since it qualifies it."""
    for note in report.notes:
        text = (
            f"::notice title=skipped::{inert(note).translate(_IN_MESSAGE)}"
            if output == "github"
            else inert(f"note: {note}")
        )
        click.echo(text, err=err)


def show_findings(findings: Sequence[Finding], output: str) -> None:
    if findings:
        click.echo("\n".join(map(_annotation if output == "github" else str, findings)), err=output == "text")


def echo_json(document: object) -> None:
    click.echo(inert(json.dumps(document)))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _summary(report: Report) -> str:
    errors = sum(finding.severity == "error" for finding in report.findings)
    tallies = ((errors, "error"), (len(report.findings) - errors, "warning"))
    counts = [f"{counted(report.checked, 'resource')} checked", *(counted(*each) for each in tallies if each[0])]
    return f"{'ok' if report.ok else 'refused'}: {', '.join(counts)}{skipped_note(report)}"


def skipped_note(report: Report) -> str:
    return f", {counted(report.skipped, 'document')} skipped" if report.skipped else ""


def _annotation(finding: Finding) -> str:
    properties = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.code}
    given = (f"{name}={printable(str(value).translate(_IN_PROPERTY))}" for name, value in properties.items() if value)
    return f"::{finding.severity} {','.join(given)}::{inert(finding.summary).translate(_IN_MESSAGE)}"


def _explanation(report: Report, review: Review[Any]) -> Iterator[str]:
    yield f"{review.request.operation} {describe(report.key_as_written(review.request.key))}"
    for step in review.applicable_steps:
        detail = ", ".join((*step.changes, *([f"({step.reason})"] if step.reason else ())))
        yield f"  {step.admission}: {step.outcome} {detail}".rstrip()


def identity_of(report: Report, key: Key) -> dict[str, Any]:
    kind, namespace, name = report.key_as_written(key)
    return {"kind": kind.kind, "namespace": namespace, "name": name}


def as_json(report: Report) -> dict[str, Any]:
    resources = [identity_of(report, key_of(obj)) | {"uid": obj.metadata.uid} for obj in report.resources]
    findings = [attrs.asdict(finding) for finding in report.findings]
    return {
        "ok": report.ok,
        "checked": report.checked,
        **skipped_as_json(report),
        "findings": findings,
        "resources": resources,
    }


def skipped_as_json(report: Report) -> dict[str, Any]:
    count = {} if report.skipped is None else {"skipped": report.skipped}
    names = {"skippedKinds": [*report.skipped_kinds], "skippedRules": [*report.skipped_rules]}
    names["skippedFiles"] = [*report.skipped_files]
    return count | {key: each for key, each in names.items() if each}


def _review_as_json(report: Report, review: Review[Any]) -> dict[str, Any]:
    steps = [
        {"admission": step.admission, "outcome": step.outcome, "changes": step.changes, "reason": step.reason}
        for step in review.applicable_steps
    ]
    return identity_of(report, review.request.key) | {"operation": review.request.operation, "steps": steps}
