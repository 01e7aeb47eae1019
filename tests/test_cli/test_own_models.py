"""Pydantic kinds, gates and remote rules in the commands."""

import json
from pathlib import Path

import pytest

from admission import pipeline_for
from admission.files import load
from tests import tenant_plugin
from tests.test_cli.commands import run

PLUGIN, STORE = "--plugin=tests.tenant_plugin", "--store=sqlite:///state.db"
ADMIN = ("--as=ada", "--as-group=ops", "--as-group=admins")
NO_GATES = "note: skipped admins-only: gates run only on a write, or in validate with --as"
NO_REMOTE = "note: skipped billing, scanner: remote rules run only on a write"
PLAN = "apiVersion: example.com/v1\nkind: Plan\nmetadata: {name: small}\nspec: {}\n---\n"


def save(spec="  plan: small\n", labels="{}"):
    """The spec starts on line 10."""
    cluster = f"apiVersion: example.com/v1\nkind: Cluster\nmetadata: {{name: a, labels: {labels}}}\nspec:\n{spec}"
    Path("db.yaml").write_text(PLAN + cluster)
    return "db.yaml"


def notes(result):
    return [line for line in result.stdout.splitlines() if line.startswith("note:")]


@pytest.mark.parametrize(("count", "code"), [("0", "out-of-range"), ("many", "wrong-type")])
def test_every_error_of_a_model_has_its_line_beside_those_of_references(count, code):
    file = save(
        f"  plan: huge\n  nodeCount: {count}\n  users:\n  - name: ok\n  - name: far-too-long\n    pasword: hush\n"
    )
    result = run("validate", file, PLUGIN, "--format=json")
    assert [(each["line"], each["field"], each["code"]) for each in json.loads(result.stdout)["findings"]] == [
        (10, "spec.plan", "reference-not-found"),
        (11, "spec.nodeCount", code),
        (14, "spec.users[1].name", "wrong-length"),
        (15, "spec.users[1].pasword", "unknown-field"),
    ]
    assert "hush" not in result.output


def test_validate_runs_no_remote_rule_and_no_gate_and_says_so():
    result = run("validate", save(labels="{billing: deny}"), PLUGIN)
    assert result.exit_code == 0
    assert notes(result) == [NO_GATES, NO_REMOTE]


def test_validate_runs_the_gates_as_the_given_caller():
    allowed, denied = (run("validate", save(), PLUGIN, *caller) for caller in (ADMIN, ["--as=eve"]))
    assert allowed.exit_code == 0
    assert notes(allowed) == [NO_REMOTE]
    assert denied.exit_code == 1
    assert "eve is no admin [admins-only]" in denied.stderr


@pytest.mark.parametrize(
    ("caller", "labels", "words"),
    [((), "{}", "anonymous is no admin"), (ADMIN[:2], "{}", "ada is no admin"), (ADMIN, "{billing: deny}", "unpaid")],
)
def test_apply_always_runs_gates_and_remote_rules(caller, labels, words):
    result = run("apply", save(labels=labels), PLUGIN, STORE, *caller)
    assert result.exit_code == 1
    assert words in result.stderr


def test_audit_runs_neither_and_names_them():
    assert run("apply", save(labels="{billing: deny}"), PLUGIN, STORE, *ADMIN, "--rollout=billing=off").exit_code == 0
    result = run("audit", PLUGIN, STORE)
    assert result.stdout.splitlines() == [NO_GATES, NO_REMOTE, "ok: 2 resources checked, 0 would be refused"]
    report = json.loads(run("audit", PLUGIN, STORE, "--format=json").stdout)
    assert report["skippedRules"] == ["admins-only", "billing", "scanner"]


@pytest.mark.parametrize("flags", [["--as-group=admins"], ["--as="], ["--as=ada", "--as-group= "]])
def test_half_an_identity_is_a_usage_error(flags):
    result = run("validate", save(), PLUGIN, *flags)
    assert result.exit_code == 2
    assert "--as" in result.stderr


@pytest.mark.parametrize("output", ["text", "json", "github", "sarif", "junit"])
def test_every_format_names_the_skipped_rules_and_kinds(output):
    Path("web.yaml").write_text("apiVersion: other.io/v1\nkind: Gadget\nmetadata: {name: a}\n")
    options = ("web.yaml", PLUGIN, "--skip-unknown", "--format", output)
    said = run("validate", save(), *options, "--rollout=scanner=off").stdout
    assert all(name in said for name in ("admins-only", "billing", "other.io/Gadget")) and "scanner" not in said
    said = run("apply", save(), *options, STORE, *ADMIN).stdout
    assert "other.io/Gadget" in said and "billing" not in said


def test_load_names_only_the_skipped_rules_that_apply():
    kinds = tenant_plugin.kinds
    pipeline = pipeline_for(kinds, tenant_plugin.admissions)
    report = load(save(), kinds, pipeline)
    assert ([*report.skipped_rules], str(report)) == (["admins-only", "billing", "scanner"], f"{NO_GATES}\n{NO_REMOTE}")
    Path("plan.yaml").write_text(PLAN)
    assert not load("plan.yaml", kinds, pipeline).skipped_rules


def test_a_models_secret_that_only_names_a_variable_is_refused():
    file = save("  plan: small\n  users:\n  - {name: '${A}', password: '${A}'}\n")
    findings = json.loads(run("validate", file, PLUGIN, "--format=json").stdout)["findings"]
    assert [(each["field"], each["code"]) for each in findings] == [("spec.users[0].password", "secret-variable")]
