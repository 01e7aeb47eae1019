"""Judging what files hold as one trusted set."""

import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from admission._core import Pipeline, Review
from admission._storage import Reader, Store
from admission._yaml import Paths
from admission.control_plane import Change, WriteContext, set_of_changes, write
from admission.files._entry import Entry
from admission.files._reading import Reading
from admission.files._report import Finding, Report
from admission.files._variables import Variables
from admission.files._verdicts import Verdicts
from api_types import Resource
from api_types._internal import Kinds, key_of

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
        self.variables = Variables(os.environ if variables is None else variables, interpolate)
        self.reading = self.read(paths)
        self.previous: Reading | None = None
        self.findings = list(self.reading.findings)
        self._literal: set[Finding] = set()

    def read(self, paths: Paths) -> Reading:
        return Reading(paths, self.kinds, self.variables, functools.partial(self._on_progress, "read"))

    def judge(
        self,
        store: Store,
        pipeline: Pipeline,
        entries: Sequence[Entry],
        namespaces: Collection[str | None] = (None,),
        missing: Callable[[Reader], Iterable[Resource]] = lambda reader: (),
        dry_run: bool = True,
    ) -> list[Review[Any]]:
        """Write `entries`, and delete those of `missing` that the files do not hold."""
        reading = self.reading

        def propose(reader: Reader) -> list[Change]:
            delete = [obj for obj in missing(reader) if key_of(obj) not in reading.by_key]
            return set_of_changes(reader, objects_of(entries), delete, trusted=True)

        context = WriteContext(
            dry_run=dry_run or bool(reading.findings), on_judged=functools.partial(self._on_progress, "judged")
        )
        reviews = write(store, pipeline, namespaces, propose, context)
        if not reading.is_whole:
            del reviews[len(entries) :]  # what seems deleted may only be unreadable
        verdicts = Verdicts(reading, self.previous.by_key if self.previous else {})
        for review, entry in itertools.zip_longest(reviews, entries):
            if review.denials or review.warnings:
                self.findings += (found := list(verdicts.findings(review, entry)))
                if entry and not entry.spelling and not entry.locator.may_hold_a_dollar:
                    self._literal.update(filter(_quotes_only_its_object, found))
        return reviews

    def report(self, reviews: Sequence[Review[Any]], resources: Sequence[Resource]) -> Report:
        files = [*self.reading.files, *(self.previous.files if self.previous else ())]
        order = {file: index for index, file in reversed(list(enumerate(files)))}
        findings = self.variables.conceal(self.findings, self._literal)
        findings.sort(key=lambda each: (order.get(each.file or "", len(order)), each.line or 0, each.column or 0))
        accepted = all(finding.severity != "error" for finding in findings)
        return Report(
            checked=self.reading.found,
            findings=findings,
            resources=resources if accepted else (),
            reviews=reviews,
            namespaces=self.variables.namespaces,
        )


def _quotes_only_its_object(finding: Finding) -> bool:
    return finding.admission == "validate" or finding.code == "reference-not-found"


def objects_of(entries: Iterable[Entry]) -> list[Resource]:
    return [entry.obj for entry in entries if entry.obj]
