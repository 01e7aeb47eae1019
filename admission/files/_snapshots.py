"""Files as a read-only store that can be reloaded."""

import hashlib
import json
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import attrs

from admission._core import Pipeline
from admission._storage import (
    LOG_SIZE,
    ChangeLog,
    Event,
    MemoryLog,
    ObjectIndex,
    SortKey,
    out_of_reach,
    place_of,
    sort_key,
)
from admission._yaml import BLANK, STDIN, Paths, as_list
from admission.files._load import load
from admission.files._reading import as_error
from admission.files._report import Finding, Report
from api_types import Resource
from api_types._internal import Key, R, key_of, same, with_metadata
from fault import Conflict, Invalid
from fault._wording import printable


class _Reads:
    """A read-only store."""

    _objects: ObjectIndex
    _paths: Sequence[str]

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


class Snapshot(_Reads):
    """The objects that the files held at one moment. It supports every read of a store, and a write raises Conflict."""

    def __init__(self, objects: ObjectIndex, paths: Sequence[str], revision: int, hash: str, version: int) -> None:
        self._objects, self._paths, self._revision, self._hash = objects, paths, revision, hash
        self.change_log: ChangeLog = _Standstill(version)

    @property
    def revision(self) -> int:
        """It starts at 1 and goes up by one with each successful reload."""
        return self._revision

    @property
    def hash(self) -> str:
        """The SHA-256 of the objects. It ignores comments, layout and order, but depends on the values of variables."""
        return self._hash


class FileSource(_Reads):
    """Holds the last good snapshot of some files.

    It takes the arguments of `load`, and the `log_size` of `open_store`. It is also a read-only store of the current
    snapshot, whose watches get an event for each object that a reload changes. If the files are refused at the start,
    it raises Invalid with the whole report as its message.
    """

    def __init__(
        self,
        paths: Paths,
        kinds: Iterable[type[Resource]],
        pipeline: Pipeline,
        *,
        interpolate: bool | None = None,
        variables: Mapping[str, str] | None = None,
        log_size: int = LOG_SIZE,
    ) -> None:
        self._paths, self._kinds, self._pipeline = as_list(paths), tuple(kinds), pipeline
        if STDIN in self._paths:
            raise ValueError("standard input cannot be reloaded; give a file or a folder")
        self._interpolate, self._variables = interpolate, variables
        self._reloading, self._swapping = threading.Lock(), threading.RLock()
        self._log, self._served = MemoryLog(log_size, self._swapping), dict[Key, Resource]()
        self.change_log: ChangeLog = self._log
        self._last_failure: Report | None = None
        if not (report := self._load()).ok:
            raise Invalid(str(report), code="invalid-files")
        self._serve(report, 1)

    @property
    def snapshot(self) -> Snapshot:
        """The current snapshot. Keep it in a variable for reads that must be consistent with each other."""
        return self._snapshot

    @property
    def revision(self) -> int:
        return self._snapshot.revision

    @property
    def hash(self) -> str:
        return self._snapshot.hash

    @property
    def warnings(self) -> Sequence[Finding]:
        """The warnings about the files that the current snapshot was read from."""
        return self._warnings

    @property
    def last_failure(self) -> Report | None:
        """The report of the last reload, if it failed."""
        return self._last_failure

    def reload(self) -> Report:
        """Read the files again and return the report. If they are refused, the last good snapshot stays in use."""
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
        loaded = {key_of(obj): obj for obj in report.resources}
        changes, digest = [*_changes(self._served, loaded)], _hash(report.resources)
        with self._swapping:  # no watcher hears of a change before it can be read
            for old, new in changes:
                logged = self._log.append(old, new)
                if new is not None:
                    self._served[key_of(logged)] = logged
                else:
                    del self._served[key_of(logged)]
            self._objects, self._warnings = ObjectIndex(self._served[key] for key in loaded), report.findings
            self._snapshot = Snapshot(self._objects, self._paths, revision, digest, self._log.version())
        self._log.announce({place_of(each) for change in changes for each in change if each is not None})

    def _unless_emptied(self, report: Report) -> Report:
        """Refuse to drop objects while a file has become empty, as it is in the middle of a rewrite."""
        emptied = {each for each in report.findings if each.code == BLANK}.difference(self._warnings)
        if not emptied or self._served.keys() <= set(map(key_of, report.resources)):
            return report
        findings = [as_error(each) if each in emptied else each for each in report.findings]
        return attrs.evolve(report, findings=findings, resources=())

    def _load(self) -> Report:
        return load(self._paths, self._kinds, self._pipeline, interpolate=self._interpolate, variables=self._variables)


@attrs.frozen
class _Standstill:
    """The change log of a snapshot. It gives a list the version from which the source can be watched."""

    _version: int

    def version(self) -> int:
        return self._version

    def read(self, kinds: Collection[type[Resource]], after: int, limit: int) -> tuple[Sequence[Event[Any]], int]:
        if after != self._version:
            raise out_of_reach(after)
        return (), after


def _changes(
    served: Mapping[Key, Resource], loaded: Mapping[Key, Resource]
) -> Iterator[tuple[Resource | None, Resource | None]]:
    """Each as the old object and the new one."""
    for key, obj in loaded.items():
        if (old := served.get(key)) is None:
            yield None, obj
            continue
        new = with_metadata(
            obj,
            resource_version=old.metadata.resource_version,
            creation_timestamp=old.metadata.creation_timestamp,
            generation=(old.metadata.generation or 1) + (not same(old.spec, obj.spec)),
        )
        if new != old:
            yield old, new
    yield from ((old, None) for key, old in served.items() if key not in loaded)


def _hash(resources: Iterable[Resource]) -> str:
    digest = hashlib.sha256()
    for obj in sorted(resources, key=lambda obj: (obj.gvk, sort_key(obj))):
        document = obj.to_dict()
        for key in ("resourceVersion", "creationTimestamp"):
            document["metadata"].pop(key, None)
        digest.update(json.dumps(document, sort_keys=True).encode())
    return digest.hexdigest()
