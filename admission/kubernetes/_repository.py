"""A repository's files, as the batches in which a cluster would get them."""

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from admission._yaml import Document, Lost, documents, files_in
from admission.files import Finding, Report, Selection, combined, previous_revision
from admission.kubernetes._given import Definitions, Given
from admission.kubernetes._kustomization import NAMES, Kustomization, real, shown
from admission.kubernetes._kustomize import build
from admission.kubernetes._layout import CHART, KUSTOMIZATION, Layout
from admission.kubernetes._sources import Source, Sources, Texts, sources_in
from fault import Invalid
from fault._wording import some

_OWN_API_VERSION = re.compile(
    r"""apiVersion["']?\s*:\s*(?:[&!]\S*\s+)*["']?"""
    r"(?:v1(?![\w./-])|(?:apps|autoscaling|batch|extensions|policy|[\w.]+\.k8s\.io)\\?/|[*|>#])"
)
_UNUSED = "no kustomization that was built includes these"
_ENCRYPTED = "a Secret there is encrypted with SOPS, so only the other objects are checked"


class Batch(NamedTuple):
    selection: Selection
    previous: Selection | None
    sources: Sources
    """What its cluster is made from."""
    built_from: str | None
    may_need_kubernetes: bool
    """Loading Kubernetes' own kinds is slow, so files without any go without."""


class _Scope(NamedTuple):
    """Within one, an object may be defined once. Both revisions have the same name for it."""

    folder: Path | None
    is_built: bool = False


_REST = _Scope(None)


class _Revision:
    def __init__(self, selection: Selection, texts: Texts, kustomize: bool) -> None:
        self.selection, self._texts, self._parsed = selection, texts, dict[str, list[Document | Lost]]()
        self._as_written = functools.cache(lambda file: [*sources_in(documents(file, read=texts.read))])
        files = files_in(selection.paths, selection.exclude, selection.known_as, NAMES)
        layout = Layout(files)
        self.skipped = {file: why for file in files if (why := layout.why_no_objects(file))}
        self.scopes: dict[str, _Scope] = {}
        """That of each file to check. The file of a kustomization stands for its build."""
        self.failures: dict[_Scope, list[Finding]] = {}
        self.encrypted: set[str] = set()
        """The files and builds of which reading has left out a Secret."""
        self.built: set[Path] = set()
        """The files that are read by a build."""
        own = [each for file, why in self.skipped.items() if why == KUSTOMIZATION and (each := layout.nearest(file))]
        self.kustomizations = {self._scope(each.folder, True) for each in own}
        for top in layout.tops(own) if kustomize else ():
            self._build(layout.with_bases(top))
        rest = [file for file in files if not (self.built and real(file) in self.built)]
        if kustomize:
            self.skipped = {f: why if why == CHART else _UNUSED for f in rest if (why := self.skipped.get(f))}
        for file in (file for file in rest if file not in self.skipped):
            # Flux and Argo CD apply a plain folder as they do a kustomization.
            folder = real(file).parent if kustomize else (nearest := layout.nearest(file)) and nearest.folder
            self.scopes[file] = self._scope(folder) if folder else _REST

    def _scope(self, folder: Path, is_built: bool = False) -> _Scope:
        paths = self.selection.paths
        ways = [
            (os.path.relpath(folder, real(path)), known)
            for path, known in zip(paths, self.selection.known_as, strict=False)
        ]
        if not ways:
            return _Scope(folder, is_built)
        way, known = min(ways, key=lambda each: Path(each[0]).parts.count(".."))
        return _Scope(Path(os.path.normpath(real(known) / way)), is_built)

    def _build(self, kustomizations: Sequence[Kustomization]) -> None:
        file, scope = shown(kustomizations[0].file), self._scope(kustomizations[0].folder, True)
        self.built.update(path for each in kustomizations for path in (real(each.file), *each.resources, *each.inputs))
        if obstacles := [obstacle for each in kustomizations for obstacle in each.obstacles]:
            self.failures[scope] = obstacles
            return
        try:
            self._parsed[file] = build(kustomizations, self._as_written)
            self.scopes[file] = scope
        except Invalid as fault:
            self.failures[scope] = [Finding(code=fault.code, message=fault.message, file=file, line=1, column=1)]

    def read(self, file: str) -> Iterator[Document | Lost]:
        for each in self._parsed[file] if file in self._parsed else documents(file, read=self._texts.read):
            match each.value if self.selection.skip_unknown and isinstance(each, Document) else None:
                case {"apiVersion": "v1", "kind": "Secret", "sops": {"mac": str()}}:
                    self.encrypted.add(file)
                case _:
                    yield each

    def objects(self, file: str, kinds: Collection[str] | None = None) -> list[Source]:
        """All, or those of some kinds. A file is parsed only if it may have one, and then not again to be checked."""
        if file not in self._parsed and (kinds is None or self._texts.may_mention(file, kinds)):
            self._parsed[file] = [*self.read(file)]
        return [each for each in sources_in(self._parsed.get(file, ())) if kinds is None or each.kind in kinds]

    def may_hold_kubernetes(self) -> bool:
        return bool(self.built) or any(_OWN_API_VERSION.search(self._texts.legible(file)) for file in self.scopes)

    def rivals(self) -> set[_Scope]:
        """The scopes that have an object in common with another."""
        plain = {file: scope for file, scope in self.scopes.items() if not scope.is_built}
        if len({*plain.values()}) < 2:
            return set()
        namespace = self.selection.namespace
        held = {
            (scope, each.key(namespace)) for file, scope in plain.items() for each in self.objects(file) if each.name
        }
        holders = Counter(key for _, key in held)
        return {scope for scope, key in held if holders[key] > 1}

    def grouped(self, rivals: Collection[_Scope]) -> dict[_Scope, list[str]]:
        groups: dict[_Scope, list[str]] = {}
        for file, scope in self.scopes.items():
            groups.setdefault(scope if scope.is_built or scope in rivals else _REST, []).append(file)
        return groups


