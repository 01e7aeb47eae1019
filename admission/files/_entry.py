from typing import Literal

import attrs

from admission.files._positions import Locator, Position
from admission.files._report import Finding
from api_types import Resource
from api_types._paths import Path, blamed
from fault import Fault

_ABOUT_THE_KEY = ("unknown-field", "invalid-key")


@attrs.define(eq=False)
class Entry:
    """One resource in a file, from what it claims to be to what is found wrong with it."""

    locator: Locator
    document: int
    prefix: Path = ()
    """Where it stands in its document."""
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    obj: Resource | None = None
    _broken: dict[Path, bool] | None = None
    """True for a field that could not be read, for which `obj` holds a stand-in, and False for those around one."""

    def position(self, path: Path = (), at_key: bool = False) -> Position:
        return self.locator.find(self.document, self.prefix + path, at_key)

    def finding(
        self, fault: Fault, position: Position | None = None, severity: Literal["error", "warning"] = "error"
    ) -> Finding:
        path = blamed(fault.field) if fault.field else ()
        file, line, column = position or self.position(path, fault.code in _ABOUT_THE_KEY)
        return Finding(
            severity=severity,
            admission=fault.admission,
            code=fault.code,
            kind=self.kind,
            namespace=self.namespace,
            name=self.name,
            field=fault.field,
            message=fault.message + _cause(fault),
            file=file,
            line=line,
            column=column,
        )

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


def _cause(fault: Fault) -> str:
    """Where an admission crashed. The error's own text may hold a secret."""
    if fault.status < 500 or not (error := fault.__cause__) or not (frame := error.__traceback__):
        return ""
    while frame.tb_next:
        frame = frame.tb_next
    return f" ({type(error).__name__} at {frame.tb_frame.f_code.co_filename}:{frame.tb_lineno})"
