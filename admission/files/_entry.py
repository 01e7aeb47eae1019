from collections.abc import Mapping
from typing import NamedTuple

import attrs

from admission._yaml import Locator, Position
from admission.files._report import Finding, Severity, as_finding
from api_types import Resource
from api_types._internal import EMPTY, Path, blamed, render
from fault import Fault, Invalid

_ABOUT_THE_KEY = ("unknown-field", "invalid-key")


class Spelling(NamedTuple):
    """How a flat entry of a collection spells the fields of its resource."""

    identity: str
    sugar: Mapping[str, str] = EMPTY
    """The key that stands for each field of the spec that the entry does not give by its own name."""


@attrs.define(eq=False)
class Entry:
    """One resource in a file, from what it claims to be to what is found wrong with it.

    A fault's `field` is a path in the resource. Every other path here is as the file spells it, from the entry down.
    """

    findings: list[Finding]
    """Where its findings go."""
    locator: Locator
    document: int
    prefix: Path = ()
    """Where it stands in its document."""
    spelling: Spelling | None = None
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    obj: Resource | None = None
    _broken: dict[Path, bool] | None = None
    """True for a field that could not be read, for which `obj` holds a stand-in, and False for those around one."""

    def spelled(self, path: Path) -> Path:
        if self.spelling is None:
            return path
        if path[:1] != ("spec",):
            return (self.spelling.identity,) if path == ("metadata", "name") else ()
        return (self.spelling.sugar.get(str(path[1]), path[1]), *path[2:]) if path[1:] else ()

    def path_of(self, fault: Fault) -> Path:
        return self.spelled(blamed(fault.field)) if fault.field else ()

    def position(self, path: Path = (), at_key: bool = False) -> Position:
        return self.locator.find(self.document, self.prefix + path, at_key)

    def place(self) -> str:
        return f"{self.position()} ({render(self.prefix)})" if self.spelling else str(self.position())

    def refuse(self, path: Path, code: str, message: str, position: Position | None = None) -> None:
        """Report what cannot be read at `path`. Whatever else is then found there only follows from it."""
        self.findings.append(self._finding(Invalid(message, code=code), path, render(path), position, "error"))
        self.mark_broken(path)

    def warning(self, path: Path, code: str, message: str, position: Position) -> Finding:
        return self._finding(Invalid(message, code=code), path, render(path), position, "warning")

    def report(self, fault: Fault) -> None:
        self.findings.append(self.finding(fault, "error"))

    def finding(self, fault: Fault, severity: Severity) -> Finding:
        path = self.path_of(fault)
        return self._finding(fault, path, render(path) if self.spelling else fault.field, None, severity)

    def _finding(
        self, fault: Fault, path: Path, field: str | None, position: Position | None, severity: Severity
    ) -> Finding:
        position = position or self.position(path, fault.code in _ABOUT_THE_KEY)
        subject = {"kind": self.kind, "namespace": self.namespace, "name": self.name}
        found = as_finding(fault, severity, field=field or None, **subject, **position._asdict())
        return attrs.evolve(found, message=f"{found.message} (in {render(self.prefix)})") if self.spelling else found

    def mark_broken(self, path: Path) -> None:
        self._broken = self._broken or {}
        for depth in range(len(path)):
            self._broken.setdefault(path[:depth], False)
        self._broken[path] = True

    def is_broken(self, path: Path) -> bool:
        """Whether `path` is, or is inside, a field that could not be read."""
        broken = self._broken
        return broken is not None and any(broken.get(path[:depth]) for depth in range(len(path) + 1))

    def touches_broken(self, path: Path) -> bool:
        """Whether `path` is broken, or holds something that is."""
        return self._broken is not None and (path in self._broken or self.is_broken(path))
