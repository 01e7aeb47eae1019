"""The ASGI app before it has reached a cluster, and what it answers to bad input."""

import http.server
import json

import attrs
import pytest
from starlette.testclient import TestClient

from admission import pipeline_for
from admission.kubernetes import create_webhook
from admission.kubernetes._webhook._api import Api, ApiError
from admission.server import Token, Tokens
from api_types import Reference, Resource
from tests.postgres import free_port
from tests.test_webhook import plugin
from tests.test_webhook.plugin import Broker, Queue
from tests.test_webhook.rig import serving
from tests.test_webhook.simulation import Simulation, document, review_of

PIPELINE = pipeline_for(plugin.kinds, plugin.admissions)
QUEUE = document(Queue, "a", broker="main")


@pytest.fixture
def kubeconfig(tmp_path):
    """Of a loopback port on which nothing listens."""
    config = {
        "current-context": "it",
        "clusters": [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}],
        "users": [{"name": "it", "user": {}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    }
    (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
    return path


@pytest.fixture
def client(kubeconfig):
    return TestClient(create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig))


@pytest.mark.parametrize("path", ["/mutate", "/validate"])
def test_without_its_cluster_it_is_alive_and_not_ready_and_refuses(client, path):
    with client:
        assert client.get("/healthz").status_code == 200
        assert client.get("/readyz").status_code == 503
        answer = client.post(path, json=(review := review_of(None, QUEUE))).json()
    assert answer["kind"] == "AdmissionReview"
    assert answer["response"]["uid"] == review["request"]["uid"]
    assert answer["response"]["allowed"] is False
    assert answer["response"]["status"]["code"] == 503


@pytest.mark.parametrize(("name", "allowed"), [("admission-webhook", True), ("other", False)])
def test_before_it_is_ready_it_lets_its_own_lease_be_written(client, name, allowed):
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}}
    answer = client.post("/validate", json=review_of(None, lease, namespace="default"))
    assert answer.json()["response"]["allowed"] is allowed


def changed(**fields):
    return json.dumps(review_of(None, QUEUE, **fields))


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[]",
        "{",
        b"\xff",
        "{}",
        json.dumps(review_of(None, QUEUE) | {"apiVersion": "admission.k8s.io/v1beta1"}),
        json.dumps(review_of(None, QUEUE) | {"request": []}),
        changed(uid=None),
        changed(operation="PATCH"),
        changed(operation="UPDATE"),
        changed(operation="DELETE", oldObject={"metadata": {}}),
        changed(operation="UPDATE", oldObject=document(Queue, "b")),
        changed(operation="UPDATE", oldObject=document(Queue, "a", metadata={"resourceVersion": "x"})),
        changed(kind="Queue"),
        changed(object=None),
        changed(object={"metadata": 1}),
        changed(object={"metadata": {"name": 1}}),
        changed(dryRun="true"),
        changed(userInfo={"groups": "all"}),
        changed(userInfo={"extra": {"scopes": [1]}}),
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_review_is_a_400(client, body):
    assert client.post("/validate", content=body).status_code == 400


def test_a_review_may_hold_two_objects_of_the_largest_size_and_no_more(client):
    large = document(Queue, "a", broker="x" * 3_000_000)
    assert client.post("/validate", json=review_of(large, large)).status_code == 200
    assert client.post("/validate", content=b" " * (8 << 20)).status_code == 413


def test_only_a_writers_token_may_ask(kubeconfig):
    tokens = Tokens(Token(token=f"of-a-{role}", subject=role, role=role) for role in ("reader", "writer"))
    client = TestClient(create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig, callers=tokens))
    for token, status in (("wrong", 401), ("of-a-reader", 403), ("of-a-writer", 200)):
        headers = {"Authorization": f"Bearer {token}"}
        assert client.post("/validate", json=review_of(None, QUEUE), headers=headers).status_code == status


def test_with_a_path_token_only_the_probes_answer_without_it(kubeconfig):
    client = TestClient(create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig, path_token="a" * 32))
    for prefix, status in (("", 404), ("/" + "b" * 32, 404), ("/é", 404), ("/" + "a" * 32, 200)):
        for endpoint in ("mutate", "validate"):
            assert client.post(f"{prefix}/{endpoint}", json=review_of(None, QUEUE)).status_code == status
    assert client.get("/healthz").status_code == 200


