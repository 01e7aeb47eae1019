from pathlib import Path

import attrs
import pytest

from admission import ControlPlane
from admission.stores import open_store
from api_types import Metadata, v1alpha1
from tests.test_cli.commands import run
from tests.test_files.manifests import KINDS, PIPELINE, PROVIDER_KEY, collections, manifest, save, stream


def prune(*options):
    return run("apply", "app", "--prune", "--store", "sqlite:///state.db", *options)


def stored():
    return int(run("audit", "--store", "sqlite:///state.db").stdout.split()[1])


@pytest.fixture(autouse=True)
def applied(in_an_empty_folder):
    save("app/a.yaml", manifest())
    save("app/b.yaml", manifest(name="b"))
    assert prune().stderr == ""


@pytest.mark.parametrize("text", ["", "\n", "\ufeff"])
@pytest.mark.parametrize("options", [(), ("--dry-run",), ("--skip-unknown",)])
def test_an_emptied_file_stops_a_prune(text, options):
    save("app/b.yaml", text)
    save("app/c.yaml", manifest(name="c"))
    result = prune(*options)
    assert (result.exit_code, stored()) == (1, 2)
    assert result.stderr.startswith("app/b.yaml: is empty")


def test_a_file_with_only_a_comment_is_pruned():
    save("app/b.yaml", "# gone\n")
    assert (prune().stderr, stored()) == ("", 1)


def test_an_empty_file_is_only_a_warning_while_nothing_would_be_deleted():
    save("app/later.yaml", "")
    save("app/c.yaml", manifest(name="c"))
    assert prune().stderr.startswith("app/later.yaml: warning: is empty")
    assert stored() == 3


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (
            collections(provider_keys=[PROVIDER_KEY]),
            collections(),
            "ProviderKey: pruning leaves pk, since the files have no provider_keys collection",
        ),
        (manifest(name="c, namespace: x"), "#", "Function: pruning leaves x/c, since it reaches only the namespaces"),
        (manifest("Namespace", "x"), "#", "Namespace: pruning leaves x, since it never reaches a cluster-scoped kind"),
        (stream(*(manifest(name=f"c{n}, namespace: x") for n in range(60))), "#", "and at least 45 more, since"),
    ],
    ids=["collection", "namespace", "cluster-scoped", "many"],
)
def test_pruning_says_what_it_left_and_why(before, after, said):
    save("app/c.yaml", before)
    assert prune().stderr == ""
    save("app/c.yaml", after)
    result = prune()
    assert result.exit_code == 0
    assert said in result.stderr and result.stderr.count("\n") == 1


def test_what_is_left_is_found_past_the_first_page():
    save("app/many.yaml", stream(*(manifest(name=f"c{n}") for n in range(600))))
    save("app/z.yaml", manifest(name="z, namespace: z"))
    prune()
    Path("app/z.yaml").unlink()
    assert "leaves z/z," in prune().stderr


def test_excluding_a_file_never_deletes_its_objects():
    assert (prune("--exclude", "b.yaml").exit_code, stored()) == (2, 2)


@pytest.mark.parametrize("options", [(), ("--dry-run",), ("--force",)])
def test_what_was_created_through_the_api_is_left_and_listed(options):
    with open_store("sqlite:///state.db", KINDS) as store:
        plane = ControlPlane(store, PIPELINE)
        plane.create(attrs.evolve(plane.get(v1alpha1.Function, "default", "a"), metadata=Metadata(name="by-hand")))
        plane.patch(v1alpha1.Function, "default", "b", {"spec": {"replicas": 2}})
    Path("app/b.yaml").unlink()
    result = prune(*options)
    assert [line for line in result.stdout.splitlines() if "deleted F" in line] == ["deleted Function default/b"]
    assert "Function: pruning leaves default/by-hand, which no file created" in result.stderr
    assert stored() == 2 + ("--dry-run" in options)
