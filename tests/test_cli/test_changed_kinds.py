"""The store commands, after a kind has changed."""

import json
from pathlib import Path

import pytest

from admission import ControlPlane, pipeline_for
from admission.files import apply
from admission.stores import open_store
from api_types import Reference
from fault import Gone
from tests.objects import kind, make
from tests.releases import V1, V2
from tests.test_cli.commands import run

URL = "sqlite:///state.db"
FIELDS = {"gib": int | str, "parent": (str | None, None), "legacy": (str | None, None)}
Old = kind("Cluster", FIELDS, references=(Reference("spec.parent", to="Cluster"),))
PLUGIN = f"""
import attrs
from api_types import Reference, Resource, Version

@attrs.frozen(kw_only=True)
class Spec:
    size: int
    parent: str | None = None

@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "{V2}"
    versions = (Version("{V1}", renamed={{"spec.gib": "spec.size"}}),)
    references = (Reference("spec.parent", to="Cluster"),)
    spec: Spec

kinds = (Cluster,)
"""


def command(name, *options, stdin=None):
    Path("clusters.py").write_text(PLUGIN)
    return run(name, *options, "--no-builtin", "--plugin", "clusters.py", "--store", URL, stdin=stdin)


def holding(**specs):
    with open_store(URL, [Old]) as store:
        ControlPlane(store, pipeline_for([Old])).apply(make(Old, name, **spec) for name, spec in specs.items())


def manifest(name):
    return f"---\napiVersion: {V2}\nkind: Cluster\nmetadata: {{name: {name}, namespace: team}}\nspec: {{size: 1}}\n"


def test_migrate_rewrites_once_and_a_dry_run_changes_nothing():
    holding(a={"gib": 1}, b={"gib": 2})
    before = Path("state.db").read_bytes()
    assert command("migrate", "--dry-run").stdout == "ok: 2 rewritten (dry run)\n"
    assert Path("state.db").read_bytes() == before
    assert command("migrate").stdout == "ok: 2 rewritten\n"
    again = command("migrate")
    assert (again.exit_code, again.stdout) == (0, "ok: 2 current\n")


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_migrate_starts_no_store_at_a_misspelt_path(options):
    result = command("migrate", *options)
    assert (result.exit_code, "correct the path" in result.stderr) == (2, True)
    assert not Path("state.db").exists()


def test_an_unknown_field_is_reported_without_its_value_until_it_is_dropped():
    holding(a={"gib": 1, "legacy": "hunter2"}, b={"gib": 2})
    kept, audit = command("migrate"), command("audit")
    assert kept.stdout == "kept the unknown Cluster spec.legacy in 1 object\nok: 2 rewritten\n"
    assert not kept.stderr
    assert audit.exit_code == 1
    assert audit.stdout.startswith("Cluster team/a: spec.legacy: is stored, but the class lacks it")
    assert "hunter2" not in kept.output + audit.output
    for options, verb in ((["--dry-run"], "would drop"), ([], "dropped")):
        dropped = command("migrate", "--drop-unknown", *options)
        assert dropped.output.startswith(
            f"{verb} the unknown Cluster spec.legacy in 1 object\nok: 1 rewritten, 1 current"
        )
    assert command("audit").output == "ok: 2 resources checked, 0 would be refused\n"


def test_migrate_and_audit_list_every_unreadable_object_and_exit_1():
    holding(a={"gib": "hunter2"}, b={"gib": 2}, c={"gib": "x"})
    migrated, audit = command("migrate"), command("audit", "--format", "json")
    assert migrated.exit_code == audit.exit_code == 1
    *lines, summary = migrated.stdout.splitlines()
    assert [line.partition(" no longer")[0] for line in lines] == [f"the stored Cluster team/{name}" for name in "ac"]
    assert summary == "unfinished: 1 rewritten, 2 unreadable"
    assert [(each["name"], each["code"]) for each in json.loads(audit.stdout)["findings"]] == [
        ("a", "unreadable"),
        ("c", "unreadable"),
    ]
    assert "hunter2" not in migrated.output + audit.output


def test_migrate_exits_2_if_it_cannot_get_the_lock_and_can_be_run_again():
    holding(a={"gib": 1})
    command("apply", "-", stdin=manifest("b"))
    with open_store(URL, []) as other, other.transaction({None}):
        stopped = command("migrate", "--lock-timeout", "0")
    assert stopped.exit_code == 2
    assert "has not finished" in stopped.stderr
    assert command("migrate").stdout == "ok: 1 rewritten, 1 current\n"


