"""Files to decoded objects, with everything that is wrong on the way."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from admission._yaml import BLANK, Document, Flaw, Lost, position_in
from admission.files import _collections as collections, _manifests as manifests
from admission.files._doubts import check_doubts
from admission.files._entry import Entry
from admission.files._foreign import ADVICE, advice_for, is_foreign, is_foreign_text, kind_name
from admission.files._report import Finding
from admission.files._salvage import salvage
from admission.files._selection import Selection, nothing_checked
from admission.files._unread import Unread
from admission.files._variables import Variables
from api_types import Resource
from api_types._internal import (
    Key,
    Kinds,
    Path,
    Problem,
    at,
    describe,
    key_of,
    kind_info,
    must_be,
    with_status,
)
from fault import Conflict, Fault, Invalid

_IF_MEANT = "; if that is meant, delete the file or write a comment in it"
_IDENTITY: tuple[Path, ...] = (("metadata", "name"), ("metadata", "namespace"))


class Reading:
    """What some files hold. Raises OSError for a path that cannot be read."""

    def __init__(self, selection: Selection, kinds: Kinds, variables: Variables, advance: Callable[[], object]) -> None:
        self.files = selection.find_files()
        self.entries: list[Entry] = []
        """Those that can be checked, which is each object once."""
        self.by_key: dict[Key, Entry] = {}
        self.findings: list[Finding] = []
        """The errors."""
        self.warnings: list[Finding] = []
        self.found = self.skipped = 0
        self.skipped_kinds: set[str] = set()
        self.unread = Unread(kinds)
        self.is_whole = True
        """False if an object may stand in what could not be read, so that its absence means nothing."""
        self.collections: set[type[Resource]] = set()
        """The kinds whose collection is in the files, even if it is empty."""
        self.named: dict[str, tuple[type[Resource], str]] = {}
        """What each id that sugar made was made from."""
        self._selection, self._kinds, self._variables, self._advance = selection, kinds, variables, advance
        count = sum(map(self._read_file, self.files))
        if not (self.found or self.findings or self.collections or selection.is_part) and (self.skipped or not count):
            self.is_whole = False
            self.warnings.clear()
            self.findings.append(nothing_checked(selection, has_skipped=bool(self.skipped)))

    def _read_file(self, file: str) -> int:
        count, holds_collections = 0, False
        for document in self._selection.read(file):
            if isinstance(document, Lost):
                self._note_lost(document)
                continue
            top = Entry(self.findings, document.locator, document.number)
            holds_collections |= self._is_collections(document.value)
            if holds_collections and count:
                top.report(
                    Invalid("a file of collections holds one document, and this is another", code="extra-document")
                )
            self._read_document(top, document)
            count += 1
        return count

    def _note_lost(self, lost: Lost) -> None:
        if lost.code == BLANK:
            message = f"is empty{_IF_MEANT}"
            self.warnings.append(Finding(severity="warning", code=BLANK, message=message, file=lost.position.file))
        elif (foreign := is_foreign_text(lost, self._kinds)) and self._selection.skip_unknown:
            self.skipped += 1
        else:
            message = lost.message + (ADVICE if foreign else "")
            self.findings.append(Finding(code=lost.code, message=message, **lost.position._asdict()))
            self._lose(lost.text)

    def _is_collections(self, value: Any) -> bool:
        return collections.is_collections(value) and not (
            self._selection.skip_unknown and is_foreign(value, self._kinds)
        )

    def _read_document(self, top: Entry, document: Document) -> None:
        flaws, skipped = _by_item(document.flaws), self.skipped
        if self._is_collections(document.value):
            interpolate = self._variables.interpolates in (None, True)
            for key, kind, entries in collections.collections(top, document.value, self._kinds):
                self.collections.add(kind)
                for index, flat in enumerate(entries):
                    entry = _within(top, path := (key, index))
                    self._read_entry(entry, flat, flaws.pop(path, []), interpolate=interpolate, collected=kind)
        elif (items := manifests.list_items(document.value, self._kinds)) is not None:
            self._read_list(top, document, items, flaws)
        else:
            document = document.as_kubectl() if manifests.follows_kubernetes(document.value, self._kinds) else document
            self._read_manifest(_within(top, ()), document.value, document.flaws, document.ambiguities)
            if self.skipped > skipped:
                return
            flaws.clear()
        _report_flaws(top, [flaw for group in flaws.values() for flaw in group])
        if top.touches_broken(()) or any(self.unread.may_hide_a_name(flaw.path) for flaw in document.flaws):
            self._lose(document.locator.chunk.text)

    def _read_list(self, top: Entry, document: Document, items: list[Any], flaws: dict[Path, list[Flaw]]) -> None:
        """Takes the flaws of the items out of `flaws`."""
        marks = [manifests.follows_kubernetes(item, self._kinds) for item in items]
        theirs = document.as_kubectl() if any(marks) else document
        their_items, their_flaws = manifests.list_items(theirs.value, self._kinds) or items, _by_item(theirs.flaws)
        ambiguities = _by_item(document.ambiguities)
        for index, item in enumerate(items):
            entry, own_flaws = _within(top, path := ("items", index)), flaws.pop(path, [])
            if marks[index]:
                self._read_manifest(entry, their_items[index], their_flaws.get(path, []), [])
            else:
                self._read_manifest(entry, item, own_flaws, ambiguities.get(path, []))

    def _lose(self, text: str) -> None:
        self.unread.add_text(text)
        self.is_whole = False

    def _read_manifest(self, entry: Entry, value: Any, flaws: list[Flaw], ambiguities: list[Flaw]) -> None:
        kind = manifests.known_kind(value, self._kinds)
        foreign = kind is None and is_foreign(value, self._kinds, flaws)
        if foreign and self._selection.skip_unknown:
            self.skipped += 1
            self.skipped_kinds.update(filter(None, [kind_name(value)]))
            return
        is_literal = foreign or (kind is not None and kind_info(kind).follows_kubernetes)  # its ${...} is only text
        asked = False if is_literal else self._variables.interpolates
        self._read_entry(entry, value, flaws, interpolate=bool(asked), foreign=foreign)
        self.warnings += check_doubts(entry, value, ambiguities, asked is None and entry.locator.may_hold_a_dollar)

    def _read_entry(
        self,
        entry: Entry,
        written: Any,
        flaws: list[Flaw],
        *,
        interpolate: bool,
        collected: type[Resource] | None = None,
        foreign: bool = False,
    ) -> None:
        value = written
        try:
            self._identify(entry, value, collected)
            problems: Sequence[Problem] = ()
            if interpolate and entry.locator.may_hold_a_dollar:
                value, problems = self._interpolated(entry, value, collected)
            _report_flaws(entry, flaws)  # only now, since the entry's name may have come from a variable
            for problem in problems:
                entry.refuse(problem.path, problem.code, problem.message)
            if collected:
                self._read_flat(entry, collected, value, written)
            else:
                kind = manifests.kind_of(value, self._kinds)
                uid = entry.name and manifests.derived_uid(kind, entry.namespace, entry.name)
                self._decode(entry, kind, manifests.as_applied(value, uid, entry.namespace), written)
        except Fault as fault:
            if not entry.is_broken(entry.path_of(fault) or ("apiVersion",)):
                entry.report(fault.replace(message=fault.message + advice_for(value)) if foreign else fault)
        if entry.obj is None:
            self.is_whole = False
            self.unread.add_words(value if entry.name is None else entry.name)
        self.found += 1
        self._advance()

    def _interpolated(self, entry: Entry, value: Any, collected: type[Resource] | None) -> tuple[Any, list[Problem]]:
        """It identifies the entry anew, and notes how the file spells each part of that identity."""
        kind, namespace, name, identities = entry.kind, entry.namespace, entry.name, self._variables.identities
        value, problems = self._variables.interpolate(value)
        self._identify(entry, value, collected)
        if kind and entry.kind and entry.kind != kind:
            identities.kinds[entry.kind] = kind
        if namespace and entry.namespace and entry.namespace != namespace:
            identities.namespaces[entry.namespace] = namespace
        if name and entry.name and entry.name != name:
            identities.names[entry.kind, entry.name] = name
        return value, problems

    def _identify(self, entry: Entry, value: Any, collected: type[Resource] | None) -> None:
        if collected:
            collections.identify(entry, collected, value)
            return
        entry.kind, entry.namespace, entry.name = manifests.identity(value)
        if kind := manifests.known_kind(value, self._kinds):
            entry.namespace = (entry.namespace or self._selection.namespace) if kind.namespaced else None

    def _read_flat(self, entry: Entry, kind: type[Resource], flat: Any, written: Any) -> None:
        if not isinstance(flat, dict):
            raise Invalid(f"an entry {must_be(flat, 'object')}", code="wrong-type")
        context = collections.Context(flat, self._variables, self.named)
        self._decode(entry, kind, collections.as_manifest(entry, kind, context), written)

    def _decode(self, entry: Entry, kind: type[Resource], manifest: dict[str, Any], written: Any) -> None:
        obj, problems = salvage(kind, manifest)
        if problems:
            self._report_problems(entry, kind, manifest, problems, written)
        if obj is None or (entry.touches_broken(()) and any(entry.is_broken(entry.spelled(p)) for p in _IDENTITY)):
            return
        if obj.metadata.name and (first := self.by_key.setdefault(key_of(obj), entry)) is not entry:
            message = f"{describe(key_of(obj))} is defined at {first.place()} and again at {entry.place()}; keep one"
            raise Conflict(message, code="defined-twice")
        entry.obj = with_status(obj, None) if kind_info(kind).follows_kubernetes else obj  # as kubectl applies it
        self.entries.append(entry)

    def _report_problems(
        self, entry: Entry, kind: type[Resource], manifest: dict[str, Any], problems: Sequence[Problem], written: Any
    ) -> None:
        spelled = [(entry.spelled(problem.path), problem) for problem in problems]
        for path, problem in [each for each in spelled if not entry.is_broken(each[0])]:
            message = collections.with_sugar_in_mind(kind, path, problem.code, problem.message)
            if problem.code == "wrong-type" and isinstance(text := at(written, path), str) and "${" in text:
                message += "; a variable always gives a string, so write the value itself"
            entry.refuse(path, problem.code, message)
        for path, problem in spelled:
            if problem.meant:
                entry.mark_broken((*path[:-1], problem.meant))
            if problem.spoils_parent:
                entry.mark_broken(path[:-1])
            self.unread.add_words(at(manifest, problem.path))


def as_error(empty_file: Finding) -> Finding:
    """The warning about an empty file, where objects would be dropped that it may have held."""
    message = f"is empty, and objects that it may have held would be dropped{_IF_MEANT}"
    return attrs.evolve(empty_file, severity="error", message=message)


def _within(top: Entry, prefix: Path) -> Entry:
    return Entry(top.findings, top.locator, top.document, prefix)


def _by_item(flaws: list[Flaw]) -> dict[Path, list[Flaw]]:
    groups: dict[Path, list[Flaw]] = {}
    for flaw in flaws:
        groups.setdefault(flaw.path[:2], []).append(flaw)
    return groups


def _report_flaws(entry: Entry, flaws: list[Flaw]) -> None:
    for path, code, message, line, column in flaws:
        entry.refuse(path[len(entry.prefix) :], code, message, position_in(entry.locator.chunk, line, column))
