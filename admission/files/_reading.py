"""Files to decoded objects, with everything that is wrong on the way."""

from collections.abc import Callable, Sequence
from typing import Any

from admission._yaml import Document, Flaw, Lost, Paths, as_list, documents, files_in, position_in
from admission.files import _collections as collections, _manifests as manifests
from admission.files._entry import Entry
from admission.files._report import Finding
from admission.files._salvage import salvage
from admission.files._unread import Unread
from admission.files._variables import Variables
from api_types import Resource
from api_types._internal import DEFAULT_NAMESPACE, Key, Kinds, Path, Problem, at, describe, key_of, must_be
from fault import Conflict, Fault, Invalid

_IDENTITY: tuple[Path, ...] = (("metadata", "name"), ("metadata", "namespace"))


class Reading:
    """What some files hold. Raises OSError for a path that cannot be read."""

    def __init__(self, paths: Paths, kinds: Kinds, variables: Variables, advance: Callable[[], object]) -> None:
        self.files = files_in(paths := as_list(paths))
        self.entries: list[Entry] = []
        """Those that can be checked, which is each object once."""
        self.by_key: dict[Key, Entry] = {}
        self.findings: list[Finding] = []
        self.found = 0
        self.unread = Unread(kinds)
        self.is_whole = True
        """False if an object may stand in what could not be read, so that its absence means nothing."""
        self.collections: set[type[Resource]] = set()
        """The kinds whose collection is in the files, even if it is empty."""
        self.named: dict[str, tuple[type[Resource], str]] = {}
        """What each id that sugar made was made from."""
        self._kinds, self._variables, self._advance = kinds, variables, advance
        if not sum(map(self._read_file, self.files)) and not self.findings:
            self.is_whole = False
            self.findings.append(
                Finding(code="no-documents", message="holds no document", file=", ".join(paths) or None)
            )

    def _read_file(self, file: str) -> int:
        count, holds_collections = 0, False
        for document in documents(file):
            if isinstance(document, Lost):
                self.findings.append(
                    Finding(code=document.code, message=document.message, **document.position._asdict())
                )
                self._lose(document.text)
                continue
            top = Entry(self.findings, document.locator, document.number)
            holds_collections |= collections.is_collections(document.value)
            if holds_collections and count:
                top.report(
                    Invalid("a file of collections holds one document, and this is another", code="extra-document")
                )
            self._read_document(top, document)
            count += 1
        return count

    def _read_document(self, top: Entry, document: Document) -> None:
        flaws: dict[Path, list[Flaw]] = {}
        for flaw in document.flaws:
            flaws.setdefault(flaw.path[:2], []).append(flaw)
        if collections.is_collections(document.value):
            for key, kind, entries in collections.collections(top, document.value, self._kinds):
                self.collections.add(kind)
                for index, flat in enumerate(entries):
                    self._read_entry(top, (key, index), flat, flaws.pop((key, index), []), kind)
        elif (items := manifests.list_items(document.value)) is not None:
            for index, item in enumerate(items):
                self._read_entry(top, ("items", index), item, flaws.pop(("items", index), []))
        else:
            self._read_entry(top, (), document.value, document.flaws)
            flaws.clear()
        _report_flaws(top, [flaw for group in flaws.values() for flaw in group])
        if top.touches_broken(()) or any(self.unread.may_hide_a_name(flaw.path) for flaw in document.flaws):
            self._lose(document.locator.chunk.text)

    def _lose(self, text: str) -> None:
        self.unread.add_text(text)
        self.is_whole = False

    def _read_entry(
        self, top: Entry, prefix: Path, value: Any, flaws: list[Flaw], collected: type[Resource] | None = None
    ) -> None:
        entry = Entry(self.findings, top.locator, top.document, prefix)
        try:
            value = self._interpolated(entry, value, collected, flaws)
            if collected:
                self._read_flat(entry, collected, value)
            else:
                kind = manifests.kind_of(value, self._kinds)
                uid = entry.name and manifests.derived_uid(kind, entry.namespace, entry.name)
                self._decode(entry, kind, manifests.with_uid(value, uid))
        except Fault as fault:
            if not entry.is_broken(entry.path_of(fault) or ("apiVersion",)):
                entry.report(fault)
        if entry.obj is None:
            self.is_whole = False
            self.unread.add_words(value if entry.name is None else entry.name)
        self.found += 1
        self._advance()

    def _interpolated(self, entry: Entry, value: Any, collected: type[Resource] | None, flaws: list[Flaw]) -> Any:
        """A name may come from a variable, so nothing is reported until after this has named the entry."""
        problems: list[Problem] = []
        try:
            if self._variables.interpolates and entry.locator.may_hold_a_dollar:
                value, problems = self._variables.interpolate(value)
        finally:
            self._identify(entry, value, collected)
        _report_flaws(entry, flaws)
        for problem in problems:
            entry.refuse(problem.path, problem.code, problem.message)
        return value

    def _identify(self, entry: Entry, value: Any, collected: type[Resource] | None) -> None:
        if collected:
            collections.identify(entry, collected, value)
            return
        entry.kind, entry.namespace, entry.name = manifests.identity(value)
        if kind := manifests.known_kind(value, self._kinds):
            entry.namespace = (entry.namespace or DEFAULT_NAMESPACE) if kind.namespaced else None

    def _read_flat(self, entry: Entry, kind: type[Resource], flat: Any) -> None:
        if not isinstance(flat, dict):
            raise Invalid(f"an entry {must_be(flat, 'object')}", code="wrong-type")
        context = collections.Context(flat, self._variables, self.named)
        self._decode(entry, kind, collections.as_manifest(entry, kind, context))

    def _decode(self, entry: Entry, kind: type[Resource], manifest: dict[str, Any]) -> None:
        obj, problems = salvage(kind, manifest)
        if problems:
            self._report_problems(entry, kind, manifest, problems)
        if obj is None or (entry.touches_broken(()) and any(entry.is_broken(entry.spelled(p)) for p in _IDENTITY)):
            return
        if obj.metadata.name and (first := self.by_key.setdefault(key_of(obj), entry)) is not entry:
            message = f"{describe(key_of(obj))} is defined at {first.place()} and again at {entry.place()}; keep one"
            raise Conflict(message, code="defined-twice")
        entry.obj = obj
        self.entries.append(entry)

    def _report_problems(
        self, entry: Entry, kind: type[Resource], manifest: dict[str, Any], problems: Sequence[Problem]
    ) -> None:
        spelled = [(entry.spelled(problem.path), problem) for problem in problems]
        for path, problem in [each for each in spelled if not entry.is_broken(each[0])]:
            message = collections.with_sugar_in_mind(kind, path, problem.code, problem.message)
            entry.refuse(path, problem.code, message)
        for path, problem in spelled:
            if problem.meant:
                entry.mark_broken((*path[:-1], problem.meant))
            if problem.spoils_parent:
                entry.mark_broken(path[:-1])
            self.unread.add_words(at(manifest, problem.path))


def _report_flaws(entry: Entry, flaws: list[Flaw]) -> None:
    for path, code, message, line, column in flaws:
        entry.refuse(path[len(entry.prefix) :], code, message, position_in(entry.locator.chunk, line, column))
