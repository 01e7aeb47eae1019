import re
import traceback
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from admission._core import Review, is_failure
from api_types import Resource
from fault import Fault
from fault._wording import printable

Severity: TypeAlias = Literal["error", "warning"]

# GitHub Actions obeys a line that starts with :: or holds ##[, and Azure Pipelines one that holds ##vso[.
_LOG_COMMAND = re.compile(r"(?<=#)#(?=(?:vso)?\[)|(?:^|(?<=\n))[^\S\n]*+:(?=:)", re.IGNORECASE)


def inert(text: str) -> str:
    """`text` with nothing that a CI runner would take for a command. JSON keeps its meaning."""
    return _LOG_COMMAND.sub(lambda match: f"{match[0][:-1]}\\u{ord(match[0][-1]):04x}", text)


@attrs.frozen(kw_only=True)
class Finding:
    """One error or warning, with its location. An attribute that does not apply is None."""

    severity: Severity = "error"
    admission: str | None = None
    code: str
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    field: str | None = None
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        severity = "warning" if self.severity == "warning" else None
        return inert(printable(": ".join(filter(None, (place, severity, self.summary)))))

    @property
    def summary(self) -> str:
        """The text of the error or warning, without its location and severity."""
        subject = " ".join(filter(None, (self.kind, self.name)))
        text = ": ".join(filter(None, (subject, self.field, self.message)))
        return printable(f"{text} [{self.admission}]" if self.admission else text)


def as_finding(fault: Fault, severity: Severity, **place: Any) -> Finding:
    message = fault.message + _crash_site(fault)
    return Finding(severity=severity, admission=fault.admission, code=fault.code, message=message, **place)


def _crash_site(fault: Fault) -> str:
    """Where an admission crashed, if it did. The error's own text may hold a secret."""
    if not is_failure(fault) or not (error := fault.__cause__) or not error.__traceback__:
        return ""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f" ({type(error).__name__} at {frame.filename}:{frame.lineno})"


@attrs.frozen(kw_only=True)
class Report:
    """The result of checking some files as one batch."""

    checked: int
    findings: Sequence[Finding]
    skipped: int | None = None
    """How many documents `skip_unknown` skipped, or None if that option was off."""
    resources: Sequence[Resource] = attrs.field(default=(), repr=False)
    """The admitted objects, after mutation. There are none unless the whole batch is accepted."""
    reviews: Sequence[Review[Any]] = attrs.field(default=(), repr=False)
    """A review of each object. Like `resources`, and unlike `findings`, they contain the values of variables."""
    _namespaces: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    """How those that came from a variable were written."""

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def as_written(self, namespace: str | None) -> str | None:
        """Return a namespace as the files spell it, which is safe to print even if it came from a variable."""
        return self._namespaces.get(namespace or "", namespace)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))
