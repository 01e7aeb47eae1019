"""Kubernetes' functions on semantic versions."""

import re
from typing import Any

from admission._cel._errors import EvaluationError
from admission._cel._library import comparisons, function, succeeds

_NUMBER = "(?:0|[1-9][0-9]{0,19})"
_PART = f"(?:[0-9]*+[A-Za-z-][0-9A-Za-z-]*+|{_NUMBER})"
_SYNTAX = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PART}(?>(?:\.{_PART})*))?)(?:\+[0-9A-Za-z-]++(?>(?:\.[0-9A-Za-z-]++)*))?"
)


@function("semver(string) -> Semver", "semver(string, bool) -> Semver")
def _semver(text: str, normalize: bool = False) -> str:
    """The version without its build, which no comparison looks at."""
    if not (found := _SYNTAX.fullmatch(_normalized(text) if normalize else text)):
        raise EvaluationError("not a semantic version")
    if any(part.isdigit() and int(part) >> 64 for part in re.split("[.-]", found[1], maxsplit=3)[:3]):
        raise EvaluationError("a number in a semantic version is out of range")
    return found[1]


def _normalized(text: str) -> str:
    parts = text.removeprefix("v").split(".", 2)
    parts = [re.sub("^0(?=[0-9])", "", "0" + part.lstrip("0")) if len(part) > 1 else part for part in parts]
    return ".".join([*parts, "0", "0"][:3]) if len(parts) == 3 or parts[-1].isdigit() else ""


def _order(version: str) -> tuple[Any, ...]:
    release, _, pre_release = version.partition("-")
    parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in pre_release.split(".")]
    return *map(int, release.split(".")), not pre_release, parts


function("isSemver(string) -> bool", "isSemver(string, bool) -> bool")(succeeds(_semver))
function("Semver major() -> int")(lambda version: _order(version)[0])
function("Semver minor() -> int")(lambda version: _order(version)[1])
function("Semver patch() -> int")(lambda version: _order(version)[2])
comparisons("Semver", _order)
