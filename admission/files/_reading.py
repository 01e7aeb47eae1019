"""Files to decoded objects, with everything that is wrong on the way."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from admission.files import _manifests as manifests
from admission.files._builder import Builder, Flaw
from admission.files._chunks import Chunk, chunks
from admission.files._entry import Entry
from admission.files._positions import Locator, position_in
from admission.files._report import Finding
from admission.files._sources import Paths, Unreadable, files_in, read_text
from api_types import Resource
from api_types._envelope import as_fault
from api_types._kinds import Kinds
from api_types._metadata import DEFAULT_NAMESPACE
from api_types._paths import Path, render
from api_types._resource import Key, describe, key_of, salvage
from api_types._values import at
from fault import Conflict, Fault, Invalid

_NAME_IN_TEXT = re.compile(r"""name["']?[ \t]*+:?[ \t]*+["']?([^\s"',}]+)""")
_IDENTITY: tuple[Path, ...] = (("metadata", "name"), ("metadata", "namespace"))


class Reading:
    """What some files hold. Raises OSError for a path that cannot be read."""

    def __init__(self, paths: Paths, kinds: Kinds, advance: Callable[[], object]) -> None:
        self.files = files_in(paths)
        self.entries: list[Entry] = []
        """Those that can be judged, which is each object once."""
        self.findings: list[Finding] = []
        self.found = 0
        self.unread: set[str] = set()
        """Names that stand in what could not be read. That nothing has such a name may only follow from that."""
        self._kinds, self._advance, self._documents = kinds, advance, 0
        self._by_key: dict[Key, Entry] = {}
        for file in self.files:
            self._read_file(file)
        self.empty = not self._documents and not self.findings

    def _read_file(self, file: str) -> None:
        try:
            text = read_text(file)
        except Unreadable as error:
            self._unreadable(Chunk(file, error.legible, 0, False), error)
            return
        builder = Builder()
        for chunk in chunks(file, text):
            locator = Locator(chunk)
            try:
                for index, (document, flaws) in enumerate(builder.documents(chunk)):
                    if document is not None:
                        self._documents += 1
                        self._read_document(locator, index, document, flaws)
            except Unreadable as error:
                self._unreadable(chunk, error)
                if builder.exhausted:
                    return

    def _unreadable(self, chunk: Chunk, error: Unreadable) -> None:
        file, line, column = position_in(chunk, error.line, error.column)
        self.findings.append(Finding(code=error.code, message=error.message, file=file, line=line, column=column))
        self.unread.update(_NAME_IN_TEXT.findall(chunk.text))

    def _read_document(self, locator: Locator, index: int, document: Any, flaws: list[Flaw]) -> None:
        if any(flaw.path[-1:] in (("metadata",), ("name",), ("items",)) for flaw in flaws):
            self.unread.update(_NAME_IN_TEXT.findall(locator.chunk.text))
        by_prefix: dict[Path, list[Flaw]] = {}
        for flaw in flaws:
            by_prefix.setdefault(flaw.path[:2], []).append(flaw)
        for prefix, manifest in manifests.manifests(document):
            entry = Entry(locator, index, prefix, *manifests.identity(manifest))
            own = by_prefix.pop(prefix, []) if prefix else [each for group in by_prefix.values() for each in group]
            if not prefix:
                by_prefix.clear()
            self._read_manifest(entry, manifest, own)
            self.found += 1
            self._advance()
        for group in by_prefix.values():
            self._report_flaws(Entry(locator, index), group)

    def _report_flaws(self, entry: Entry, flaws: list[Flaw]) -> None:
        for flaw in flaws:
            entry.mark_broken(path := flaw.path[len(entry.prefix) :])
            fault = Invalid(flaw.message, code=flaw.code, field=render(path) or None)
            self.findings.append(entry.finding(fault, position_in(entry.locator.chunk, flaw.line, flaw.column)))

    def _read_manifest(self, entry: Entry, manifest: Any, flaws: list[Flaw]) -> None:
        try:
            kind = manifests.kind_of(manifest, self._kinds)
        except Fault as fault:
            self._report_flaws(entry, flaws)
            if not entry.is_broken((fault.field or "apiVersion",)):
                self.findings.append(entry.finding(fault))
        else:
            entry.namespace = (entry.namespace or DEFAULT_NAMESPACE) if kind.namespaced else None
            self._report_flaws(entry, flaws)
            try:
                self._decode(entry, kind, manifests.with_derived_uid(kind, manifest))
            except Fault as fault:
                self.findings.append(entry.finding(fault))
        if entry.obj is None:
            self.unread.add(entry.name or "")

    def _decode(self, entry: Entry, kind: type[Resource], manifest: dict[str, Any]) -> None:
        obj, problems = salvage(kind, manifest)
        self.findings += [entry.finding(as_fault(each)) for each in problems if not entry.is_broken(each.path)]
        for path, _, _, meant in problems:
            entry.mark_broken(path)
            if meant:
                entry.mark_broken((*path[:-1], meant))
            self.unread.update(_words_in(at(manifest, path)))
        if obj is None or any(map(entry.is_broken, _IDENTITY)):
            return
        if obj.metadata.name and (first := self._by_key.setdefault(key_of(obj), entry)) is not entry:
            message = f"{describe(key_of(obj))} is defined at {first.position()} and again at {entry.position()}"
            raise Conflict(f"{message}; keep one", code="defined-twice")
        entry.obj = obj
        self.entries.append(entry)


def _words_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), dict | list):
            pending += item.values() if isinstance(item, dict) else item
        elif isinstance(item, str | int | float):
            yield str(item).lower() if isinstance(item, bool) else str(item)
