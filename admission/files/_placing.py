"""The pipeline's verdicts as findings: each at its place, in the file's terms, and none that follows from another."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from admission._core import Review
from admission.files._collections import with_sugar_in_mind
from admission.files._entry import Entry
from admission.files._reading import Reading
from admission.files._report import Finding, Severity, as_finding
from api_types import Resource
from api_types._internal import DEFAULT_NAMESPACE, Key, Path, at, blamed, kind_info, provenance, render, respelled
from fault import Fault, Invalid
from fault._wording import quote, some


class Placer:
    """`previous` has the entries of the revision that is taken as stored."""

    def __init__(self, reading: Reading, previous: Mapping[Key, Entry]) -> None:
        self._reading, self._previous = reading, previous

    def findings(self, review: Review[Any], entry: Entry | None) -> Iterator[Finding]:
        """`entry` is None for a delete."""
        before = self._previous.get(review.request.key)
        if entry is None:
            spelled = ((_as_in(before, fault), severity) for fault, severity in _faults(review)) if before else ()
            yield from (before.finding(*each) for each in spelled) if before else findings_of(review)
            return
        for fault, severity in _faults(review):
            if self._only_follows(fault, entry):
                continue
            if fault.code == "immutable" and before and _was_broken(before, _current_path(entry, fault)):
                message = "cannot be read in the previous revision, so a change to it goes unchecked"
                yield entry.finding(fault.replace(message=message), "warning")
            else:
                yield entry.finding(self._reworded(fault, entry), severity)

    def _only_follows(self, fault: Fault, entry: Entry) -> bool:
        """Whether `fault` may be due to nothing but a mistake that is reported already."""
        if not self._reading.findings:
            return False  # so a refused batch always has an error to show
        if entry.touches_broken(entry.path_of(fault)):
            return True
        return fault.code.endswith("-not-found") and _value_at(entry, fault) in self._reading.unread

    def _reworded(self, fault: Fault, entry: Entry) -> Fault:
        """In the terms of the sugar that the file used, or could have."""
        if fault.code == "reference-not-found" and (named := self._reading.named.get(_value_at(entry, fault) or "")):
            return fault.replace(message=self._not_found(*named))
        if entry.spelling and entry.obj is not None:
            message = with_sugar_in_mind(type(entry.obj), entry.path_of(fault), fault.code, fault.message)
            return fault.replace(message=message)
        return fault

    def _not_found(self, kind: type[Resource], name: str) -> str:
        if (kind, DEFAULT_NAMESPACE if kind.namespaced else None, name) in self._reading.by_key:
            return f"the stored {kind.kind} {quote(name)} was not made from a file, so it has another id; give that id"
        return f"there is no {kind.kind} {quote(name)}; defined: {self._defined.get(kind, 'none')}"

    @functools.cached_property
    def _defined(self) -> dict[type[Resource], str]:
        names: dict[type[Resource], list[str]] = {}
        for kind, _, name in self._reading.by_key:
            names.setdefault(kind, []).append(quote(name))
        return {kind: some(sorted(each), 25) for kind, each in names.items()}


def findings_of(review: Review[Any]) -> list[Finding]:
    """For an object that stands in no file."""
    kind, namespace, name = review.request.key
    return [
        as_finding(fault, severity, kind=kind.kind, namespace=namespace, name=name, field=fault.field)
        for fault, severity in _faults(review)
    ]


def _faults(review: Review[Any]) -> Iterator[tuple[Fault, Severity]]:
    yield from ((fault, "error") for fault in review.denials)
    yield from ((fault, "warning") for fault in review.warnings)


def _as_in(entry: Entry, fault: Fault) -> Fault:
    """With its field as the entry's version of the kind spells it."""
    return respelled(entry.obj, (fault,))[0]


def _current_path(entry: Entry, fault: Fault) -> Path:
    """The reverse, for a fault of the entry's own object."""
    path, name = blamed(fault.field), entry.obj is not None and provenance(entry.obj).version
    return kind_info(type(entry.obj)).versions[name].current(path) if entry.obj is not None and name else path


def _was_broken(before: Entry, path: Path) -> bool:
    return before.touches_broken(before.path_of(_as_in(before, Invalid("", field=render(path)))))


def _value_at(entry: Entry, fault: Fault) -> str | None:
    value = at(entry.obj, _current_path(entry, fault))
    return value if isinstance(value, str) else None
