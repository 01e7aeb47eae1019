"""Every command takes its wiring from the settings."""

import json
from pathlib import Path

import pytest

from api_types.v1alpha1 import Bucket, KVStore, Policy, Workflow, WorkflowRun
from tests.objects import document
from tests.test_cli.commands import run
from tests.test_config.folders import printed, refusal, write

FOLDER = "a, b #1 ?%41"
PLUGIN = """
import attrs
from api_types import Resource

@attrs.frozen(kw_only=True)
class Note(Resource):
    api_version = "example.com/v1"
    spec: dict[str, str]

kinds = [Note]
"""
NOTE = {"apiVersion": "example.com/v1", "kind": "Note", "metadata": {"name": "a"}, "spec": {}}


def environment(settings, *documents):
    write(f"{FOLDER}/admission.env", f"ADMISSION_RESOURCES=all.json\n{settings}")
    write(f"{FOLDER}/all.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": documents}))


def test_every_command_finds_the_plugins_and_the_store_with_dir_on_either_side():
    environment("ADMISSION_PLUGINS=notes.py\nADMISSION_STORE=sqlite:///own.db", NOTE)
    write(f"{FOLDER}/notes.py", PLUGIN)
    for command, sign in {
        "validate": "ok",
        "apply": "Note",
        "audit": "1 resource",
        "graph": "Note",
        "schema": "Note",
    }.items():
        assert sign in printed("--dir", FOLDER, command)
        assert sign in printed(command, "--dir", FOLDER)
    assert "notes.py" in printed("config", "--dir", FOLDER, "show")
    assert Path(FOLDER, "own.db").exists()


@pytest.mark.parametrize("made_by_the_release", [False, True])
def test_a_renamed_folder_keeps_its_store(made_by_the_release):
    environment("", document(Bucket, "a"))
    assert "1 created" in printed("--dir", FOLDER, "apply")
    assert Path(FOLDER, ".admission/.gitignore").read_text() == "*\n"
    if made_by_the_release:
        Path(FOLDER, ".admission/own-store").unlink()
    Path(FOLDER).rename("moved")
    assert "1 unchanged" in printed("--dir", "moved", "apply")


@pytest.mark.parametrize("flag", ["--profile=staging", "--store=sqlite:///.admission/staging.db"])
def test_another_environments_store_is_not_taken_for_the_folders(flag):
    write("env.d/staging.env", "ADMISSION_NAME=staging")
    write("a.json", json.dumps(document(Bucket, "a")))
    Path(".admission").mkdir()
    assert "1 created" in printed("apply", "a.json", flag)
    assert "1 created" in printed("apply", "a.json")


def test_several_stores_of_which_none_is_known_to_be_the_folders_need_a_choice():
    write(".admission/a.db", "")
    write(".admission/b.db", "")
    assert "one of sqlite:///.admission/a.db, sqlite:///.admission/b.db" in refusal("migrate")
    printed("rules")


def test_the_callers_paths_start_at_the_working_directory(monkeypatch):
    environment("")
    write("here, too/mine.json", json.dumps(NOTE))
    write("here, too/notes", PLUGIN)
    monkeypatch.chdir("here, too")
    monkeypatch.setenv("ADMISSION_RESOURCES", "mine.json")
    assert "ok" in printed("validate", "--dir", f"../{FOLDER}", "--plugin", "./notes")
    assert "ok" in printed("validate", "--plugin", "./notes")


POLICY = document(Policy, "a", cedar='permit (principal, action == Action::"kv::read", resource);')
RUN = [
    document(Workflow, "w", steps=[{"name": "a", "function": {"image": "a"}}]),
    document(WorkflowRun, "a", workflow="w", input={"a": "long enough"}),
]


@pytest.mark.parametrize(
    ("setting", "admission", "documents"),
    [
        ("ADMISSION_MAX_BUCKETS=1", "bucket-quota", [document(Bucket, name) for name in "ab"]),
        ("ADMISSION_MAX_KV_STORES=1", "kvstore-quota", [document(KVStore, name) for name in "ab"]),
        ("ADMISSION_MAX_RUN_INPUT=9", "workflowrun-payload", RUN),
        ("ADMISSION_CEDAR_SCHEMA=own.cedarschema", "policy-validity", [POLICY]),
    ],
)
def test_a_rule_follows_its_setting_and_its_rollout(setting, admission, documents):
    write(f"{FOLDER}/own.cedarschema", "entity A; action go appliesTo { principal: A, resource: A };")
    environment("", *documents)
    printed("--dir", FOLDER, "apply")
    commands = [["validate"], ["apply", "--store", "memory:"]] + [["audit"]] * ("quota" not in admission)
    for mode, status, named in (("enforce", 1, True), ("warn", 0, True), ("off", 0, False)):
        environment(f"{setting}\nADMISSION_ROLLOUTS={admission}={mode}", *documents)
        for command in commands:
            result = run("--dir", FOLDER, *command)
            assert (result.exit_code, f"[{admission}]" in result.output) == (status, named), result.output


@pytest.mark.parametrize(
    ("setting", "stored"),
    [("KV", document(KVStore, "a", tables=[{"name": "t"}])), ("BLOB", document(Bucket, "a", prefixes=[{"name": "p"}]))],
)
@pytest.mark.parametrize("name", ["Full", "full", "make"])
def test_a_prober_is_an_object_or_what_makes_one(setting, stored, name):
    write(f"{FOLDER}/p.py", "class Full:\n def has_any(self, prefix): return True\nfull = Full()\nmake = lambda: full")
    write("before.json", json.dumps(stored))
    environment("", document(Bucket, "other"))
    printed("--dir", FOLDER, "apply", "before.json")
    printed("--dir", FOLDER, "apply", "--prune", "--dry-run")
    write(f"{FOLDER}/.env", f"ADMISSION_{setting}_PROBER=p.py:{name}")
    for command in (["apply", "--prune"], ["validate", "--against", "before.json"]):
        result = run("--dir", FOLDER, *command)
        assert (result.exit_code, "deletion-protection" in result.output) == (1, True)


@pytest.mark.parametrize(
    "line",
    [
        *("PLUGINS=gone.py", "PLUGINS=json", "CEDAR_SCHEMA=gone", "CEDAR_SCHEMA=all.json", "KV_PROBER=gone.py:a"),
        *(
            "BLOB_PROBER=json:gone",
            "BLOB_PROBER=json:loads",
            "ROLLOUTS=gone=off",
            "RESOURCES=~gone",
            "STORE=sqlite:///all.json",
        ),
    ],
)
def test_what_a_setting_points_to_is_blamed_on_it(line):
    environment("", document(Bucket, "a"))
    write(f"{FOLDER}/.env", f"ADMISSION_{line}")
    assert f"ADMISSION_{line.partition('=')[0]} (from .env)" in refusal("--dir", FOLDER, "apply")


def test_variables_come_from_the_process_and_then_from_the_local_file(monkeypatch):
    environment("", document(Bucket, "${ONE}-${TWO}"))
    write(f"{FOLDER}/.env", "ONE=file\nTWO=file\nADMISSION_INTERPOLATE=true")
    monkeypatch.setenv("TWO", "process")
    printed("--dir", FOLDER, "apply")
    assert "file-process" in printed("--dir", FOLDER, "graph", "--store", f"sqlite:///{next(Path().rglob('*.db'))}")
    assert run("--dir", FOLDER, "validate", "--portable", "--interpolate").exit_code == 1