def test_a_token_file_is_trimmed_and_read_again(kubeconfig):
    class Echo(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(self.headers["Authorization"]).encode())

    with serving(http.server.HTTPServer(("127.0.0.1", 0), Echo)) as server:
        config = json.loads(kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"http://127.0.0.1:{server.server_port}"
        config["users"][0]["user"] = {"tokenFile": "token"}
        kubeconfig.write_text(json.dumps(config))
        (file := kubeconfig.with_name("token")).write_text("first\n")
        api = Api(kubeconfig)
        for written, sent in (("first\n", "first"), (" second\r\n", "second"), ("", "second")):
            file.write_text(written)
            assert api.get("/") == f"Bearer {sent}"
        file.write_text("hunter2\nmore")
        with pytest.raises(ApiError) as caught:
            api.get("/")
        assert "hunter2" not in str(caught.value)


def test_a_failure_to_connect_names_the_server_and_the_cause(kubeconfig):
    with pytest.raises(ApiError, match=r"at http://127\.0\.0\.1:\d+ cannot be reached: .*Connection refused"):
        Api(kubeconfig).get("/")
    config = json.loads(kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": "https://127.0.0.1:1", "certificate-authority": "lost.crt"}
    kubeconfig.write_text(json.dumps(config))
    with pytest.raises(ValueError, match=r"File does not exist: .*lost\.crt"):
        Api(kubeconfig)


def test_an_empty_collection_of_callers_lets_nobody_ask(kubeconfig):
    class Callers(dict):
        def authenticate(self, request):
            return self.get(request.headers.get("authorization"))

    client = TestClient(create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig, callers=Callers()))
    assert client.post("/validate", json=review_of(None, QUEUE)).status_code == 401


@pytest.mark.parametrize(
    "options",
    [
        {"lease": "A"},
        {"lease": "a/"},
        {"lease": "a/b/c"},
        {"hold_seconds": 0},
        {"lease_seconds": 0},
        {"path_token": ""},
    ],
)
def test_a_setting_that_cannot_work_is_refused_at_once(kubeconfig, options):
    with pytest.raises(ValueError, match="must"):
        create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig, **options)


def test_a_broken_kubeconfig_is_not_quoted(kubeconfig):
    kubeconfig.write_text("users: [{token: hunter2")
    with pytest.raises(ValueError, match="is not a usable kubeconfig") as caught:
        create_webhook(PIPELINE, plugin.kinds, kubeconfig=kubeconfig)
    assert "hunter2" not in str(caught.value)


def test_a_cascade_is_warned_of(kubeconfig, caplog):
    @attrs.frozen(kw_only=True)
    class Alias(Resource):
        api_version = plugin.API_VERSION
        references = (Reference("spec.shadows", to="Broker", on_delete="cascade"),)
        spec: plugin.TopicSpec

    create_webhook(pipeline_for([Broker, Alias]), [Broker, Alias], kubeconfig=kubeconfig)
    assert "a cluster has no cascade" in caplog.text


@pytest.mark.parametrize(
    "fields", [{"kind": {"group": "", "kind": "Pod"}}, {"subResource": "scale"}, {"operation": "CONNECT"}]
)
def test_what_it_cannot_check_is_denied(fields, caplog):
    assert Simulation().put(QUEUE, **fields).code == 500
    assert "print the manifests again" in caplog.text


def test_observers_hear_of_a_review_once_however_often_its_rules_ran():
    heard = []
    (cluster := Simulation(observers=[heard.append])).store(document(Broker, "main"))
    user = {"username": "ann", "uid": "7", "groups": ["dev"], "extra": {"scopes": ["all"]}}
    answers = [cluster.put(document(Queue, name, broker="main"), userInfo=user).answer for name in "abc"]
    assert [each.id for each in heard] == [each["auditAnnotations"]["review-id"] for each in answers]
    assert heard[0].request.identity.extra == {"scopes": ("all",)}
