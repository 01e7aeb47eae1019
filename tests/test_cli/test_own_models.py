"""Pydantic kinds, gates and remote rules in the commands."""

import json
from pathlib import Path

import pytest

from tests.test_cli.commands import run

PLUGIN, STORE = "--plugin=tests.tenant_plugin", "--store=sqlite:///state.db"
ADMIN = ("--as=ada", "--as-group=ops", "--as-group=admins")
NO_GATES = "note: skipping admins-only: gates run only with --as"
NO_REMOTE = "note: skipping billing, scanner: remote rules run only on a write"
PLAN = "apiVersion: example.com/v1\nkind: Plan\nmetadata: {name: small}\nspec: {}\n---\n"


def save(spec="  plan: small\n", labels="{}"):
    """The spec starts on line 10."""
    cluster = f"apiVersion: example.com/v1\nkind: Cluster\nmetadata: {{name: a, labels: {labels}}}\nspec:\n{spec}"
    Path("db.yaml").write_text(PLAN + cluster)
    return "db.yaml"


def notes(result):
    return [line for line in result.stderr.splitlines() if line.startswith("note:")]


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
    assert notes(result) == [NO_REMOTE, NO_GATES]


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


def test_audit_runs_neither_and_names_the_remote_rules():
    assert run("apply", save(labels="{billing: deny}"), PLUGIN, STORE, *ADMIN, "--rollout=billing=off").exit_code == 0
    result = run("audit", PLUGIN, STORE)
    assert result.stdout == "ok: 2 resources checked, 0 would be refused\n"
    assert notes(result) == [NO_REMOTE]


@pytest.mark.parametrize("flags", [["--as-group=admins"], ["--as="], ["--as=ada", "--as-group= "]])
def test_half_an_identity_is_a_usage_error(flags):
    result = run("validate", save(), PLUGIN, *flags)
    assert result.exit_code == 2
    assert "--as" in result.stderr
