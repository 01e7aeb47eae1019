"""`${VAR}` in string values, and keeping what it became out of findings."""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

import attrs

from admission.files._report import Finding
from api_types._limits import MAX_BYTES, check_limits, too_large
from api_types._paths import Path
from api_types._scalars import Problem
from fault._wording import printable, quote

# `${{` starts an expression of a workflow.
_DOLLAR = re.compile(r"\$(?:(?P<dollar>\$)|\{(?!\{)(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`""")
# A shorter value is looked for only as a whole word, and a very short one only in quotes. Or else the 1 of a
# variable would be taken out of "at most 15".
_ANYWHERE, _AS_A_WORD = 8, 3


class Variables:
    """The variables of one run, and a record of what was made from them."""

    def __init__(self, values: Mapping[str, str], interpolate: bool) -> None:
        self._values, self.interpolates = values, interpolate
        self._used: dict[str, str] = {}
        """From a variable's value to `${NAME}`."""
        self._written: dict[str, str] = {}
        """From a whole string to how it was written."""

    def get(self, name: str) -> str | None:
        try:
            value = self._values.get(name)
        except UnicodeError:  # os.environ, given half of a surrogate pair
            return None
        if value:
            self._used.setdefault(value, f"${{{self._written.get(name, name)}}}")
        return value or None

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

    def conceal(self, findings: list[Finding]) -> list[Finding]:
        """The findings with all that came from a variable as it was written, but for an object's own name."""
        if not self._used or not findings:
            return findings
        whole = {form: text for value, text in self._written.items() for form in _forms(value)}
        parts = {form: text for value, text in self._used.items() for form in _forms(value) if len(value) >= _AS_A_WORD}
        bare = "|".join(
            re.escape(form) if len(form) >= _ANYWHERE else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
            for form in sorted(parts, key=len, reverse=True)
        )

        def in_quotes(match: re.Match[str]) -> str:
            mark, inside = match[0][0], match[0][1:-1]
            if mark == "`" and inside not in whole:  # Cedar quotes pieces of a policy
                return next((f"`{text}`" for value, text in self._used.items() if inside in value), match[0])
            return mark + whole.get(inside, inside) + mark

        def hide(message: str) -> str:
            message = _QUOTED.sub(in_quotes, message)
            return re.sub(bare, lambda match: parts[match[0]], message) if bare else message

        return [
            attrs.evolve(
                finding,
                kind=self._written.get(finding.kind or "", finding.kind),
                namespace=self._written.get(finding.namespace or "", finding.namespace),
                message=hide(finding.message),
            )
            for finding in findings
        ]


def _forms(value: str) -> set[str]:
    """The ways in which a message may spell a value."""
    return {value, printable(value), quote(value)[1:-1], json.dumps(value)[1:-1], repr(value)[1:-1]}