class Repository:
    """Each build is a batch, and so is each folder that repeats an object of another. All the rest is one more.

    `crds` and `policies` are the paths of those options. Raises OSError.
    """

    def __init__(
        self,
        selection: Selection,
        against: Sequence[str],
        *,
        kustomize: bool,
        crds: Sequence[str],
        policies: Sequence[str],
    ) -> None:
        texts = Texts()
        self._given = Given(crds, policies, selection.exclude, texts)
        self._new = new = _Revision(selection, texts, kustomize)
        self._old, self._findings = None, [*_unbuilt(new, "is not checked")]
        if against:
            previous, warnings = previous_revision(selection, against)
            self._old = _Revision(previous, texts, kustomize)
            unbuilt = _unbuilt(self._old, "is checked as new")
            self._findings += (*warnings, *(attrs.evolve(each, severity="warning") for each in unbuilt))
        rivals = new.rivals() | (self._old.rivals() if self._old else set())
        self._groups, self._old_groups = new.grouped(rivals), self._old.grouped(rivals) if self._old else {}

    def batches(self) -> Iterator[Batch]:
        """Raises OSError, and Invalid for a given definition that cannot be read."""
        new, old = self._new, self._old
        # What has become a base, or could not be built, has not been deleted.
        scopes = [
            *dict.fromkeys((*self._groups, *(each for each in self._old_groups if each not in new.kustomizations)))
        ]
        is_part = len(scopes) > 1 or bool(new.skipped or new.built)
        may_need_kubernetes = any(each.may_hold_kubernetes() for each in (new, old) if each)
        for scope in scopes or [_REST]:
            files, old_files = self._groups.get(scope, []), self._old_groups.get(scope, [])
            yield Batch(
                new.selection._replace(files=files, read=new.read, is_part=is_part),
                old.selection._replace(files=old_files, read=old.read, is_part=True) if old else None,
                self._sources(scope),
                shown(scope.folder) if scope.folder and scope.is_built else None,
                may_need_kubernetes,
            )

    def _sources(self, scope: _Scope) -> Sources:
        files = self._groups.get(scope, ()) if len(self._groups) > 1 else ()
        used = {each.key()[:2] for file in files for each in self._new.objects(file)}
        return self._definitions.for_batch(self._checked.get(scope, ()), used, scope.folder)

    @functools.cached_property
    def _checked(self) -> dict[_Scope, list[Source]]:
        """The definitions in each batch."""
        kinds = self._given.kinds_that_count
        return {
            scope: [each for file in files for each in self._new.objects(file, kinds)]
            for scope, files in self._groups.items()
        }

    @functools.cached_property
    def _definitions(self) -> Definitions:
        checked = [each for found in self._checked.values() for each in found]
        return Definitions(self._given, self._new.selection, checked, self._new.built)

    def report(self, reports: Sequence[tuple[Batch, Report]]) -> Report:
        """What is found in several builds, as a mistake in their base is, is told once."""
        builds: dict[Finding, list[str]] = {}
        for batch, report in reports:
            for finding in report.findings if batch.built_from else ():
                builds.setdefault(finding, []).append(batch.built_from or "")
        traced = [
            attrs.evolve(finding, message=f"{finding.message} (in the build of {some([*dict.fromkeys(names)])})")
            for finding, names in builds.items()
        ]
        parts = [attrs.evolve(report, findings=()) if batch.built_from else report for batch, report in reports]
        skipped = self._new.skipped | dict.fromkeys(sorted(self._new.encrypted), _ENCRYPTED)
        return combined(self._new.selection, parts, [*self._findings, *traced], skipped)


def _unbuilt(revision: _Revision, so: str) -> Iterator[Finding]:
    for scope, findings in revision.failures.items():
        for each in findings:
            yield attrs.evolve(each, message=f"{shown(scope.folder or Path())} {so}: {each.message}")
