"""The values of a manifest that can be read in two ways."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from admission._yaml import LEADING_ZERO, SECRET_LEADING_ZERO, Flaw, position_in
from admission.files._entry import Entry
from admission.files._report import Finding
from api_types._internal import Path, at, kind_info

_VARIABLE = re.compile(r"\$\{[A-Za-z_][A-Za-z0-9_]*\}")
_SECRET_VARIABLE = (
    "is a secret that only names a variable; pass --interpolate to read it, or --no-interpolate to keep the text"
)


def check_doubts(entry: Entry, manifest: Any, ambiguities: Sequence[Flaw], may_mean_variables: bool) -> list[Finding]:
    """Refuse those of which either reading would be stored without complaint, and return warnings for the rest."""
    if (obj := entry.obj) is None or not (ambiguities or may_mean_variables):
        return []

    @functools.cache
    def document(secrets: bool) -> dict[str, Any]:
        """A value is secret if only one of the two has it."""
        is_served = manifest["apiVersion"] in kind_info(type(obj)).served_versions
        return obj.to_dict(secrets=secrets, stored=True, api_version=manifest["apiVersion"] if is_served else None)

    warnings = []
    for path, code, message, line, column in ambiguities:
        if entry.is_broken(path := path[len(entry.prefix) :]):
            continue
        position = position_in(entry.locator.chunk, line, column)
        if code != LEADING_ZERO:
            warnings.append(entry.warning(path, code, message, position))
        else:
            entry.refuse(path, code, SECRET_LEADING_ZERO if at(document(False), path) is None else message, position)
    if may_mean_variables and (found := [*_variables(manifest)]):
        whole, shown = document(True), document(False)
        # A field may be written under an alias, and then only its text can be followed.
        hidden = {text for _, text in _variables(whole)} - {text for _, text in _variables(shown)}
        for path, text in found:
            if (text in hidden or at(whole, path) != at(shown, path)) and not entry.is_broken(path):
                entry.refuse(path, "secret-variable", _SECRET_VARIABLE)
    return warnings


def _variables(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """The strings that are wholly `${NAME}`."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _variables(item, (*path, key))
    elif isinstance(value, str) and _VARIABLE.fullmatch(value):
        yield path, value
