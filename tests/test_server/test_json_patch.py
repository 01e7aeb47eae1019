import pytest
from hypothesis import given, settings, strategies as st

from admission.stores import open_store
from tests.test_server.clusters import Cluster
from tests.test_server.in_process import blind, client_of
from tests.test_server.process import JSON_PATCH, clusters, named, refusal, version_of

ONE = f"{clusters()}/a"


def holding(password, allows=lambda access: True):
    """A client of a store whose one object has this secret, if any, in every place that it can."""
    store = open_store("memory:", [Cluster])
    spec = {"gib": 2, "password": password, "users": [{"login": "ada", "key": password}, {"login": "bo"}]}
    client_of(store).post(clusters(), json=named("a", spec, annotations={"a": "b"} | {"note": password or "b"}))
    return client_of(store, allows=allows), store


def send(client, *operations, path=ONE):
    keys = ("op", "path", "value")
    patch = [
        dict(zip(("op", "path", "from") if op in ("copy", "move") else keys, (op, *rest), strict=False))
        for op, *rest in operations
    ]
    return client.patch(path, json=patch, headers=JSON_PATCH)


def test_every_operation_applies_in_order():
    client, _ = holding("hunter2")
    answer = send(
        client,
        ("test", "/metadata/resourceVersion", version_of(client.get(ONE).json())),
        ("add", "/metadata/labels", {}),
        ("copy", "/metadata/labels/a~1b", "/spec/users/0/login"),
        ("move", "/spec/users/-", "/spec/users/0"),
        ("replace", "/spec/gib", 3),
        ("remove", "/spec/password"),
    ).json()
    assert answer["metadata"]["labels"] == {"a/b": "ada"}
    assert answer["spec"] == {"gib": 3, "users": [{"login": "bo"}, {"login": "ada", "key": "hunter2"}]}


def test_on_the_status_only_the_status_counts():
    operations = ("add", "/status", {"phase": "Ready"}), ("replace", "/spec/gib", 3)
    answer = send(holding(None)[0], *operations, path=f"{ONE}/status").json()
    assert (answer["status"], answer["spec"]["gib"]) == ({"phase": "Ready"}, 2)


@pytest.mark.parametrize(
    ("operations", "status", "says"),
    [
        ([("test", "/spec/password", "guess")], 422, "/spec/password"),
        ([("replace", "/spec/gib", 1), ("test", "/spec/gib", True)], 422, "operation 2"),
        ([("remove", "/spec/absent/below")], 422, "/spec/absent/below"),
        ([("add", f"/spec/users/{'9' * 5000}", {})], 422, "/spec/users/999"),
        ([("move", "/spec/users/0/key", "/spec")], 422, "cannot move"),
        ([("copy", "/spec/gib", "/spec/users/-")], 422, "cannot copy"),
        ([("replace", "", [])], 422, "must leave an object"),
        ([("add", "/spec/gob", 1)], 422, "spec.gob"),
        ([("replace", "/metadata/name", "b")], 400, "metadata.name"),
        ([("replace", "/metadata/uid", "other")], 422, "metadata.uid"),
        ([("replace", "/metadata/resourceVersion", "1")], 409, "has changed"),
        ([("append", "/spec/password", "x")], 400, "op is one of"),
        ([("add", "/spec/gib")], 400, "needs a value"),
        ([("remove", "spec")], 400, "JSON pointer"),
        ([("copy", "/spec/gib", 1)], 400, "JSON pointer"),
        ([("test", "/kind", "Cluster")] * 10_001, 413, "10000 operations"),
        ([("copy", f"/spec/{number}", "/spec") for number in range(60)], 413, "copy at most"),
        ([("add", "/x", {}), *[("copy", "/x/x", "/x")] * 500], 422, "levels deep"),
        (
            [
                ("add", "/x", {}),
                *[("add", "/y", {}), ("move", "/y/x", "/x"), ("move", "/x", "/y")] * 3000,
                ("test", "/x", 1),
            ],
            422,
            "",
        ),
    ],
)
def test_a_bad_patch_names_its_cause_and_changes_nothing(operations, status, says):
    client, _ = holding("hunter2")
    before, answer = client.get(ONE).json(), send(client, *operations)
    assert refusal(answer) == status
    assert says in answer.json()["message"]
    assert "hunter2" not in answer.text
    assert client.get(ONE).json() == before


@pytest.mark.parametrize("body", [b"", b"{}", b"[1]", b'[{"op": []}]', b'[{"op": "remove"}]', b'"[]"'])
def test_a_body_that_is_no_list_of_operations_is_400(body):
    assert refusal(holding(None)[0].patch(ONE, content=body, headers=JSON_PATCH)) == 400


def test_a_caller_who_may_not_read_secrets_keeps_them_and_can_set_them():
    client, store = holding("hunter2", blind)
    operations = ("test", "/spec/users/0", {"login": "ada"}), ("add", "/spec/users/0", {"login": "cy", "key": "new"})
    assert send(client, *operations).status_code == 200
    stored = store.get(Cluster, "default", "a")
    assert [stored.spec.password, *(each.key for each in stored.spec.users)] == ["hunter2", "new", "hunter2", None]
    assert stored.metadata.annotations["note"] == "hunter2"


PATHS = st.sampled_from(
    [
        *("/spec", "/spec/password", "/spec/password/0", "/spec/users", "/spec/users/0", "/spec/users/0/key"),
        *("/spec/users/1/login", "/metadata/generateName", "/metadata/annotations/a", "/metadata/annotations/note"),
    ]
)
VALUES = st.sampled_from(["hunter2", "h", {"login": "ada", "key": "hunter2"}, {"login": "ada"}])
OPERATIONS = st.one_of(
    st.tuples(st.sampled_from(["add", "replace", "test", "remove"]), PATHS, VALUES),
    st.tuples(st.sampled_from(["copy", "move"]), PATHS, PATHS),
)


@settings(max_examples=60)
@given(st.lists(OPERATIONS, min_size=1, max_size=2))
def test_whether_a_patch_succeeds_tells_such_a_caller_nothing_of_a_secret(operations):
    right, wrong = (send(holding(password, blind)[0], *operations) for password in ("hunter2", "swordfish"))
    assert right.status_code == wrong.status_code
    assert right.json().get("message") == wrong.json().get("message")
    assert "swordfish" not in wrong.text
