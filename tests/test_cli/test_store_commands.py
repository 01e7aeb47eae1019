import json

import psycopg
import pytest

from admission import ControlPlane
from admission.stores import open_store
from api_types import gateway, v1alpha1
from tests.examples import EXAMPLES
from tests.objects import function
from tests.test_cli.commands import run
from tests.test_files.manifests import (
    PIPELINE,
    PROVIDER_KEY,
    accepted,
    check,
    collections,
    linking,
    manifest,
    model,
    stream,
)

FRONT, BACK = linking("back"), manifest(name="back")
STORED_KINDS = (*v1alpha1.KINDS, *gateway.KINDS)


@pytest.fixture
def apply(database_url):
    return lambda text, *options: run("apply", "-", "--store", database_url, *options, stdin=text)


@pytest.fixture
def stored(database_url):
    def read():
        with open_store(database_url, STORED_KINDS) as store:
            return {obj.metadata.name: obj for kind in STORED_KINDS for obj in store.list(kind, None)}

    return read


def test_apply_tells_what_it_did_to_each_object(apply, stored):
    apply(stream(FRONT, BACK, manifest(name="old")))
    result = apply(stream(FRONT, manifest(name="back", spec="{replicas: 2}"), manifest(name="new")), "--prune")
    assert result.stdout.splitlines() == [
        "unchanged Function default/front",
        "changed Function default/back",
        "created Function default/new",
        "deleted Function default/old",
        "ok: 1 unchanged, 1 changed, 1 created, 1 deleted",
    ]
    assert stored().keys() == {"front", "back", "new"}


def test_a_second_apply_writes_nothing(apply, stored):
    text = stream(FRONT, BACK) + "---\n" + manifest("Secret", "s")
    assert apply(text).exit_code == 0
    before = stored()
    assert apply(text, "--prune").stdout.endswith("ok: 3 unchanged\n")
    assert stored() == before


def test_a_dry_run_reports_and_stores_nothing(apply, stored):
    apply(BACK)
    report = json.loads(apply(manifest(), "--prune", "--dry-run", "--format", "json").stdout)
    assert [(each["action"], each["name"]) for each in report["changes"]] == [("created", "a"), ("deleted", "back")]
    assert stored().keys() == {"back"}


def test_refused_files_store_and_prune_nothing(apply, stored):
    apply(manifest(name="old"))
    hidden = stream(FRONT, BACK.replace("Function", "Functoin"))  # the only denial follows from the misspelling
    for broken in (FRONT, hidden, "x: [\n", manifest(name="b", spec="{replica: 1}"), linking("old")):
        result = apply(stream(manifest(), broken), "--prune")
        assert (result.exit_code, result.stdout) == (1, "")
        assert stored().keys() == {"old"}


def test_pruning_reaches_only_the_namespaces_and_collections_that_are_named(apply, stored):
    apply(stream(manifest(name="a, namespace: x"), manifest(name="b, namespace: y"), manifest("Namespace", "x")))
    apply(collections(provider_keys=[PROVIDER_KEY], cache_policies=["name: cache"]))
    assert apply(stream(manifest(name="c, namespace: x"), manifest("Namespace", "y")), "--prune").exit_code == 0
    assert stored().keys() == {"b", "c", "x", "y", "pk", "cache"}
    assert apply(collections(cache_policies=[]), "--prune").exit_code == 0
    assert stored().keys() == {"b", "c", "x", "y", "pk"}


def test_sugar_that_names_an_object_made_through_the_api_says_why_it_fails(apply, database_url):
    key = accepted(check(collections(provider_keys=[PROVIDER_KEY])))[0]
    with open_store(database_url, STORED_KINDS) as store:
        ControlPlane(store, PIPELINE).create(key.patch({"metadata": {"resourceVersion": None}}))
    assert "was not made from a file" in apply(collections(provider_keys=[PROVIDER_KEY], models=[model()])).stderr


def test_audit_lists_what_todays_rules_would_refuse(apply, database_url):
    apply(stream(*(manifest("Bucket", name) for name in "abc")))
    assert run("audit", "--store", database_url).stdout == "ok: 3 resources checked, 0 would be refused\n"
    assert json.loads(run("audit", "--store", database_url, "--format", "json").stdout)["findings"] == []
    result = run("audit", "--store", database_url, "--max-buckets", "1", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"], report["checked"]) == (1, False, 3)
    assert [(each["name"], each["code"]) for each in report["findings"]] == [(n, "quota-exceeded") for n in "bc"]


@pytest.mark.parametrize("command", ["audit", "graph"])
def test_reading_a_store_that_is_not_there_makes_none(command, tmp_path):
    assert run(command, "--store", "sqlite:///typo.db").exit_code == 2
    assert not list(tmp_path.iterdir())


def test_the_graph_of_a_store_is_that_of_its_files(apply, database_url):
    apply(text := stream(BACK, FRONT))
    drawn = run("graph", "--store", database_url).stdout
    assert drawn == run("graph", "-", stdin=text).stdout
    assert 'n1 -->|"links.target"| n0' in drawn


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("mermaid", 'n1["ProviderKey a#34;#93;#92;"]:::missing'),
        ("dot", r'n1 [label="ProviderKey a\"]\\", style=dashed];'),
    ],
)
def test_a_missing_target_is_dashed_and_its_name_stays_text(output, line):
    assert line in run("graph", "-", "--format", output, stdin=collections(models=[model(key='a"]\\')])).stdout


def test_the_printed_ddl_makes_a_store_that_works(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute(run("ddl").stdout)
    assert run("audit", "--store", postgres_url).exit_code == 0
    assert run("apply", "-", "--store", postgres_url, stdin=BACK).exit_code == 0


@pytest.mark.parametrize("command", [("apply", "-"), ("audit",), ("graph",)])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:hunter2@{server}/none",
        "postgresql://nobody@{server}/none?password=hunter2",
        "postgresql://nobody:hunter2%zz@{server}/none",
        "postgersql://nobody:hunter2@{server}/none",
    ],
)
def test_no_password_is_printed(command, url, postgres):
    result = run(*command, "--store", url.format(server=f"127.0.0.1:{postgres.port}"), stdin=BACK)
    assert result.exit_code == 2
    assert "hunter2" not in result.output


ZONES = ("--builtin", "--plugin", str(EXAMPLES / "zones" / "zones.py"))


def test_a_dry_run_with_other_declarations_leaves_a_running_process_alone(apply, database_url):
    assert apply(BACK, "--dry-run").stdout.endswith("ok: 1 created (dry run)\n")
    with open_store(database_url, STORED_KINDS) as store:
        assert apply(BACK, "--dry-run", *ZONES).exit_code == 0
        assert ControlPlane(store, PIPELINE).create(function("a")).metadata.uid


def test_an_audit_says_which_stored_kinds_it_could_not_check(database_url):
    assert run("apply", str(EXAMPLES / "zones"), "--store", database_url, *ZONES).exit_code == 0
    assert "/Zone" in run("audit", "--store", database_url).stderr
    assert run("audit", "--store", database_url, *ZONES).stderr == ""


def test_text_that_a_manifest_spells_out_is_not_taken_for_a_variable(monkeypatch):
    monkeypatch.setenv("PASSWORD", "postgres")
    text = stream(manifest("ConfigMap", "c", spec='{data: {A: "${PASSWORD}"}}'), linking("postgres"))
    assert 'there is no Function "postgres"' in run("validate", "-", "--interpolate", stdin=text).stderr
