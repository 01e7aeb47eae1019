"""`${VAR}` in string values, and keeping what it became out of findings."""

import functools
import re
from collections.abc import Container, Mapping
from typing import Any

import attrs

from admission.files._redactor import Redactor
from admission.files._report import Finding, Identities
from api_types._internal import MAX_BYTES, Path, Problem, check_limits, too_large
from fault import Fault

# `${{` starts an expression of a workflow.
_DOLLAR = re.compile(r"\$(?:(?P<dollar>\$)|\{(?!\{)(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?)")


class Variables:
    """The variables of one run, and a record of what was made from them."""

    def __init__(self, values: Mapping[str, str], interpolate: bool | None) -> None:
        self._values, self.interpolates = values, interpolate
        """None is for collections only."""
        self._written: dict[str, str] = {}
        """From a variable's value, or a string made with one, to how it was written."""
        self.identities = Identities()

    def get(self, name: str) -> str | None:
        try:
            value = self._values.get(name)
        except UnicodeError:  # os.environ, given half of a surrogate pair
            return None
        if value:
            self._written.setdefault(value, f"${{{self.as_written(name)}}}")
        return value or None

    def as_written(self, text: str) -> str:
        return self._written.get(text, text)

    def derive(self, value: str, source: str) -> None:
        """Redact `value` too, which was made from `source`, the value of a variable."""
        self._written.setdefault(value, self.as_written(source))

    def interpolate(self, document: Any) -> tuple[Any, list[Problem]]:
        """A copy, in which a string that has a problem stays as it was. Raises a fault if that is past a limit."""
        check_limits(document)
        self._room, self._problems = MAX_BYTES, list[Problem]()
        return self._walk(document, ()), self._problems

    def _walk(self, value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: self._walk(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or "$" not in value:
            return value
        problems: dict[Problem, None] = {}
        result = _DOLLAR.sub(functools.partial(self._replacement, path, problems), value)
        self._problems += problems
        if not problems and result != value.replace("$$", "$"):
            self._written.setdefault(result, value)
            if path == ("metadata", "generateName"):
                self.identities.prefixes[result] = value
        return value if problems else result

    def _replacement(self, path: Path, problems: dict[Problem, None], match: re.Match[str]) -> str:
        if match["dollar"]:
            return "$"
        if not (name := match["name"]):
            message = "has a ${ that starts no ${NAME}; there are no defaults, and $$ is a plain $"
            problems[Problem(path, "invalid-variable", message)] = None
        elif (value := self.get(name)) is None:
            problems[Problem(path, "unset-variable", f"the variable {name} is unset or empty")] = None
        else:
            self._room -= len(value)
            if self._room < 0:
                raise too_large()
            return value
        return ""

    def redact(self, findings: list[Finding], literal: Container[Finding]) -> list[Finding]:
        """The findings with all that came from a variable as it was written.

        Those in `literal` are left alone: to redact text that the file spells out would give the variable away.
        """
        if not self._written or not findings:
            return findings
        hide, written = functools.cache(Redactor(self._written, self.identities)), self.identities
        return [
            finding
            if finding in literal
            else attrs.evolve(
                finding,
                kind=written.kinds.get(finding.kind or "", finding.kind),
                namespace=written.namespace(finding.namespace),
                name=finding.name and written.name(finding.kind, finding.name),
                message=hide(finding.message),
            )
            for finding in findings
        ]

    def redact_fault(self, fault: Fault) -> Fault:
        """The same for what stops a run, such as a stored object that cannot be read."""
        hide = Redactor(self._written, self.identities)
        if hide(str(fault)) == str(fault):
            return fault
        return Fault.combine(
            each.replace(message=hide(each.message), resource=each.resource and hide(each.resource))
            for each in fault.leaves()
        )
