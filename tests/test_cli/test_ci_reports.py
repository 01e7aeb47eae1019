"""--format sarif and --format junit."""

import gzip
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies as st

from admission.cli._junit import as_junit
from admission.cli._sarif import as_sarif
from admission.files import Finding, Report
from tests.test_cli.commands import run
from tests.test_files.manifests import collections, linking, manifest, model, save, stream

BROKEN = manifest(name="broken", spec="{replicas: 99, replica: 1}")
WARNED = manifest(name="warned, labels: {'a b': c}")
STORE = ("--store", "sqlite:///state.db")


def sarif(*arguments, **options):
    [found] = json.loads(run(*arguments, "--format", "sarif", **options).stdout)["runs"]
    return found


def junit(*arguments):
    [suite] = ElementTree.fromstring(run(*arguments, "--format", "junit").stdout_bytes)
    return suite


def place(result):
    [location] = (each["physicalLocation"] for each in result["locations"])
    return location["artifactLocation"]["uri"], *location["region"].values()


def cases(suite):
    return {f"{case.get('classname')} {case.get('name')}": [each.tag for each in case] for case in suite}


@pytest.mark.parametrize("command", [("validate", "--explain"), ("apply", *STORE)])
@pytest.mark.parametrize(("text", "status"), [(manifest(), 0), (WARNED, 0), (BROKEN, 1), ("a: [", 1), ("", 1)])
def test_stdout_is_one_document_and_the_exit_status_is_the_verdict(command, text, status):
    as_sarif, as_xml = (run(*command, save("a.yaml", text), "--format", each) for each in ("sarif", "junit"))
    assert as_sarif.exit_code == as_xml.exit_code == status
    assert any(each["level"] == "error" for each in json.loads(as_sarif.stdout)["runs"][0]["results"]) == status
    assert ElementTree.fromstring(as_xml.stdout).get("failures") == str(status)


def test_a_result_has_its_rule_level_and_region():
    found = sarif("validate", save("app/a.yaml", stream(BROKEN, WARNED, BROKEN.replace("broken", "again"))))
    assert [(each["ruleId"], each["level"], *place(each)) for each in found["results"][:3]] == [
        ("validate/out-of-range", "error", "app/a.yaml", 4, 18),
        ("unknown-field", "error", "app/a.yaml", 4, 22),
        ("validate/warning", "warning", "app/a.yaml", 8, 42),
    ]
    rules = found["tool"]["driver"]["rules"]
    assert len(rules) == 3
    assert [rules[each["ruleIndex"]]["id"] for each in found["results"]] == [r["ruleId"] for r in found["results"]]


@pytest.mark.parametrize(
    ("file", "uri"),
    [
        ("./app/../a.yaml", "a.yaml"),
        ("{cwd}/app/a.yaml", "app/a.yaml"),
        ("c:é #1?%.yaml", "c%3A%C3%A9%20%231%3F%25.yaml"),
        ("\udcff.yaml", "%FF.yaml"),
    ],
)
def test_a_uri_is_relative_and_escaped(file, uri):
    found = sarif("validate", save(file.format(cwd=Path.cwd()), BROKEN))
    assert place(found["results"][0])[0] == uri


def test_a_uri_is_absolute_only_outside_the_working_directory(tmp_path, monkeypatch):
    save("a.yaml", BROKEN), save("base/b.yaml", BROKEN)
    Path("link").symlink_to("base")
    monkeypatch.chdir("base")
    assert place(sarif("validate", "../a.yaml")["results"][0])[0] == (tmp_path / "a.yaml").as_uri()
    assert place(sarif("validate", f"{tmp_path}/link/b.yaml")["results"][0])[0] == "b.yaml"


def test_an_error_on_a_stored_object_has_a_place_too():
    run("apply", save("a.yaml", stream(linking("back"), manifest(name="back"))), *STORE)
    pruning = "apply", save("a.yaml", linking("back")), "--prune", *STORE
    assert ("%3Cstore%3E", 1) in map(place, sarif(*pruning)["results"])
    assert cases(junit(*pruning))["Function default/back"] == ["failure"]


def test_no_name_becomes_a_link_or_a_placeholder_in_sarif():
    [result] = sarif("validate", save("a.yaml", collections(models=[model("'[a](b) {0}'")])))["results"]
    assert result["message"]["text"].startswith(r"Model [a]\u0028b) {{0}}: ")


def test_each_resource_is_a_test_case_with_all_its_errors_in_one_failure():
    save("a.yaml", stream(manifest(name="fine"), BROKEN, WARNED)), save("b.yaml", "a: [")
    suite = junit("validate", ".")
    assert cases(suite) == {
        "Function default/fine": [],
        "Function default/broken": ["failure"],
        "Function default/warned": ["system-out"],
        "files b.yaml": ["failure"],
    }
    assert (suite.get("tests"), suite.get("failures")) == ("4", "2")
    assert (suite[0].get("file"), suite[0].get("line")) == ("a.yaml", "9")
    assert suite[0][0].text.splitlines() == run("validate", ".").stderr.splitlines()[:2]


def test_an_unchanged_resource_passes():
    assert cases(junit("validate", save("a.yaml", manifest()), "--against", "a.yaml")) == {"Function default/a": []}


PIECES = ["\0", "\x1b", "\r", "\n", "\ud800", "\uffff", "]]>", "</failure>", "&amp;", '"', "[[ATTACHMENT|a]]", "##["]


@given(st.lists(st.sampled_from(PIECES) | st.characters(), min_size=1).map("".join))
def test_any_text_stays_text_in_junit(text):
    fields = dict.fromkeys(("admission", "code", "kind", "namespace", "name", "field", "message", "file"), text)
    xml = as_junit(Report(checked=1, findings=[Finding(**fields), Finding(**fields, severity="warning")]), [])
    [[case]] = ElementTree.fromstring(xml)
    assert [(each.tag, len(each), each.text.count("\n")) for each in case] == [("failure", 0, 0), ("system-out", 0, 0)]
    assert "[[ATTACHMENT|" not in xml
    assert "##[" not in xml


def test_junit_keeps_a_name_whatever_the_encoding_of_stdout():
    file = save("a.yaml", collections(cache_policies=['name: "<é日&\\x01>"']))
    command = [sys.executable, "-m", "admission", "validate", file, "--format", "junit"]
    printed = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "latin-1"}, check=True)
    assert cases(ElementTree.fromstring(printed.stdout)[0]) == {r"CachePolicy <é日&\x01>": []}


@pytest.mark.parametrize(("count", "size"), [(25_000, 1), (120, 50_000)], ids=["results", "bytes"])
def test_a_sarif_log_stays_within_githubs_limits_and_keeps_the_errors(count, size):
    dice = random.Random(1)
    warnings = [Finding(severity="warning", code="a", message=dice.randbytes(2 * size).hex()) for _ in range(count)]
    [only] = (log := as_sarif([*warnings, Finding(code="b", message="wrong")], []))["runs"]
    assert len(only["results"]) <= 25_000 and len(gzip.compress(json.dumps(log).encode(), 1)) < 10_000_000
    assert only["results"][0]["level"] == "error"
    assert f"left out {count + 1 - len(only['results'])} results" in json.dumps(only["invocations"])
