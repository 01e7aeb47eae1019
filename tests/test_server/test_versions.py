import attrs
import jsonschema
import pytest

from admission.stores import open_store
from api_types import Resource, Version
from tests.test_server.clusters import Cluster, ClusterSpec
from tests.test_server.in_process import client_of
from tests.test_server.process import JSON_PATCH, MERGE, TABLE, bearer, clusters, named, refusal, version_of, watching

SPECS = {
    "v1": {"deletionProtection": True, "gib": 2, "users": [{"name": "ada"}], "auth": {"pass": "hunter2"}},
    "v2": {"protected": True, "mib": 2048, "pin": "hunter2"},
    "v3": {"protected": True, "gib": 2, "users": [{"login": "ada"}], "password": "hunter2"},
}


@pytest.fixture
def client():
    client = client_of()
    assert client.post(clusters(version="v1"), json=named("a", SPECS["v1"])).json()["spec"] == SPECS["v1"]
    return client


def kind(name, api_version, *versions):
    body = {"api_version": api_version, "versions": versions, "__annotations__": {"spec": ClusterSpec}}
    return attrs.frozen(kw_only=True)(type(name, (Resource,), body))


@pytest.mark.parametrize("version", SPECS)
def test_an_object_is_read_in_every_served_version_and_fits_its_schema(client, version):
    one, listed = client.get(f"{clusters(version=version)}/a").json(), client.get(clusters(version=version)).json()
    assert one["spec"] == SPECS[version]
    assert listed["items"] == [one]
    assert one["apiVersion"] == listed["apiVersion"] == f"db.example.com/{version}"
    described = client.get(f"/openapi/v3/apis/db.example.com/{version}").json()
    schema = described["components"]["schemas"][f"com.example.db.{version}.Cluster"]
    jsonschema.validate(one, schema)
    assert clusters("{namespace}", version) in described["paths"]


def test_the_schema_of_a_renamed_version_has_only_the_old_spelling(client):
    schemas = client.get("/openapi/v3/apis/db.example.com/v1").json()["components"]["schemas"]
    fields = schemas["com.example.db.v1.Cluster"]["properties"]["spec"]["properties"]
    assert fields.keys() == SPECS["v1"].keys()
    assert fields["users"]["items"]["required"] == ["name"]


def test_a_version_with_no_way_down_is_not_served(client):
    assert refusal(client.get(clusters(version="v1alpha1"))) == 404
    assert [each["version"] for each in client.get("/apis/db.example.com").json()["versions"]] == ["v3", "v2", "v1"]


def test_the_preferred_version_is_one_that_no_kind_has_left_behind():
    kinds = kind("Old", "a.io/v1"), kind("New", "a.io/v2", Version("a.io/v1"), Version("a.io/v1beta1"))
    group = (client := client_of(kinds=kinds)).get("/apis/a.io").json()
    assert [each["version"] for each in (group["preferredVersion"], *group["versions"])] == [
        "v2",
        "v2",
        "v1",
        "v1beta1",
    ]
    assert [each["name"] for each in client.get("/apis/a.io/v1").json()["resources"]] == ["olds", "news"]


@pytest.mark.parametrize(
    ("method", "headers", "body"),
    [
        ("PUT", {}, named("a", SPECS["v2"] | {"mib": 4096})),
        ("PATCH", MERGE, {"spec": {"mib": 4096}}),
        ("PATCH", JSON_PATCH, [{"op": "replace", "path": "/spec/mib", "value": 4096}]),
    ],
)
def test_a_write_through_an_older_version_keeps_what_that_cannot_show(client, method, headers, body):
    answer = client.request(method, f"{clusters(version='v2')}/a", json=body, headers=headers)
    assert answer.json()["spec"]["mib"] == 4096
    assert client.get(f"{clusters()}/a").json()["spec"] == SPECS["v3"] | {"gib": 4}


def test_an_error_is_in_the_callers_spelling(client):
    answer = client.patch(f"{clusters(version='v1')}/a", json={"spec": {"deletionProtection": 1}}, headers=MERGE)
    assert [each["field"] for each in answer.json()["details"]["causes"]] == ["spec.deletionProtection"]


def test_a_body_must_be_in_the_version_of_its_url(client):
    path, current = f"{clusters(version='v1')}/a", "db.example.com/v3"
    assert refusal(client.put(path, json=named("a") | {"apiVersion": current})) == 400
    patch = [{"op": "replace", "path": "/apiVersion", "value": current}]
    assert refusal(client.patch(path, json=patch, headers=JSON_PATCH)) == 400


@pytest.mark.parametrize("failure", ["crash", "refuse", "no-json"])
def test_a_failed_conversion_is_a_500_that_names_the_version(client, failure):
    path = clusters(version="v2")
    created = client.post(path, json=named("b", labels={"fail": failure}))
    assert "the write was stored" in created.text
    for answer in (
        created,
        client.get(path),
        client.get(f"{path}/b"),
        client.patch(f"{path}/b", json={}, headers=MERGE),
    ):
        assert refusal(answer) == 500
        assert "db.example.com/v2" in answer.json()["message"]
        assert "loose wire" not in answer.text
    event = client.get(path, params={"watch": 1, "fieldSelector": "metadata.name=b"}).json()
    assert (event["type"], event["object"]["code"]) == ("ERROR", 500)


@pytest.mark.parametrize(
    ("version", "says"), [(Version("a.io/v1", up=lambda document: 1 / 0), "from a.io/v1"), (None, "no longer fits")]
)
def test_an_unreadable_object_is_named_without_its_content(tmp_path, version, says):
    old, url = kind("Job", "a.io/v1"), f"sqlite:///{tmp_path}/state.db"
    with open_store(url, [old]) as store:
        client_of(store, [old]).post("/apis/a.io/v1/namespaces/default/jobs", json=named("j", {"password": "hunter2"}))
    body = {"api_version": "a.io/v2", "versions": (version,) if version else (), "__annotations__": {"spec": list[int]}}
    with open_store(url, [new := attrs.frozen(kw_only=True)(type("Job", (Resource,), body))]) as store:
        answer = (client := client_of(store, [new])).get("/apis/a.io/v2/namespaces/default/jobs/j")
        assert client.get("/api/v1/namespaces").status_code == 200
    assert refusal(answer) == 500
    assert all(each in answer.text for each in ("Job default/j", says, "--force"))
    assert "hunter2" not in answer.text


@pytest.mark.parametrize("version", SPECS)
@pytest.mark.parametrize("accept", [{}, TABLE], ids=["objects", "table"])
def test_a_reader_gets_no_secret_from_a_list_or_a_watch_that_an_admin_shares(server, version, accept):
    path = clusters(f"redacted-{version}-{len(accept)}", version)
    start, reader = version_of(server.admin.get(path).json()), bearer("reader-token") | accept
    server.admin.post(path, json=named("a", SPECS[version], annotations={"note": "hunter2", "other": "kept"}))
    with watching(server.admin, path, resourceVersion=start) as events:
        assert next(events)["object"]["spec"] == SPECS[version]
    shown = [server.admin.get(path, params={"includeObject": each}, headers=reader).text for each in ("Object", "")]
    for after in (start, ""):
        with watching(server.admin, path, reader, resourceVersion=after) as events:
            shown.append(str(next(events)))
    assert [("kept" in each, "hunter2" in each) for each in shown] == [(True, False)] * 4


def test_every_version_is_authorized_as_the_one_kind():
    client = client_of(allows=lambda access: access.kind is not Cluster)
    assert [refusal(client.get(clusters(version=version))) for version in SPECS] == [403] * 3
