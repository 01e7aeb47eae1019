"""Findings as a SARIF 2.1.0 log, for code scanning."""

import gzip
import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from admission.files import Finding
from fault._wording import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_NO_FILE = "<store>"  # code scanning refuses a whole log if one result has no location
_MOST_RESULTS, _MOST_GZIPPED_BYTES = 25_000, 9_000_000  # it also refuses more results, or 10 MB


def as_sarif(findings: Sequence[Finding], notes: Sequence[str]) -> dict[str, Any]:
    """If GitHub would refuse a log of them all, it has the first errors, and says how many findings it lacks."""
    kept = min(len(findings), _MOST_RESULTS)
    while True:
        if left_out := len(findings) - kept:
            note = f"left out {left_out} results to fit GitHub's limits; --format json has them all"
            log = _log(sorted(findings, key=lambda each: each.severity != "error")[:kept], [*notes, note])
        else:
            log = _log(findings, notes)
        if not kept or len(gzip.compress(json.dumps(log).encode(), 1)) <= _MOST_GZIPPED_BYTES:
            return log
        kept //= 2


def _log(findings: Sequence[Finding], notes: Sequence[str]) -> dict[str, Any]:
    rules = {_rule_id(finding): finding for finding in findings}
    indexes = {name: index for index, name in enumerate(rules)}
    uris = {file: _uri(file or _NO_FILE) for file in {finding.file for finding in findings}}
    driver = {"name": "admission", "version": version("admission"), "rules": [*map(_rule, rules.values())]}
    results = [
        {
            "ruleId": _rule_id(finding),
            "ruleIndex": indexes[_rule_id(finding)],
            "level": finding.severity,
            "message": _message(finding.summary),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uris[finding.file]}} | _region(finding)}],
        }
        for finding in findings
    ]
    run: dict[str, Any] = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    if notes:
        notifications = [{"level": "note", "message": _message(note)} for note in notes]
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": notifications}]
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule_id(finding: Finding) -> str:
    return printable("/".join(filter(None, (finding.admission, finding.code))))


def _rule(finding: Finding) -> dict[str, Any]:
    source = f"by the rule {finding.admission}" if finding.admission else "while the files are read"
    about = _message(f"Errors and warnings with the code {finding.code}, reported {source}.")
    title = _message(_rule_id(finding))
    return {"id": _rule_id(finding), "shortDescription": title, "fullDescription": about, "help": about}


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF takes `{0}` for a placeholder and `[a](b)` for a link."""
    return {"text": printable(text).replace("{", "{{").replace("}", "}}").replace("](", r"]\u0028")}


def _region(finding: Finding) -> dict[str, Any]:
    column = {"startColumn": finding.column} if finding.column else {}
    return {"region": {"startLine": finding.line or 1} | column}


def _uri(file: str) -> str:
    """Relative to the working directory, unless the file is outside it."""
    path = Path(os.path.normpath(Path(file).absolute()))
    for spelling in (path, Path(os.path.realpath(path))):  # the way to the working directory may hold a link
        if spelling.is_relative_to(Path.cwd()):
            return quote(os.fsencode(spelling.relative_to(Path.cwd()).as_posix()))
    return path.as_uri()
