import asyncio
import ssl
import threading

import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from starlette.testclient import TestClient

from admission import ControlPlane, Identity, Pipeline, builtin
from admission.cli import _credentials as credentials
from admission.cli._process import listen
from admission.server import Token, Tokens, create_app
from admission.stores import open_store
from api_types import gateway, v1alpha1
from tests.examples import EXAMPLES
from tests.test_server.process import GATEWAY, at, bearer, kubectl, named, refusal

KINDS = (*v1alpha1.KINDS, *gateway.KINDS)


class Directory:
    async def authenticate(self, request):
        await asyncio.sleep(0)
        name = request.headers.get("authorization", "").removeprefix("Bearer ")
        if name == "crash-token":
            raise KeyError(name)
        return Identity(name) if name else None

    async def authorize(self, identity, access):
        await asyncio.sleep(0)
        return {"root": True, "blind": access.verb != "read-secrets", "vague": "yes"}.get(identity.subject, False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("host")


@pytest.fixture(scope="module")
def client(folder):
    plane, host = ControlPlane(open_store("memory:", KINDS), Pipeline(builtin.admissions())), FastAPI()
    host.mount("/api/control", create_app(plane, KINDS, authenticator=Directory(), authorizer=Directory()))
    authority = credentials.certificate(pem := folder / "host.pem", "127.0.0.1")
    config = uvicorn.Config(host, ssl_certfile=pem, log_config=None)
    server, listener = uvicorn.Server(config), listen("127.0.0.1", 0)
    url = f"https://127.0.0.1:{listener.getsockname()[1]}/api/control"
    (folder / "kubeconfig").write_bytes(credentials.kubeconfig("host", url, authority, "root"))
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    with httpx.Client(base_url=url, verify=ssl.create_default_context(cafile=pem), trust_env=False) as client:
        yield client
    server.should_exit = True
    thread.join()


def test_kubectl_works_under_a_prefix(client, folder):
    assert kubectl(folder / "kubeconfig", "apply", "-f", EXAMPLES / "app").count(" created") == 11
    assert "target" in kubectl(folder / "kubeconfig", "explain", "function.spec.links")


@pytest.mark.parametrize(("headers", "status"), [({}, 401), (bearer("guest"), 403), (bearer("vague"), 403)])
def test_the_host_decides_who_may(client, headers, status):
    assert refusal(client.get(at("functions"), headers=headers)) == status


def test_a_writer_who_may_not_read_secrets_gets_none_back(client):
    keys = f"{GATEWAY}/provider_keys"
    created = client.post(keys, json=named("a/b", {"api_key": "hunter2"}), headers=bearer("blind"))
    assert (created.status_code, "hunter2" in created.text) == (201, False)
    assert "hunter2" in client.get(f"{keys}/a%2Fb", headers=bearer("root")).text


def test_the_app_runs_on_its_own_with_a_lifespan_and_names_each_review():
    plane = ControlPlane(open_store("memory:", KINDS), Pipeline([], observers=[(reviews := []).append]))
    with TestClient(create_app(plane, KINDS, authenticator=Directory(), authorizer=Directory())) as client:
        created = client.post(at("functions"), json=named("a", {}), headers=bearer("root"))
    assert created.headers["Audit-Id"] == reviews[0].id


def test_a_crashing_authenticator_lets_nobody_in_and_no_token_out(client, caplog):
    response = client.get("/apis", headers=bearer("crash-token"))
    assert (refusal(response), "KeyError" in caplog.text) == (500, True)
    assert "crash-token" not in response.text + caplog.text


def test_a_host_may_override_list():
    class Counting(ControlPlane):
        lists = 0

        def list(self, *arguments, **options):
            self.lists += 1
            return super().list(*arguments, **options)

    plane, tokens = (
        Counting(open_store("memory:", KINDS), Pipeline([])),
        Tokens([Token(token="secret-token", subject="a", role="writer")]),
    )
    with TestClient(create_app(plane, KINDS, authenticator=tokens, authorizer=tokens)) as client:
        assert client.get(at("functions"), headers=bearer("secret-token")).status_code == 200
    assert plane.lists == 1
