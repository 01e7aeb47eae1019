"""Files as a read-only store that can be reloaded."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NoReturn

import attrs

from admission._core import Pipeline
from admission._storage import ObjectIndex, SortKey, sort_key
from admission._yaml import BLANK, STDIN, Paths, as_list
from admission.files._load import load
from admission.files._reading import as_error
from admission.files._report import Finding, Report
from api_types import Resource
from api_types._internal import R, key_of
from fault import Conflict, Invalid
from fault._wording import printable


class Snapshot:
    """What the files held at one moment. It never changes, and is a store for all reads; a write is a Conflict."""

    def __init__(self, resources: Sequence[Resource], revision: int, paths: Sequence[str]) -> None:
        self._objects, digest = ObjectIndex(resources), hashlib.sha256()
        for obj in sorted(resources, key=lambda obj: (obj.gvk, sort_key(obj))):
            document = obj.to_dict()
            for key in ("resourceVersion", "creationTimestamp"):
                document["metadata"].pop(key, None)
            digest.update(json.dumps(document, sort_keys=True).encode())
        self._revision, self._hash, self._paths = revision, digest.hexdigest(), paths

    @property
    def revision(self) -> int:
        """1, and then one more for each successful reload."""
        return self._revision

    @property
    def hash(self) -> str:
        """SHA-256 of the objects. Comments, layout and order do not count; the values of variables do."""
        return self._hash

    def get(self, kind: type[R], namespace: str | None, name: str) -> R | None:
        return self._objects.get(kind, namespace, name)

    def list(self, kind: type[R], namespace: str | None) -> Sequence[R]:
        return [*self._objects.list(kind, namespace)]

    def count(self, kind: type[R], namespace: str | None) -> int:
        return self._objects.count(kind, namespace)

    def referrers(self, kind: type[R], namespace: str | None, path: str, value: str) -> Iterator[R]:
        return self._objects.referrers(kind, namespace, path, value)

    def page(self, kind: type[R], namespace: str | None, after: SortKey | None, limit: int) -> Sequence[R]:
        return self._objects.page(kind, namespace, after, limit)

    def transaction(self, namespaces: Collection[str | None]) -> NoReturn:
        message = f"resources are managed in {printable(', '.join(self._paths))}; edit that and reload"
        raise Conflict(message, code="managed-by-file")


class FileSource:
    """Holds the last good snapshot of some files. The arguments are those of `load`.

    If the files are refused at the start, it raises Invalid with the whole report as its message.
    """

    def __init__(
        self,
        paths: Paths,
        kinds: Iterable[type[Resource]],
        pipeline: Pipeline,
        *,
        interpolate: bool = True,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._paths, self._kinds, self._pipeline = as_list(paths), tuple(kinds), pipeline
        if STDIN in self._paths:
            raise ValueError("standard input cannot be reloaded; give a file or a folder")
        self._interpolate, self._variables = interpolate, variables
        self._reloading = threading.Lock()
        self._last_failure: Report | None = None
        if not (report := self._load()).ok:
            raise Invalid(str(report), code="invalid-files")
        self._serve(report, 1)

    @property
    def snapshot(self) -> Snapshot:
        """Take it once for reads that belong together."""
        return self._snapshot

    @property
    def revision(self) -> int:
        return self._snapshot.revision

    @property
    def hash(self) -> str:
        return self._snapshot.hash

    @property
    def warnings(self) -> Sequence[Finding]:
        """Those about the files that the snapshot was read from."""
        return self._warnings

    @property
    def last_failure(self) -> Report | None:
        """The report of the last reload, if it failed."""
        return self._last_failure

    def reload(self) -> Report:
        """Swap in a whole new snapshot or, if the report is not ok, keep the last good one."""
        with self._reloading:
            try:
                report = self._unless_emptied(self._load())
            except OSError as error:
                finding = Finding(
                    code="unreadable-path", message=error.strerror or "cannot be read", file=error.filename
                )
                report = Report(checked=0, findings=[finding])
            if report.ok:
                self._serve(report, self.revision + 1)
            self._last_failure = None if report.ok else Report(checked=report.checked, findings=report.findings)
            return report

    def _serve(self, report: Report, revision: int) -> None:
        self._snapshot, self._warnings = Snapshot(report.resources, revision, self._paths), report.findings
        self._keys = set(map(key_of, report.resources))

    def _unless_emptied(self, report: Report) -> Report:
        """Refuse to drop objects while a file has become empty, as it is in the middle of a rewrite."""
        emptied = {each for each in report.findings if each.code == BLANK}.difference(self._warnings)
        if not emptied or self._keys <= set(map(key_of, report.resources)):
            return report
        findings = [as_error(each) if each in emptied else each for each in report.findings]
        return attrs.evolve(report, findings=findings, resources=())

    def _load(self) -> Report:
        return load(self._paths, self._kinds, self._pipeline, interpolate=self._interpolate, variables=self._variables)
