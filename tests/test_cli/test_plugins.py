import json
import sys

import jsonschema
import pytest
import yaml

from api_types import v1alpha1
from tests.test_cli.commands import run, run_process
from tests.test_files.manifests import save, stream

PLUGIN = """
from __future__ import annotations
import attrs, fault
from admission import Mutating, Validating, rules
from api_types import Reference, Resource

print("loading")

@attrs.frozen
class JobSpec:
    after: str | None = None

@attrs.frozen(kw_only=True)
class Job(Resource):
    api_version = "example.com/v1"
    references = (Reference("spec.after", to="Job"),)
    spec: JobSpec

class Team(Mutating):
    name = "team"
    kinds = (Job,)

    def mutate(self, request):
        print("mutating")
        if request.object.metadata.name == "crash":
            raise KeyError("hun" + "ter2")
        if request.object.metadata.name == "quit":
            raise SystemExit(0)
        return request.object.patch({"metadata": {"labels": {"team": "core"}}})

kinds = (Job,)
admissions = (Team(), *rules.integrity(kinds))
"""


@pytest.fixture(autouse=True)
def forget_plugins(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def job(name, spec="{}"):
    return f"apiVersion: example.com/v1\nkind: Job\nmetadata: {{name: {name}}}\nspec: {spec}\n"


def validate(text, *options):
    return run("validate", "--plugin", save("jobs.py", PLUGIN), *options, "-", stdin=text)


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("jobs.py", ["jobs"]),
        ("ours/jobs.py", ["ours.jobs"]),
        ("ours/my-jobs.v2.py", ["ours/my-jobs.v2.py"]),
        ("queue.py", ["queue.py"]),
        ("jobs.py", ["jobs", "jobs.py", "./jobs.py"]),
    ],
)
def test_a_plugin_loads_by_module_or_file_and_its_prints_stay_out_of_the_report(file, names):
    save(file, PLUGIN)
    options = [f"--plugin={name}" for name in names]
    result = run_process("validate", "--format=json", *options, "-", stdin=job("a", "{after: b}"))
    assert [each["admission"] for each in json.loads(result.stdout)["findings"]] == ["job-references"]


def test_a_plugin_may_build_on_another():
    save("more.py", "from jobs import Job, rules\nadmissions = [rules.Quota(Job, 1)]")
    result = validate(stream(job("a"), job("b")), "--plugin", "more.py")
    assert result.exit_code == 1
    assert "Job b" in result.stderr


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def (", "SyntaxError"),
        ("import not_there", "not_there"),
        ("\n1 / 0", "jobs.py:2"),
        ("raise SystemExit(0)", "SystemExit"),
        ("", "neither kinds nor admissions"),
        (PLUGIN + "kinds = Job", "must be a tuple or a list"),
        (PLUGIN + "kinds = (JobSpec,)", "JobSpec"),
        (PLUGIN + "kinds = ('Job',)", "Job"),
        (PLUGIN + "admissions += (Team(),)", "team"),
        (PLUGIN + "admissions = (Team, *admissions[1:])", "Team"),
        (PLUGIN + "admissions += (print,)", "print"),
        (PLUGIN.replace("admissions =", "ADMISSIONS ="), "in ADMISSIONS; list them in admissions"),
        (PLUGIN + "kinds = ()", "can never run without Job"),
        (PLUGIN + "kinds = ()", "drop the rule. Also, "),
        (PLUGIN + "def bare(request): ...\nadmissions += (bare,)", "bare is not a rule; decorate it"),
        (PLUGIN + "rules.Immutable(Job, 'spec.before')", "before"),
        (PLUGIN.replace('"spec.after"', '"spec.later"'), "later"),
        (PLUGIN.replace('to="Job"', 'to="Task"'), "Task"),
        (PLUGIN.replace("after: str", "odd: complex = 0\n    after: str"), "odd"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_mistake_in_a_plugin_exits_2_and_names_the_offender(source, cause):
    result = run("validate", "--plugin", save("jobs.py", source), "-", stdin=job("a"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize("name", ["not_there", "not/there.py", ".jobs", "./"])
def test_a_plugin_that_is_not_there_exits_2(name):
    result = run("schema", "--builtin", "--plugin", name)
    assert result.exit_code == 2
    assert f"cannot import {name.rstrip('/')}" in result.stderr


def test_a_rule_that_crashes_refuses_and_tells_where_but_not_the_text():
    result = validate(job("crash"))
    assert result.exit_code == 1
    assert "KeyError at" in result.stderr and "jobs.py:26" in result.stderr
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (
            "return __import__('fault').Forbidden('hunter2')",
            "mine returned a value of type Forbidden; a rule must yield",
        ),
        ("return False", "mine returned a value of type bool; a rule must yield"),
        ("yield 'hunter2'", "mine gave a value of type str; a rule must yield"),
        ("__import__('json').loads('hunter2')", f"jobs.py:{len(PLUGIN.splitlines()) + 2})"),
    ],
)
def test_a_mistake_in_a_rule_is_told_in_terms_of_the_rule(body, told):
    source = f"{PLUGIN}@rules.validator(Job)\ndef mine(request): {body}\nadmissions += (mine,)"
    result = run("validate", "--plugin", save("jobs.py", source), "-", stdin=job("a"))
    assert result.exit_code == 1
    assert told in result.stderr and "hunter2" not in result.output


def test_a_plugin_need_not_list_the_rules_for_its_references():
    result = run("validate", "--plugin", save("jobs.py", PLUGIN + "admissions = ()"), "-", stdin=job("a", "{after: b}"))
    assert result.exit_code == 1
    assert "[job-references]" in result.stderr


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("spare = rules.Quota(Job, 1)", "never run, in spare"),
        ("Job.reference = Reference('spec.x', to=Job)", "Job.reference;"),
    ],
)
def test_a_mistake_in_a_plugin_stops_the_command(mistake, message):
    result = run("validate", "--plugin", save("jobs.py", PLUGIN + mistake), "-", stdin=job("a"))
    assert result.exit_code == 2
    assert message in result.stderr


