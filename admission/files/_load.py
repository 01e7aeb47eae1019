"""Judging what files hold as one trusted set."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from admission._core.pipeline import Pipeline
from admission._core.review import Review
from admission.control_plane._judge import Terms
from admission.control_plane._write import set_of_changes, write
from admission.files._entry import Entry
from admission.files._reading import Reading
from admission.files._report import Finding, Report
from admission.files._sources import Paths, as_list
from admission.stores._memory import MemoryStore
from api_types import Resource
from api_types._kinds import Kinds
from api_types._paths import blamed
from api_types._values import at
from fault import Fault


def load(paths: Paths, kinds: Iterable[type[Resource]], pipeline: Pipeline) -> Report:
    """Read files, folders or `-`, and judge all that they hold as one set. Nothing is stored.

    What is wrong with the content is in the report. A path that cannot be read raises OSError.
    """
    known = Kinds(kinds)
    reading = Reading(paths := as_list(paths), known, lambda: None)
    objects = [entry.obj for entry in reading.entries if entry.obj]
    reviews = write(
        MemoryStore(known, 0),
        pipeline,
        {None},
        lambda reader: set_of_changes(reader, objects, (), True),
        Terms(dry_run=True),
    )
    findings = [*reading.findings, *_verdicts(reading, reading.entries, reviews)]
    if reading.empty:
        findings.append(Finding(code="no-documents", message="holds no document", file=", ".join(paths) or None))
    order = {file: index for index, file in enumerate(reading.files)}
    findings.sort(key=lambda each: (order.get(each.file or "", len(order)), each.line or 0, each.column or 0))
    accepted = all(finding.severity != "error" for finding in findings)
    resources = [review.object for review in reviews] if accepted else []
    return Report(checked=reading.found, findings=findings, resources=resources, reviews=reviews)


def _verdicts(reading: Reading, entries: Sequence[Entry], reviews: Sequence[Review[Any]]) -> Iterator[Finding]:
    for entry, review in zip(entries, reviews, strict=True):
        yield from (entry.finding(each) for each in review.denials if not _only_follows(each, entry, reading))
        for warning in review.warnings:
            if not _only_follows(warning, entry, reading):
                yield entry.finding(warning, severity="warning")


def _only_follows(fault: Fault, entry: Entry, reading: Reading) -> bool:
    """Whether `fault` may be due to nothing but a mistake that is reported already."""
    path = blamed(fault.field) if fault.field else ()
    if entry.touches_broken(path):
        return True
    return fault.code.endswith("-not-found") and isinstance(name := at(entry.obj, path), str) and name in reading.unread
