"""Judging what files hold as one trusted set, and giving each verdict its place."""

import functools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from admission._core.pipeline import Pipeline
from admission._core.ports import Reader
from admission._core.review import Review
from admission.control_plane import Store
from admission.control_plane._judge import Terms
from admission.control_plane._lifecycle import Change
from admission.control_plane._write import set_of_changes, write
from admission.files._collections import with_sugar_in_mind
from admission.files._entry import Entry, crash_site
from admission.files._reading import Reading
from admission.files._report import Finding, Report
from admission.files._sources import Paths
from admission.files._variables import Variables
from api_types import Resource
from api_types._kinds import Kinds
from api_types._paths import blamed
from api_types._resource import key_of
from api_types._values import at
from fault import Fault
from fault._wording import quote, some

Progress: TypeAlias = Callable[[str], object]
"""Called for each resource, first with "read" and then with "judged"."""


class Judging:
    """One run over some files. Raises OSError for a path that cannot be read."""

    def __init__(
        self,
        paths: Paths,
        kinds: Iterable[type[Resource]],
        interpolate: bool,
        variables: Mapping[str, str] | None,
        on_progress: Progress | None,
    ) -> None:
        self.kinds, self._on_progress = Kinds(kinds), on_progress or (lambda stage: None)
        self._variables = Variables(os.environ if variables is None else variables, interpolate)
        self.reading = self.read(paths)
        self.previous: Reading | None = None

    def read(self, paths: Paths) -> Reading:
        return Reading(paths, self.kinds, self._variables, functools.partial(self._on_progress, "read"))

    def judge(
        self,
        store: Store,
        pipeline: Pipeline,
        entries: Sequence[Entry],
        namespaces: Collection[str | None] = (None,),
        missing: Callable[[Reader], Iterable[Resource]] = lambda reader: (),
        dry_run: bool = True,
    ) -> list[Review[Any]]:
        """Write `entries`, and delete those of `missing` that the files do not hold. Findings go to the reading."""
        reading = self.reading

        def propose(reader: Reader) -> list[Change]:
            gone = (obj for obj in missing(reader) if key_of(obj) not in reading.by_key)
            delete = [obj for obj in gone if obj.metadata.name not in reading.unread and not reading.is_empty]
            return set_of_changes(reader, objects_of(entries), delete, True)

        terms = Terms(
            dry_run=dry_run or bool(reading.findings), on_judged=functools.partial(self._on_progress, "judged")
        )
        reviews = write(store, pipeline, namespaces, propose, terms)
        for index, review in enumerate(reviews):
            if review.denials or review.warnings:
                self._place(review, entries[index] if index < len(entries) else None)
        return reviews

    def report(self, reviews: Sequence[Review[Any]], resources: Sequence[Resource]) -> Report:
        files = [*self.reading.files, *(self.previous.files if self.previous else ())]
        order = {file: index for index, file in reversed(list(enumerate(files)))}
        findings = self._variables.conceal(self.reading.findings)
        findings.sort(key=lambda each: (order.get(each.file or "", len(order)), each.line or 0, each.column or 0))
        accepted = all(finding.severity != "error" for finding in findings)
        return Report(
            checked=self.reading.found, findings=findings, resources=resources if accepted else (), reviews=reviews
        )

    def _place(self, review: Review[Any], entry: Entry | None) -> None:
        before = self.previous.by_key.get(review.request.store._key) if self.previous else None
        if not entry and not before:
            self.reading.findings += findings_of(review)
            return
        for faults, severity in ((review.denials, "error"), (review.warnings, "warning")):
            for fault in faults:
                if not entry and before:
                    before.findings = self.reading.findings
                    before.report(fault, severity)  # type: ignore[arg-type]
                elif entry and not self._only_follows(fault, entry, before):
                    entry.report(self._reworded(fault, entry), severity)  # type: ignore[arg-type]

    def _only_follows(self, fault: Fault, entry: Entry, before: Entry | None) -> bool:
        """Whether `fault` may be due to nothing but a mistake that is reported already."""
        if entry.touches_broken(entry.path_of(fault)):
            return True
        if fault.code == "immutable":
            return before is not None and before.touches_broken(before.path_of(fault))
        return fault.code.endswith("-not-found") and _value_at(entry, fault) in self.reading.unread

    def _reworded(self, fault: Fault, entry: Entry) -> Fault:
        """In the terms of the sugar that the file used, or could have."""
        if fault.code == "reference-not-found" and (named := self.reading.named.get(_value_at(entry, fault) or "")):
            kind, name = named
            return fault.replace(
                message=f"there is no {kind.kind} {quote(name)}; defined: {self._defined.get(kind, 'none')}"
            )
        if entry.spelling and entry.obj:
            return fault.replace(
                message=with_sugar_in_mind(type(entry.obj), entry.path_of(fault), fault.code, fault.message)
            )
        return fault

    @functools.cached_property
    def _defined(self) -> dict[type[Resource], str]:
        names: dict[type[Resource], list[str]] = {}
        for kind, _, name in self.reading.by_key:
            names.setdefault(kind, []).append(quote(name))
        return {kind: some(sorted(each), 25) for kind, each in names.items()}


def objects_of(entries: Iterable[Entry]) -> list[Resource]:
    return [entry.obj for entry in entries if entry.obj]


def findings_of(review: Review[Any]) -> list[Finding]:
    """For an object that stands in no file."""
    kind, namespace, name = review.request.store._key
    return [
        Finding(
            severity="error" if fault in review.denials else "warning",
            admission=fault.admission,
            code=fault.code,
            kind=kind.kind,
            namespace=namespace,
            name=name,
            field=fault.field,
            message=fault.message + crash_site(fault),
        )
        for fault in (*review.denials, *review.warnings)
    ]


def _value_at(entry: Entry, fault: Fault) -> str | None:
    value = at(entry.obj, blamed(fault.field))
    return value if isinstance(value, str) else None
