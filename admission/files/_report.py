import re
import traceback
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from admission._core import Mode, Phase, Review, is_failure
from api_types import Resource
from api_types._internal import Key
from fault import Fault
from fault._wording import printable, some

Severity: TypeAlias = Literal["error", "warning"]

WHY_SKIPPED = {
    Phase.GATE: "gates run only on a write, or in validate with --as",
    Phase.REMOTE: "remote rules run only on a write",
}
NOT_LOADED = "no such kind is loaded"
_GENERATED, _LONGEST_PREFIX, _MOST_NAMES = 5, 58, 200
_OWN_PACKAGES = ("admission", "api_types", "fault")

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


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(each.severity == "error" for each in findings)


def as_finding(fault: Fault, severity: Severity, **place: Any) -> Finding:
    message = fault.message + _crash_site(fault)
    return Finding(severity=severity, admission=fault.admission, code=fault.code, message=message, **place)


def _crash_site(fault: Fault) -> str:
    """Where a rule crashed, if it did. The error's own text may hold a secret."""
    if not is_failure(fault) or not (error := fault.__cause__) or not error.__traceback__:
        return ""
    frames = [*traceback.walk_tb(error.__traceback__)]
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    rules = next((each for each in modules if each.partition(".")[0] not in _OWN_PACKAGES), modules[-1])
    frame, line = dict(zip(modules, frames, strict=True))[rules]  # its last, and none in a library that it called
    return f" ({type(error).__name__} at {frame.f_code.co_filename}:{line})"


@attrs.frozen
class Identities:
    """How the files spell the parts of objects' identities that came from variables."""

    kinds: dict[str, str] = attrs.field(factory=dict)
    namespaces: dict[str, str] = attrs.field(factory=dict)
    names: dict[tuple[str | None, str], str] = attrs.field(factory=dict)
    """By kind and name."""
    prefixes: dict[str, str] = attrs.field(factory=dict)
    """Those of generated names."""

    def namespace(self, namespace: str | None) -> str | None:
        return self.namespaces.get(namespace or "", namespace)

    def name(self, kind: str | None, name: str) -> str:
        stem, suffix = name[:-_GENERATED], name[-_GENERATED:]
        generated = (text + suffix for prefix, text in self.prefixes.items() if prefix[:_LONGEST_PREFIX] == stem)
        return self.names.get((kind, name)) or next(generated, name)

    def key(self, key: Key) -> Key:
        return key[0], self.namespace(key[1]), self.name(key[0].kind, key[2])


def rules_left_out(reviews: Iterable[Review[Any]], phases: Collection[Phase]) -> dict[str, Phase]:
    """The rules that apply to these changes, but are of none of the `phases` that ran."""
    steps = (step for review in reviews for step in review.applicable_steps)
    return {step.admission: step.phase for step in steps if step.phase not in phases and step.mode is not Mode.OFF}


@attrs.frozen(kw_only=True)
class Report:
    """The result of checking some files as one batch."""

    checked: int
    findings: Sequence[Finding]
    skipped: int | None = None
    """How many documents `skip_unknown` skipped, or None if that option was off."""
    skipped_kinds: Sequence[str] = ()
    """The kinds of the skipped documents, such as `apps/Deployment`."""
    skipped_rules: Mapping[str, Phase] = attrs.field(factory=dict)
    """The name and phase of each gate or remote rule that applies but did not run, and so may refuse the write."""
    skipped_files: Mapping[str, str] = attrs.field(factory=dict)
    """The files that hold no objects, such as patches and templates, each with the reason."""
    resources: Sequence[Resource] = attrs.field(default=(), repr=False)
    """The admitted objects, after mutation. There are none unless the whole batch is accepted."""
    reviews: Sequence[Review[Any]] = attrs.field(default=(), repr=False)
    """A review of each object. Like `resources`, and unlike `findings`, they contain the values of variables."""
    _identities: Identities = attrs.field(factory=Identities, repr=False)

    @property
    def ok(self) -> bool:
        return not has_errors(self.findings)

    @property
    def notes(self) -> Sequence[str]:
        """Sentences that name the skipped rules, kinds and files."""
        skipped = {
            why: [name for name, its in self.skipped_rules.items() if its is phase]
            for phase, why in WHY_SKIPPED.items()
        }
        skipped[NOT_LOADED] = [*self.skipped_kinds]
        for file, why in self.skipped_files.items():
            skipped.setdefault(why, []).append(file)
        return [printable(f"skipped {some(names, _MOST_NAMES)}: {why}") for why, names in skipped.items() if names]

    def as_written(self, namespace: str | None) -> str | None:
        """Return a namespace as the files spell it, which is safe to print even if it came from a variable."""
        return self._identities.namespace(namespace)

    def key_as_written(self, key: Key) -> Key:
        """The same for the namespace and the name in a key, such as `review.request.key`."""
        return self._identities.key(key)

    def __str__(self) -> str:
        return "\n".join((*map(str, self.findings), *(inert(f"note: {note}") for note in self.notes)))