@pytest.mark.parametrize("words", [("migrate",), ("migrate", "--dry-run"), ("audit",), ("audit", "--format=json")])
def test_a_stored_kind_that_is_not_loaded_stops_the_command_unless_it_is_excluded(words):
    holding(a={"gib": 1})
    for options in ((), ("--exclude=Other",)):
        stopped = run(*words, "--store", URL, *options)
        assert (stopped.exit_code, stopped.stdout) == (2, "")
        assert "example.com/Cluster; load their plugin, or go on without them with --exclude" in stopped.stderr
    for name in ("Cluster", "example.com/Cluster", "Cluster.example.com"):
        done = run(*words, "--store", URL, "--exclude", name)
        assert (done.exit_code, "example.com/Cluster" in done.stdout) == (0, True)


def test_apply_replaces_and_prunes_unreadable_objects_only_by_force():
    head = {"apiVersion": V1, "kind": "Cluster"}
    for name, gib in {"a": "x", "b": "x", "c": 1}.items():
        document = head | {"metadata": {"name": name, "namespace": "team"}, "spec": {"gib": gib}}
        Path(f"{name}.json").write_text(json.dumps(document))
    with open_store(URL, [Old]) as store:
        assert apply(".", [Old], ControlPlane(store, pipeline_for([Old]))).ok
    for options in ((), ("--prune",)):
        plain = command("apply", "-", *options, stdin=manifest("a"))
        assert plain.exit_code == 2
        assert "--force" in plain.stderr
    assert command("apply", "-", "--force", "--prune", "--dry-run", stdin=manifest("a")).exit_code == 0
    forced = command("apply", "-", "--force", "--prune", stdin=manifest("a"))
    assert (
        forced.stdout
        == "created Cluster team/a\ndeleted Cluster team/b\ndeleted Cluster team/c\nok: 1 created, 2 deleted\n"
    )
    assert "cannot tell" not in forced.stderr
    assert command("audit").stdout == "ok: 1 resource checked, 0 would be refused\n"


def test_an_unreadable_object_beyond_the_reach_of_pruning_stops_nothing():
    holding(a={"gib": "x", "namespace": "other"})
    pruned = command("apply", "-", "--prune", stdin=manifest("b"))
    assert pruned.exit_code == 0
    assert "Cluster other/a no longer fits" in pruned.stderr


def test_graph_draws_an_unreadable_object_with_its_references():
    holding(a={"gib": "x", "parent": "b"}, b={"gib": 1})
    drawn = command("graph")
    assert drawn.exit_code == 0
    assert 'n0 -->|"parent"| n1' in drawn.stdout
    assert "warning: cannot read Cluster team/a" in drawn.stderr


def test_the_log_is_pruned_to_the_size_that_is_set():
    holding(a={"gib": 1})
    with open_store(URL, [Old]) as store:
        version = store.change_log.version()
        command("apply", "-", "--log-size", "2", stdin="".join(map(manifest, "bcde")))
        other, latest = kind("Zone"), store.change_log.version()
        assert store.change_log.read([other], latest - 2, 10)[1] == latest
        with pytest.raises(Gone):
            store.change_log.read([other], version, 10)
    assert command("migrate", "--log-size", "0").exit_code == 2


def test_an_error_that_stops_apply_shows_no_name_that_came_from_a_variable(monkeypatch):
    holding(hush={"gib": "x"})
    monkeypatch.setenv("NAME", "hush")
    result = command("apply", "-", "--interpolate", stdin=manifest("hush").replace("hush", "'${NAME}'"))
    assert result.exit_code == 2
    assert "team/${NAME}" in result.stderr and "--force" in result.stderr and "hush" not in result.output


def test_a_class_that_lacks_a_recorded_index_writes_only_after_migrate():
    open_store(URL, [kind("Cluster", FIELDS, references=Old.references, indexes=("spec.parent",))]).close()
    refused = command("apply", "-", stdin=manifest("a"))
    assert refused.exit_code == 2
    assert "run admission migrate" in refused.stderr
    assert command("migrate").exit_code == command("apply", "-", stdin=manifest("a")).exit_code == 0


@pytest.mark.parametrize("name", ["migrate", "audit"])
@pytest.mark.parametrize("misspelt", ["spec.max_size", "spec.maxSzie"])
def test_a_misspelt_old_path_is_refused_while_correcting_it_still_helps(name, misspelt):
    before = kind("Cluster", {"max_size": int})
    with open_store(URL, [before]) as store:
        ControlPlane(store, pipeline_for([before])).create(make(before, "a", maxSize=50))

    def with_rename(name, old):
        plugin = Path(f"{old.replace('.', '_')}.py")
        plugin.write_text(PLUGIN.replace("size: int", "size: int = 1").replace("spec.gib", old))
        return run(name, "--plugin", str(plugin), "--store", URL)

    refused = with_rename(name, misspelt)
    assert refused.exit_code == 2
    assert 'did you mean "spec.maxSize"' in refused.stderr
    assert with_rename("migrate", "spec.maxSize").stdout == "ok: 1 rewritten\n"
