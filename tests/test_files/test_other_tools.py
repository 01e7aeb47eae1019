"""Folders that also hold the files of other tools."""

import json
from pathlib import Path

import pytest

from tests.test_cli.commands import run
from tests.test_files.manifests import API, check, judge, manifest, names, only, save, stream


def other(api_version, kind, rest=""):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web}}\n{rest}"


FOREIGN = {
    "deployment.yaml": other("apps/v1", "Deployment", "spec: {on: NO}"),
    "settings.yaml": other("v1", "ConfigMap", "data: {ZONE: '${ZONE:=north}'}"),
    "bucket.yaml": other("source.toolkit.fluxcd.io/v1", "Bucket"),
    "pods.yaml": other("v1", "PodList", "items: []"),
    "Chart.yaml": "apiVersion: v2\nname: shop\n",
    "values.yaml": "replicas: 2\nkind: [a]\n",
    "patch.yaml": "- {op: remove, path: /spec}\n",
    "template.yaml": "{{- if .Values.on }}\n" + other("apps/v1", "Deployment"),
    "stack.yaml": "Bucket: !Ref other\n",
    "kong.yaml": '_format_version: "3.0"\nservices: []\n',
    "tsconfig.json": "// comment\n{}",
    "latin.yaml": "name: é".encode("latin-1"),
}
OURS = {
    "a wrong kind": manifest("Functoin"),
    "a wrong version": other("funcd.io/v2", "Function"),
    "a slip in the group": other("funcd.oi/v1alpha1", "Function"),
    "half of the group": other("funcd/v1alpha1", "Function"),
    "no version": other("funcd.io", "Function"),
    "no group": other("v1", "Function"),
    "no apiVersion": manifest().removeprefix(API),
    "no kind": API,
    "a misspelt key": manifest("Functoin").replace("apiVersion", "apiversion"),
    "a syntax error": manifest(spec="["),
    "no separator": other("v1", "Service") + manifest(),
    "a bare list": "- " + manifest().replace("\n", "\n  "),
    "no _format_version": "models: []",
    "a wrong _format_version": '_format_version: "2"\nmodels: []',
    "a broken constraint": manifest(spec="{replicas: 99}"),
}


@pytest.mark.parametrize("file", FOREIGN)
def test_another_tools_file_is_skipped_and_counted(file):
    save("repo/own.yaml", manifest())
    save(f"repo/{file}", FOREIGN[file])
    report = judge("repo", skip_unknown=True)
    assert names(report) == ["a"]
    assert (report.checked, report.skipped, report.findings) == (1, 1, [])


@pytest.mark.parametrize("file", sorted(FOREIGN.keys() - {"kong.yaml"}))
def test_without_the_options_the_error_names_them(file):
    report = check(FOREIGN[file], file)
    assert not report.ok
    assert "--skip-unknown or --exclude" in str(report)


@pytest.mark.parametrize("text", OURS.values(), ids=OURS)
def test_a_mistake_in_one_of_ours_is_never_skipped(text):
    report = check(text, skip_unknown=True)
    assert (report.ok, report.skipped) == (False, 0)
    assert "--skip-unknown" not in str(check(text))


def test_a_core_config_map_is_one_error_and_no_misspelling_of_ours():
    assert "funcd" not in only(check(FOREIGN["settings.yaml"])).message


def test_a_list_is_skipped_item_by_item():
    items = (each.replace("\n", "\n  ") for each in (other("v1", "Service", "x: !Ref a"), manifest()))
    report = check("apiVersion: v1\nkind: List\nitems:" + "".join(f"\n- {each}" for each in items), skip_unknown=True)
    assert (names(report), report.skipped) == (["a"], 1)


@pytest.mark.parametrize("command", [("validate",), ("apply", "--store=memory:"), ("graph",)])
@pytest.mark.parametrize(("option", "step"), [("--skip-unknown", "load their kinds"), ("--exclude=*.yaml", "narrow")])
def test_a_command_that_skips_everything_has_no_verdict(command, option, step):
    save("a.yaml", stream(other("a.io/v1", "Service"), other("b.io/v1", "Deployment")))
    result = run(*command, ".", option)
    assert (result.exit_code, step in result.stderr) == (2, True)


def test_a_previous_revision_may_hold_only_other_tools_documents():
    old = save("old.yaml", other("v1", "Service"))
    assert check(manifest(), against=old, skip_unknown=True).findings == []


def test_the_report_counts_the_skipped_documents_and_names_their_kinds():
    save("a.yaml", stream(manifest(), other("a.io/v1", "Service"), other("b.io/v1", "Deployment"), "tag: 1"))
    assert run("validate", "a.yaml", "--skip-unknown").stdout.splitlines() == [
        "note: skipped a.io/Service, b.io/Deployment: no such kind is loaded",
        "ok: 1 resource checked, 3 documents skipped",
    ]
    assert json.loads(run("validate", "a.yaml", "--skip-unknown", "--format", "json").stdout)["skipped"] == 3
    assert "3 documents skipped" in run("apply", "a.yaml", "--skip-unknown", "--store", "memory:").stdout
    assert "b.io/Deployment" in run("graph", "a.yaml", "--skip-unknown").stderr


@pytest.mark.parametrize(
    "glob",
    ["charts", "charts/", "b.*", "repo/charts", "./repo/charts/", "charts/*", "**/charts/**", "charts/**/b.yaml"],
)
@pytest.mark.parametrize("absolute", [False, True])
def test_what_a_glob_matches_is_read_in_neither_revision(glob, absolute):
    for root in ("repo", "old"):
        save(f"{root}/a.yaml", manifest())
        save(f"{root}/charts/b.yaml", "[")
    report = judge(Path("repo").absolute() if absolute else "repo", against="old", exclude=[glob])
    assert (names(report), report.findings) == (["a"], [])


def test_excluding_the_folder_of_the_previous_revision_still_checks_against_it():
    save("a.yaml", manifest())
    save("base/a.yaml", stream(manifest(), manifest(name="b")))
    assert [each.request.operation for each in judge(".", against="base", exclude="base").reviews] == ["delete"]
