import json

import pytest

from tests.examples import EXAMPLES
from tests.test_server.process import PLATFORM, at, clusters, named


def manifest(kind, name, spec=None, **metadata):
    return {"apiVersion": "funcd.io/v1alpha1", "kind": kind} | named(name, spec, **metadata)


@pytest.mark.parametrize(
    ("path", "namespace", "used", "user", "field", "explained"),
    [
        ("app", "recipes", "function/thumbnails", "api", "function.spec.links", "target"),
        ("zones/records.yaml", "default", "record/web", "www", "record.spec", "ttlSeconds"),
    ],
)
def test_kubectl_drives_an_example(server, path, namespace, used, user, field, explained):
    def kubectl(*arguments, **options):
        return server.kubectl("-n", namespace, *arguments, **options)

    files, (kind, name) = EXAMPLES / path, used.split("/")
    assert {line.split()[-1] for line in kubectl("apply", "-f", files).splitlines()} == {"created"}
    before = kubectl("get", kind, "-o", "json")
    assert "created" not in kubectl("apply", "-f", files)
    assert kubectl("get", kind, "-o", "json") == before
    assert kubectl("diff", "-f", files) == ""

    kubectl("label", used, "tier=back")
    assert kubectl("get", kind, "-l", "tier=back").split()[:3] == ["NAME", "AGE", name]
    assert len(kubectl("get", kind, "--chunk-size=1", "-o", "name").split()) == 2
    assert explained in kubectl("explain", field)

    assert user in kubectl("delete", used, status=1)
    assert "server dry run" in kubectl("delete", kind, user, "--dry-run=server")
    assert len(kubectl("get", kind, "-o", "name").split()) == 2


def test_diff_and_a_dry_run_change_nothing_and_apply_and_delete_do(server):
    def send(value, *arguments, **options):
        document = manifest("ConfigMap", "diffed", {"data": {"A": value}})
        return server.kubectl(*arguments, "-f", "-", stdin=json.dumps(document), **options)

    def stored():
        return server.admin.get(at("configmaps") + "/diffed")

    send("one", "apply", "--dry-run=server")
    assert stored().status_code == 404
    send("one", "apply")
    assert "+    A: two" in send("two", "diff", status=1)
    assert stored().json()["spec"]["data"] == {"A": "one"}
    send("two", "apply")
    assert stored().json()["spec"]["data"] == {"A": "two"}
    send("two", "delete")
    assert stored().status_code == 404


def test_a_list_is_applied_and_its_warnings_are_shown(server):
    items = [manifest("ConfigMap", "quiet"), manifest("ConfigMap", "loud", labels={"do": "warn"})]
    output = server.kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    assert output.count(" created") == 2
    assert 'Warning: spec.data: say "caf' in output


def test_every_invalid_field_is_shown(server):
    document = manifest("Function", "wrong", {"replicas": "2", "imag": "x"})
    output = server.kubectl("apply", "-f", "-", stdin=json.dumps(document), status=1)
    assert all(each in output for each in ('"wrong"', "spec.replicas", "spec.imag", "did you mean"))


def test_a_missing_object_is_not_blamed_on_its_namespace(server):
    assert "Function elsewhere/ghost" in server.kubectl("get", "function", "ghost", "-n", "elsewhere", status=1)


def test_every_kind_is_discovered(server):
    listed = set(server.kubectl("api-resources").split())
    assert listed & {"Function", "Zone", "ProviderKey", "Status"} == {"Function", "Zone", "ProviderKey"}
    assert "api_key" in server.kubectl("explain", "providerkey.spec")


def test_server_side_apply_is_refused_by_name(server):
    output = server.kubectl("apply", "--server-side", "-f", EXAMPLES / "zones/records.yaml", status=1)
    assert "server-side apply is not supported" in output


def test_get_prints_the_columns_of_a_kind_in_a_list_and_in_a_watch(server):
    for name, gib in (("a", 20), ("b", 3)):
        server.admin.post(clusters("columns"), json=named(name, {"gib": gib, "password": "hunter2"}))
    get = ("get", "clusters", "-n", "columns")
    head, *rows = (line.split() for line in server.kubectl(*get, "--sort-by=.spec.gib").splitlines())
    assert head == ["NAME", "GIB", "PROTECTED", "USERS", "PASSWORD", "AGE"]
    assert [row[:-1] for row in rows] == [["b", "3", "false"], ["a", "20", "false"]]
    watched = server.kubectl(*get, "a", "--watch", "--request-timeout=1s", "--output-watch-events")
    assert watched.splitlines()[1].split()[:3] == ["ADDED", "a", "20"]


def test_an_older_version_is_explained_in_its_own_spelling(server):
    assert "deletionProtection" in server.kubectl("explain", "cluster.spec", "--api-version=db.example.com/v1")
    assert "protected" in server.kubectl("explain", "cluster.spec")


def test_the_core_namespaces_do_not_hide_a_kind_of_that_name(server):
    server.admin.post(f"{PLATFORM}/namespaces", json=named("exposed", {"defaultExposure": "explicit"}))
    assert server.kubectl("get", "namespace", "exposed", "-ojsonpath={.spec.defaultExposure}") == "explicit"
    assert "namespace.funcd.io/exposed" in server.kubectl("get", "namespaces", "-oname")
    assert ["default", "Active"] in [line.split()[:2] for line in server.kubectl("get", "ns").splitlines()]
