"""The smaller conventions of Kubernetes, on which clients rely."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from admission.stores import open_store
from tests.test_server.clusters import Cluster
from tests.test_server.in_process import client_of
from tests.test_server.process import MERGE, TABLE, clusters, named, refusal, version_of
from tests.test_stores.test_contract import ListOnlyStore

ALL, ONE = clusters(), f"{clusters()}/a"


def filled(**options):
    client = client_of(**options)
    for name, tier in (("a", "gold"), ("b", "gold"), ("c", "tin")):
        assert client.post(ALL, json=named(name, labels={"tier": tier})).status_code == 201
    return client


def names(answer):
    return [each["metadata"]["name"] for each in answer.json()["items"]]


@pytest.fixture
def client():
    return filled()


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("metadata.name=a,", ["a"]), ("metadata.name!=a,metadata.namespace==default", ["b", "c"]), ("metadata.name=", [])],
)
def test_a_list_is_selected_by_field(client, selector, expected):
    assert names(client.get(ALL, params={"fieldSelector": selector})) == expected


@pytest.mark.parametrize(
    ("query", "status"),
    [
        *((each, 200) for each in ("watch=False", "resourceVersion=0", "resourceVersion={old}")),
        ("resourceVersion={now}&resourceVersionMatch=Exact", 200),
        ("resourceVersion={old}&resourceVersionMatch=Exact", 410),
        ("resourceVersion={now}0", 504),
        *((each, 422) for each in ("sendInitialEvents=true", "watch=1&sendInitialEvents=true")),
        *((each, 422) for each in ("resourceVersionMatch=Near", "watch=1&resourceVersionMatch=NotOlderThan")),
    ],
)
def test_a_list_is_as_fresh_as_it_is_asked_to_be(client, query, status):
    query = query.format(old=version_of(client.get(ONE).json()), now=version_of(client.get(ALL).json()))
    assert client.get(f"{ALL}?{query}").status_code == status


def test_a_taken_name_is_already_exists(client):
    assert client.post(ALL, json=named("a")).json()["reason"] == "AlreadyExists"


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [("PUT", ONE, 409), ("PUT", f"{ONE}/status", 409), ("PATCH", ONE, 422), ("PATCH", f"{ONE}/status", 200)],
)
def test_a_uid_is_a_precondition(client, method, path, status):
    own = client.get(ONE).json()["metadata"]["uid"]
    answers = [client.request(method, path, json=named("a", uid=uid), headers=MERGE) for uid in ("other", own)]
    assert [each.status_code for each in answers] == [status, 200]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Impersonate-User": "nobody"}, 403),
        ({"Impersonate-Group": "a"}, 403),
        ({"Impersonate-User": "ada", "Impersonate-Group": "a"}, 403),
        ({"Impersonate-User": "ada", "Impersonate-Extra-Scopes": "view"}, 403),
        ({"Impersonate-User": "ada"}, 200),
    ],
)
def test_nobody_is_impersonated_unless_the_authenticator_has_done_it(client, headers, status):
    assert client.delete(ONE, headers=headers).status_code == status
    assert ("a" in names(client.get(ALL))) == (status == 403)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"metadata: {name: y}\nspec:\n  gib: 2\n", 201),
        (b"metadata: {name: y}\nspec:\n  gib: 010\n", 400),
        *((each, 400) for each in (b"", b"[", b"\xff", b"a: 1\n---\nb: 2", b"metadata: {name: a, name: b}", b"- 1")),
    ],
)
def test_a_body_may_be_one_yaml_document(client, body, status):
    assert client.post(ALL, content=body, headers={"Content-Type": "application/yaml"}).status_code == status


def test_deleting_a_collection_removes_and_returns_what_is_selected(client):
    assert names(client.delete(ALL, params={"dryRun": "All"})) == ["a", "b", "c"]
    answer = client.delete(ALL, params={"labelSelector": "tier=gold", "fieldSelector": "metadata.name!=b"})
    assert (answer.json()["kind"], names(answer)) == ("ClusterList", ["a"])
    assert names(client.get(ALL)) == ["b", "c"]


@pytest.mark.parametrize(
    ("query", "options", "status"),
    [
        *((each, None, 400) for each in ("labelselector=tier=tin", "limit=1", "labelSelector=(", "dryrun=All")),
        ("", {"labelSelector": "tier=tin"}, 400),
        ("", {"preconditions": {"uid": "1"}}, 400),
        ("propagationPolicy=Nope", None, 422),
        ("", {"propagationPolicy": ["Orphan"]}, 422),
        ("", {"propagationPolicy": "Background", "orphanDependents": True}, 422),
    ],
)
def test_a_doubtful_delete_of_a_collection_deletes_nothing(client, query, options, status):
    assert refusal(client.request("DELETE", f"{ALL}?{query}", json=options)) == status
    assert names(client.get(ALL)) == ["a", "b", "c"]


@pytest.mark.parametrize("refused", [("delete", "b"), ("delete", None), ("list", None)])
def test_a_collection_is_deleted_only_by_one_who_may_list_it_and_delete_each(refused):
    client = filled(allows=lambda access: (access.verb, access.name) != refused)
    assert refusal(client.delete(ALL)) == 403
    assert client.get(ONE).status_code == 200


def test_an_object_that_the_authorizer_has_not_seen_is_not_deleted_with_its_collection():
    store = open_store("memory:", [Cluster])

    def allows(access):
        if (access.verb, access.name) == ("delete", "a"):
            with store.transaction({"default"}) as transaction:
                transaction.put(
                    Cluster.from_dict(named("late") | {"apiVersion": Cluster.api_version, "kind": "Cluster"})
                )
        return True

    client = filled(store=store, allows=allows)
    assert names(client.delete(ALL)) == ["a", "b", "c"]
    assert names(client.get(ALL)) == ["late"]


@pytest.mark.parametrize(
    ("query", "options", "stays"),
    [
        *(("", {"propagationPolicy": each}, each == "Orphan") for each in ("Background", "Foreground", "Orphan")),
        ("propagationPolicy=Orphan", None, True),
        ("", {"orphanDependents": True}, True),
    ],
)
def test_the_propagation_policy_says_whether_dependents_stay(client, query, options, stays):
    owner = {
        "apiVersion": Cluster.api_version,
        "kind": "Cluster",
        "name": "a",
        "uid": client.get(ONE).json()["metadata"]["uid"],
    }
    client.post(ALL, json=named("owned", ownerReferences=[owner]))
    assert client.request("DELETE", f"{ONE}?{query}", json=options).status_code == 200
    assert names(client.get(ALL)) == ["b", "c", *["owned"] * stays]


def test_an_object_that_a_finalizer_keeps_can_be_sent_back_as_it_came(client):
    client.post(ALL, json=named("held", finalizers=["example.com/a"]))
    held = client.delete(f"{ALL}/held").json()
    assert held["metadata"]["deletionGracePeriodSeconds"] == 0
    del held["metadata"]["finalizers"]
    assert client.put(f"{ALL}/held", json=held).status_code == 200
    assert refusal(client.get(f"{ALL}/held")) == 404


@pytest.mark.parametrize(
    ("seconds", "age"), [(330, "5m30s"), (7250, "120m"), (4 * 3600 + 70, "4h1m"), (3 * 86_400, "3d"), (3e8, "9y")]
)
def test_a_table_has_typed_cells_and_the_age_as_kubectl_words_it(seconds, age):
    created = (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()
    document = named("a", {"users": [{"login": "ada"}, {"login": "bo"}], "password": "x"}, creationTimestamp=created)
    with (store := open_store("memory:", [Cluster])).transaction({"default"}) as transaction:
        transaction.put(Cluster.from_dict(document | {"apiVersion": Cluster.api_version, "kind": "Cluster"}))
    table = client_of(store).get(clusters(version="v1"), headers=TABLE).json()
    types = [each["type"] for each in table["columnDefinitions"]]
    assert types == ["string", "integer", "boolean", "string", "string", "date"]
    *cells, shown = table["rows"][0]["cells"]
    assert cells == ["a", 1, False, "ada,bo", None]
    assert shown == age or (seconds < 600 and shown.startswith("5m3"))


def test_a_store_without_a_change_log_serves_all_but_watches():
    client = filled(store=ListOnlyStore())
    assert client.get(ALL, params={"resourceVersion": "any"}).json()["metadata"] == {}
    assert names(client.get("/api/v1/namespaces")) == ["default"]
    assert [refusal(client.get(f"{path}?watch=1")) for path in (ALL, "/api/v1/namespaces")] == [405, 405]
    assert "watch" not in json.dumps([client.get(path).json() for path in ("/api/v1", "/apis/db.example.com/v3")])
