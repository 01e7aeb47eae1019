"""`--crds` and `--policies`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from admission import pipeline_for
from admission.kubernetes import Cluster
from api_types import v1alpha1
from tests.examples import EXAMPLES
from tests.test_cli.commands import run, run_process
from tests.test_kubernetes.crds import BOOLEAN, INTEGER, STRING, crd, crd_of, map_of, record, ruled, version, widget

HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
POLICY = (EXAMPLES / "cluster/policies/team-label.yaml").read_text()
SPEC = record(
    text=STRING | {"pattern": r"^(\$\{NAME\}|\$\$|[a-z]+)$"},
    flag=BOOLEAN,
    mode=ruled(INTEGER | {"maximum": 511}, "self >= 0", "self >= oldSelf"),
    by=map_of(INTEGER),
)
DEFINITION = crd_of(version("v1", record(spec=SPEC, status=record(up=BOOLEAN)), subresources={"status": {}}))


@pytest.fixture(autouse=True)
def beside_a_crd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("crd.yaml", DEFINITION)


def write(name, *documents):
    Path(name).write_text("---\n".join(each if isinstance(each, str) else yaml.safe_dump(each) for each in documents))
    return name


def findings(*arguments):
    report = json.loads(run("validate", "--format=json", *arguments).stdout)
    return [(each["line"], each["field"], each["code"]) for each in report["findings"]]


def test_every_error_has_its_line():
    write("a.yaml", HEAD + "spec:\n  text: no\n  falg: true\n  mode: -1\n  by: {k: a}\n")
    assert findings("--crds=crd.yaml", "a.yaml") == [
        (5, "spec.text", "wrong-type"),
        (6, "spec.falg", "unknown-field"),
        (7, "spec.mode", "rule-failed"),
        (8, "spec.by.k", "wrong-type"),
    ]


@pytest.mark.parametrize(
    "spec",
    [
        "{flag: yes}",
        "{mode: 0777}",
        "{mode: !!int 0777}",
        "{mode: 1.0}",
        "{text: '${NAME}'}",
        "{text: $$}",
        "{by: {on: 1_000}}",
    ],
)
@pytest.mark.parametrize("in_a_list", [False, True])
def test_a_document_is_read_as_kubectl_reads_it(spec, in_a_list):
    text = f"{HEAD}spec: {spec}\n"
    write("a.yaml", "apiVersion: v1\nkind: List\nitems:\n- " + text.replace("\n", "\n  ") if in_a_list else text)
    assert findings("--crds=crd.yaml", "a.yaml") == []


def test_the_bundled_kinds_beside_it_are_read_as_before():
    function = (
        "apiVersion: funcd.io/v1alpha1\nkind: ConfigMap\nmetadata: {name: a}\nspec: {data: {k: no, j: '${NOPE}'}}\n"
    )
    write("a.yaml", HEAD + "spec: {flag: no}\n", function)
    assert [code for *_, code in findings("--crds=crd.yaml", "--builtin", "--interpolate", "a.yaml")] == [
        "ambiguous-scalar",
        "unset-variable",
    ]


def test_what_kubectl_get_prints_is_accepted():
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "elsewhere", "uid": "1"}
    metadata = {"name": "a", "uid": "2", "resourceVersion": "3", "managedFields": [{}], "ownerReferences": [owner]}
    write("a.yaml", widget({}, metadata=metadata, status={"up": "a status is not applied"}))
    assert run("validate", "--crds=crd.yaml", "a.yaml").output == "ok: 1 resource checked\n"


def test_against_runs_transition_rules_and_forgives_what_is_unchanged():
    write("old.yaml", widget({"mode": 2, "text": "BAD"}))
    assert findings("--crds=crd.yaml", write("a.yaml", widget({"mode": 3, "text": "BAD"})), "--against=old.yaml") == []
    [(_, field, code)] = findings("--crds=crd.yaml", write("a.yaml", widget({"mode": 1})), "--against=old.yaml")
    assert (field, code) == ("spec.mode", "rule-failed")


def test_a_repository_is_checked_against_itself():
    shutil.copytree(EXAMPLES / "cluster", "repository")
    write("repository/Chart.yaml", {"apiVersion": "v1", "name": "chart"})
    write("repository/values.yaml", {"tag": "v1"})
    arguments = "--crds=repository", "--policies=repository", "repository", "--skip-unknown"
    assert findings(*arguments) == [(8, "spec.replicas", "out-of-range"), (11, None, "policy-denied")]


def test_a_bad_crd_stops_only_the_objects_that_need_it():
    write("bad.yaml", crd(STRING | {"pattern": "("}, kind="Gadget"))
    assert run("validate", "--crds=.", write("a.yaml", widget({}))).exit_code == 0
    result = run("validate", "--crds=.", write("a.yaml", widget("a", kind="Gadget")))
    assert result.exit_code == 2
    assert "bad.yaml:17:22: CustomResourceDefinition gadgets.example.com: " in result.output
    assert [(line, code) for line, _, code in findings("--crds=.", "bad.yaml")] == [(17, "wrong-format")]
    assert "bad.yaml:17:22" in run("rules", "--crds=.").output


def test_policies_of_which_none_is_bound_give_no_verdict():
    write("policy.yaml", POLICY.partition("\n---")[0])
    for path in ("policy.yaml", "crd.yaml"):
        result = run("validate", "--policies", path, "crd.yaml")
        assert (result.exit_code, "add the bindings, or leave out --policies" in result.stderr) == (2, True)


def test_a_bad_policy_is_refused_with_its_line():
    write("policy.yaml", POLICY.replace("hasValue", "hasVaule"))
    result = run("validate", "--policies=policy.yaml", "crd.yaml")
    assert result.exit_code == 2
    assert result.output.startswith("policy.yaml:13:19: ValidatingAdmissionPolicy team-label: ")


@pytest.mark.parametrize(
    ("option", "says"), [("--crds", "no CustomResourceDefinition"), ("--policies", "no Validating")]
)
def test_an_option_that_finds_nothing_says_so(option, says):
    write("a.yaml", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
    assert says in run("validate", option, "a.yaml", "a.yaml").stderr
    assert run("validate", option, "missing", "a.yaml").exit_code == 2


def test_a_plugin_may_guard_a_crd_that_is_also_given_by_the_option():
    Path("plugin.py").write_text(
        "from admission import rules\n"
        "from admission.kubernetes import Cluster\n"
        "kinds = Cluster.read('crd.yaml').kinds\n"
        "admissions = [rules.Unique(kinds[0], 'spec.text')]\n"
    )
    write("a.yaml", widget({"text": "a"}), widget({"text": "a"}, "b"))
    assert "[widget-text-unique]" in run_process("validate", "--plugin=plugin.py", "--crds=crd.yaml", "a.yaml").stderr


def test_the_store_commands_take_crds_from_the_settings():
    Path("admission.env").write_text("ADMISSION_CRDS=crd.yaml\n")
    assert "created Widget default/a" in run("apply", write("a.yaml", widget({"mode": 2}))).output
    assert "self >= oldSelf" in run("apply", write("a.yaml", widget({"mode": 1}))).output
    assert run("audit").output == "ok: 1 resource checked, 0 would be refused\n"
    assert "Widget default/a" in run("graph").output
    assert json.loads(run("schema", "Widget").stdout)["properties"]["spec"]["properties"]["flag"] == BOOLEAN


@pytest.mark.parametrize("name", ["validate", "bucket-quota"])
@pytest.mark.parametrize("command", ["validate", "apply"])
def test_a_policy_may_have_the_name_of_a_bundled_rule(name, command):
    write("policy.yaml", POLICY.replace("team-label", name))
    write("a.yaml", {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}})
    assert f"needs a team label [{name}]" in run(command, "--policies=policy.yaml", "a.yaml").stderr


def test_a_policy_with_no_version_is_refused_and_not_passed_over():
    write("policy.yaml", POLICY.replace("k8s.io/v1", "k8s.io"))
    assert run("rules", "--policies=policy.yaml").exit_code == 2


def test_a_policy_and_a_binding_that_miss_each_other_are_warned_of():
    write("policy.yaml", POLICY, POLICY.replace("name: team-label", "name: b").replace("Name: team-label", "Name: c"))
    unbound, dangling = run("rules", "--policies=policy.yaml").stderr.splitlines()
    assert unbound.endswith("policy.yaml:24:1: ValidatingAdmissionPolicy b has no binding, so it checks nothing")
    assert dangling.endswith('Binding b is for the policy "c", which is not given')


def test_a_policy_for_a_kind_that_nobody_gave_is_told_of_whatever_else_is_loaded():
    write("policy.yaml", POLICY.replace("apps, example.com", "nobody.example"))
    result = run("rules", "--policies=policy.yaml")
    assert "warning: team-label can never run" in result.stderr
    assert "team-label" not in result.stdout
    cluster = Cluster.read("crd.yaml", "policy.yaml")
    for others in ([], v1alpha1.KINDS):
        with pytest.raises(ValueError, match="team-label can never run"):
            pipeline_for([*cluster.kinds, *others], cluster.admissions)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["schema", "--crd", "Function"], None),
        (["schema", "--crds=crd.yaml"], "pip install '.[kubernetes]'"),
        (["webhook"], "pip install '.[kubernetes,server]'"),
        (["webhook", "manifests"], "pip install '.[kubernetes,server]'"),
    ],
)
def test_only_an_export_works_with_no_extra(arguments, advice):
    absent = ["anyio", "cel_expr_python", "jsonpatch", "kubernetes", "prometheus_client", "re2", "starlette", "uvicorn"]
    program = f"import sys; sys.modules.update(dict.fromkeys({absent})); import admission.cli; admission.cli.main()"
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == (2 if advice else 0), result.stderr
    assert [line.endswith(advice) for line in result.stderr.splitlines()] == ([True] if advice else [])
