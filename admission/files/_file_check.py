"""Checking what files hold as one batch."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from admission._core import Identity, Phase, Review
from admission.control_plane import ControlPlane
from admission.files._entry import Entry
from admission.files._placing import Placer
from admission.files._reading import Reading
from admission.files._report import Finding, Report, has_errors, rules_left_out
from admission.files._selection import Selection
from admission.files._variables import Variables
from api_types import Resource
from api_types._internal import Kinds
from fault import Fault

Progress: TypeAlias = Callable[[str], object]
"""Called for each resource, first with "read" and then with "judged"."""


class FileCheck:
    """One run over some files. Raises OSError for a path that cannot be read."""

    def __init__(
        self,
        selection: Selection,
        kinds: Iterable[type[Resource]],
        interpolate: bool | None,
        variables: Mapping[str, str] | None,
        on_progress: Progress | None,
    ) -> None:
        self.kinds, self._on_progress = Kinds(kinds), on_progress or (lambda stage: None)
        self.variables = Variables(os.environ if variables is None else variables, interpolate)
        self.selection, self.reading = selection, self.read(selection)
        self.previous: Reading | None = None
        self.identity: Identity | None = None
        self.phases: Sequence[Phase] = tuple(Phase)
        self.findings = [*self.reading.findings, *self.reading.warnings]
        self._literal: set[Finding] = set()

    def read(self, selection: Selection) -> Reading:
        return Reading(selection, self.kinds, self.variables, functools.partial(self._on_progress, "read"))

    def check(
        self,
        plane: ControlPlane,
        entries: Sequence[Entry],
        *,
        delete: Iterable[Resource] = (),
        prune: Iterable[tuple[type[Resource], str | None]] = (),
        may_prune: Callable[[Resource], bool] = lambda obj: True,
        dry_run: bool = True,
        force: bool = False,
    ) -> Sequence[Review[Any]]:
        """Write `entries` through the plane, and note what it finds."""
        reading, on_progress = self.reading, functools.partial(self._on_progress, "judged")
        dry_run = dry_run or has_errors(self.findings)
        try:
            reviews = plane.sync(
                objects_of(entries),
                delete,
                prune=prune,
                may_prune=may_prune,
                identity=self.identity,
                dry_run=dry_run,
                force=force,
                on_progress=on_progress,
            )
        except Fault as fault:
            if (redacted := self.variables.redact_fault(fault)) is fault:
                raise
            raise redacted from None
        if not reading.is_whole:
            reviews = reviews[: len(entries)]  # what seems deleted may only be unreadable
        placer = Placer(reading, self.previous.by_key if self.previous else {})
        for review, entry in itertools.zip_longest(reviews, entries):
            if review.denials or review.warnings:
                self.findings += (found := [*placer.findings(review, entry)])
                if entry and not entry.spelling and not entry.locator.may_hold_a_dollar:
                    self._literal.update(filter(_quotes_only_its_object, found))
        return reviews

    def report(self, reviews: Sequence[Review[Any]], resources: Sequence[Resource]) -> Report:
        files = [*self.reading.files, *(self.previous.files if self.previous else ())]
        order = {file: index for index, file in reversed(list(enumerate(files)))}
        findings = self.variables.redact(self.findings, self._literal)
        findings.sort(key=lambda each: (order.get(each.file or "", len(order)), each.line or 0, each.column or 0))
        return Report(
            checked=self.reading.found,
            skipped=self.reading.skipped if self.selection.skip_unknown else None,
            skipped_kinds=sorted(self.reading.skipped_kinds),
            skipped_rules=rules_left_out(reviews, self.phases),
            findings=findings,
            resources=() if has_errors(findings) else resources,
            reviews=reviews,
            identities=self.variables.identities,
        )


def _quotes_only_its_object(finding: Finding) -> bool:
    return finding.admission == "validate" or finding.code == "reference-not-found"


def objects_of(entries: Iterable[Entry]) -> list[Resource]:
    return [entry.obj for entry in entries if entry.obj is not None]
