"""Findings as JUnit XML, for the test reports of CI systems."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from admission.files import NOT_LOADED, WHY_SKIPPED, Finding, Report, inert
from api_types._internal import Key
from fault._wording import printable


class _Case(NamedTuple):
    classname: str
    name: str


def as_junit(report: Report, checked: Iterable[Key]) -> str:
    """`checked` has the key of each resource, so that those with no finding are listed too."""
    cases: dict[_Case, list[Finding]] = {}
    for finding in report.findings:
        cases.setdefault(_case_of(finding), []).append(finding)
    for kind, namespace, name in checked:
        cases.setdefault(_resource(kind.kind, namespace, name), [])
    elements = [_element(case, found) for case, found in cases.items()]
    failures = sum(each.find("failure") is not None for each in elements)
    elements += [_skipped("rules", name, WHY_SKIPPED[phase]) for name, phase in report.skipped_rules.items()]
    elements += [_skipped("kinds", name, NOT_LOADED) for name in report.skipped_kinds]
    elements += [_skipped("files", name, why) for name, why in report.skipped_files.items()]
    totals = {"name": "admission", "tests": str(len(elements)), "failures": str(failures), "errors": "0", "time": "0"}
    root = Element("testsuites", totals)
    SubElement(root, "testsuite", totals, skipped=str(len(elements) - len(cases))).extend(elements)
    indent(root)
    # As ASCII, it is what it declares itself to be, whatever the encoding of stdout.
    return inert(f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}')


def _resource(kind: str, namespace: str | None, name: str) -> _Case:
    return _Case(_text(kind), _text(f"{namespace}/{name}" if namespace else name))


def _case_of(finding: Finding) -> _Case:
    if finding.kind and finding.name:
        return _resource(finding.kind, finding.namespace, finding.name)
    return _Case(_text(finding.kind or "files"), _text(finding.file or finding.code))


def _element(case: _Case, findings: Sequence[Finding]) -> Element:
    """All the errors go in one failure, since many readers show only the first."""
    element = Element("testcase", case._asdict(), time="0")
    errors = [each for each in findings if each.severity == "error"]
    if placed := next((each for each in (*errors, *findings) if each.file), None):
        element.attrib |= {"file": _text(placed.file or ""), "line": str(placed.line or 1)}
    if errors:
        failure = SubElement(element, "failure", message=_text(errors[0].summary), type=_text(errors[0].code))
        failure.text = _lines(errors)
    if warnings := [each for each in findings if each.severity == "warning"]:
        SubElement(element, "system-out").text = _lines(warnings)
    return element


def _skipped(classname: str, name: str, why: str) -> Element:
    element = Element("testcase", classname=classname, name=_text(name), time="0")
    SubElement(element, "skipped", message=why)
    return element


def _lines(findings: Iterable[Finding]) -> str:
    return "\n".join(_text(str(finding)) for finding in findings)


def _text(text: str) -> str:
    """What XML cannot hold is not printable either. Jenkins and GitLab publish the file in `[[ATTACHMENT|path]]`."""
    return printable(text).replace("[[ATTACHMENT|", r"[[ATTACHMENT\u007c")
