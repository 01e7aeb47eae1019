import json
from unittest.mock import ANY

import pytest

from tests.test_cli.commands import run, run_process
from tests.test_files.manifests import linking, manifest, save, stream

FRONT = {"kind": "Function", "namespace": "default", "name": "front"}


def test_an_accepted_set_exits_0():
    result = run("validate", save("a.yaml", linking("a")), "-", stdin=manifest())
    assert (result.exit_code, result.stdout, result.stderr) == (0, "ok: 2 resources checked\n", "")


def test_a_refused_set_exits_1_with_its_findings_on_stderr():
    result = run_process("validate", "-", stdin=linking("nobody"))
    finding, summary = result.stderr.splitlines()
    assert (result.returncode, result.stdout, summary) == (1, "", "refused: 1 resource checked, 1 error")
    assert finding.startswith("-:4:35: Function front: spec.links[0].target: ")
    assert finding.endswith(" [link-validity]")


@pytest.mark.parametrize("text", ["", "[", b"\x89PNG\r\n"])
def test_empty_or_unparsable_input_exits_1(text):
    assert run("validate", "-", stdin=text).exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "give one or more files"),
        (("gone.yaml",), "gone.yaml: No such file"),
        (("",), "No such file"),
        (("--format", "xml", "-"), "xml"),
        (("--nothing", "-"), "--nothing"),
        (("-", "--against", "-"), "only one of the two"),
    ],
)
def test_what_cannot_run_exits_2(arguments, cause):
    result = run("validate", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_json_gives_each_finding_and_no_resource_of_a_refused_set():
    result = run("validate", "--format", "json", save("a.yaml", stream(linking("nobody"), manifest())))
    finding = FRONT | {"severity": "error", "admission": "link-validity", "code": "reference-not-found"}
    finding |= {"field": "spec.links[0].target", "message": ANY, "file": "a.yaml", "line": 4, "column": 35}
    assert (result.exit_code, result.stderr) == (1, "")
    assert json.loads(result.stdout) == {"ok": False, "checked": 2, "findings": [finding], "resources": []}


def test_json_gives_null_for_what_does_not_apply():
    (finding,) = json.loads(run("validate", "--format", "json", "-", stdin="[").stdout)["findings"]
    assert {key for key in finding if finding[key] is None} == {"admission", "kind", "namespace", "name", "field"}


def test_json_lists_the_resources_of_an_accepted_set():
    report = json.loads(run("validate", "--format", "json", "-", stdin=manifest(name="front")).stdout)
    assert report == {"ok": True, "checked": 1, "findings": [], "resources": [FRONT | {"uid": ANY}]}


@pytest.mark.parametrize("output", ["text", "json"])
def test_control_characters_never_reach_the_terminal(output):
    text = r'"\e]0;x\a\r\n\x9b\x7f\u202e"'
    documents = manifest(name=text), manifest(text), manifest(spec=f"{{{text}: 1, links: [{{target: {text}}}]}}")
    save("app/\x1b[2J\udcff.yaml", stream(*documents, manifest(name=text)))
    for path, status in (("app", 1), ("gone\x1b[2J", 2)):
        result = run("validate", "--explain", "--format", output, path)
        assert result.exit_code == status
        assert "[2J" in result.output and result.output.replace("\n", "").isprintable()


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(("value", "status"), [("c2VjcmV0", 0), ("c2VjcmV0!", 1), ("'c2VjcmV0", 1)])
def test_no_output_holds_a_secret(output, value, status):
    text = manifest("Secret", spec=f"{{data: {{A: {value}}}}}")
    result = run("validate", "--explain", "--format", output, "-", stdin=text)
    assert result.exit_code == status
    assert "c2VjcmV0" not in result.output
