"""Writes by a caller who may not read secrets."""

from typing import Literal

import attrs
import pytest

from admission import ControlPlane, pipeline_for
from admission.stores import open_store
from api_types import secret
from tests.objects import kind, make
from tests.test_server.in_process import blind, client_of


@attrs.frozen(kw_only=True)
class User:
    name: str | None = None
    role: str = ""
    key: str = attrs.field(default="", repr=secret)


@attrs.frozen(kw_only=True)
class Token:
    type: Literal["token"]
    token: str = attrs.field(repr=secret)


@attrs.frozen(kw_only=True)
class Anonymous:
    type: Literal["none"]


@attrs.frozen(kw_only=True)
class Spec:
    host: str = ""
    password: str = attrs.field(repr=secret)
    users: tuple[User, ...] = ()
    auth: Token | Anonymous | None = None


Server = kind("Server", Spec, status_type=User)
URL = "/apis/example.com/v1/namespaces/team/servers/main"
A, B = {"name": "a", "key": "ka"}, {"name": "b", "key": "kb"}
X, Y = {"role": "x", "key": "kx"}, {"role": "y", "key": "ky"}
TOKEN = {"type": "token", "token": "t"}


def serving(**spec):
    plane = ControlPlane(store := open_store("memory:", [Server]), pipeline_for([Server]))
    plane.sync([make(Server, "main", password="swordfish", status={"key": "ks"}, **spec)])
    return client_of(store, (Server,), blind), lambda: plane.get(Server, "team", "main").to_dict()


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
@pytest.mark.parametrize(
    ("stored", "edit", "expected"),
    [
        ({"users": [A], "auth": TOKEN}, {"host": "h"}, {"users": [A], "auth": TOKEN, "host": "h"}),
        ({}, {"password": "new"}, {"password": "new"}),
        ({"users": [A, B]}, {"users": [{"name": "b", "role": "r"}, {"name": "a"}]}, {"users": [B | {"role": "r"}, A]}),
        ({"users": [A, B]}, {"users": [{"name": "b"}]}, {"users": [B]}),
        ({"users": [A]}, {"users": [{"name": "c"}, {"name": "a"}]}, {"users": [{"name": "c"}, A]}),
        ({"users": [A]}, {"users": [B]}, {"users": [B]}),
        ({"users": [X, Y]}, {"users": [{"role": "x"}, {"role": "z"}]}, {"users": [X, Y | {"role": "z"}]}),
        ({"auth": TOKEN}, {"auth": None}, {}),
        ({"users": [A]}, {"users": [{"name": "c"}]}, None),
        ({"users": [X, Y]}, {"users": [{"role": "v"}, {"role": "w"}]}, None),
    ],
)
def test_an_edit_keeps_the_secrets_or_is_refused(method, stored, edit, expected):
    client, read = serving(**stored)
    before, document = read(), client.get(URL).json()
    body = document | {"spec": document["spec"] | edit} if method == "PUT" else {"spec": edit}
    media_type = "application/json" if method == "PUT" else "application/merge-patch+json"
    response = client.request(method, URL, json=body, headers={"Content-Type": media_type})
    assert "swordfish" not in response.text
    if expected is None:
        assert (response.json()["details"]["causes"][0]["reason"], read()) == ("unseen-secrets", before)
    else:
        assert (response.status_code, read()["spec"]) == (200, {"password": "swordfish"} | expected)


def test_a_put_can_switch_to_a_member_of_a_union_that_has_no_secret():
    client, read = serving(auth=TOKEN)
    assert client.put(URL, json={"spec": {"auth": {"type": "none"}}}).status_code == 200
    assert read()["spec"] == {"password": "swordfish", "auth": {"type": "none"}}


def test_a_put_of_the_status_keeps_its_secrets():
    client, read = serving()
    assert client.put(f"{URL}/status", json=client.get(URL).json() | {"status": {"role": "r"}}).status_code == 200
    assert read()["status"] == {"role": "r", "key": "ks"}


@pytest.mark.parametrize("metadata", [{"resourceVersion": "1"}, {"uid": "8b0f3ea1-b112-432b-800c-464efe3d3823"}])
def test_such_a_put_keeps_its_preconditions(metadata):
    client, _ = serving()
    assert client.put(URL, json={"metadata": metadata, "spec": {}}).status_code == 409