def test_without_the_bundled_kinds_a_plugin_is_still_validated():
    arguments = ("validate", "--plugin", save("jobs.py", PLUGIN), "-")
    assert "[validate]" in run(*arguments, stdin=job("Not_A_Label")).stderr
    function = "{apiVersion: funcd.io/v1alpha1, kind: Function, metadata: {name: f}}"
    assert 'unknown kind "Function"' in run(*arguments, stdin=function).stderr


def test_rules_lists_the_admissions_in_order_with_their_modes():
    arguments = ("rules", "--plugin", save("jobs.py", PLUGIN), "--rollout", "team=warn")
    assert run(*arguments).stdout.splitlines()[:5] == [
        "Job (example.com/v1)",
        "  create:",
        "    team: mutating, warn",
        "    validate: validating, enforce",
        "    job-references: validating, enforce",
    ]
    delete = json.loads(run(*arguments, "--format=json").stdout)["rules"][-1]
    assert delete["operation"] == "delete"
    assert delete["admissions"] == [{"name": "job-references-protection", "phase": "validating", "mode": "enforce"}]


def test_a_rule_that_exits_never_passes_for_an_acceptance():
    assert validate(job("quit")).exit_code != 0


def test_explain_tells_what_ran_and_what_it_changed():
    text = job("a", "{after: b}")
    lines = validate(text, "--explain").stdout.splitlines()
    assert lines[0].lower() == "create job default/a"
    assert lines[1].startswith("  team: mutated metadata.labels")
    assert "  job-references: denied" in lines
    (review,) = json.loads(validate(text, "--explain", "--format=json").stdout)["reviews"]
    assert [f"  {step['admission']}" for step in review["steps"]] == [line.partition(":")[0] for line in lines[1:]]
    assert not any("link-validity" in line for line in lines)


@pytest.mark.parametrize("names", [(), ("Job",), ("jobs", "Function"), ("job.example.com",)])
def test_schema_tells_a_right_document_from_a_wrong_one(names):
    schema = json.loads(run("schema", "--builtin", "--plugin", save("jobs.py", PLUGIN), *names).stdout)
    (validator := jsonschema.validators.validator_for(schema)).check_schema(schema)
    verdicts = [validator(schema).is_valid(yaml.safe_load(job("a", spec))) for spec in ("{after: b}", "{after: 1}")]
    assert verdicts == [True, False]


def test_schema_covers_every_built_in_kind_by_default():
    output = run("schema").stdout
    assert all(f'"{kind.kind}"' in output for kind in v1alpha1.KINDS)


@pytest.mark.parametrize(("name", "cause"), [("Bukcet", 'did you mean "Bucket"'), ("Site", "Site.example.com")])
def test_schema_refuses_an_unknown_or_ambiguous_kind(name, cause):
    result = run("schema", "--builtin", "--plugin", save("jobs.py", PLUGIN.replace("Job", "Site")), name)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_an_empty_list_does_not_excuse_admissions_under_a_misspelt_name(tmp_path):
    (tmp_path / "slip.py").write_text(PLUGIN.replace("admissions = (", "admissions = []\nadmission = ("))
    result = run("rules", "--plugin=slip.py")
    assert result.exit_code == 2
    assert "would never run, in admission;" in result.stderr
