"""Pydantic kinds, gates and remote rules over HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import uvicorn

from admission import ControlPlane, Rollout, pipeline_for, rules
from admission.server import Metrics, Token, Tokens, create_app
from admission.stores import open_store
from tests.objects import make
from tests.tenant_plugin import Cluster, Plan, admissions, kinds
from tests.test_server.process import MERGE, bearer, eventually, named, refusal

CLUSTERS = "/apis/example.com/v1/namespaces/team/clusters"
SPEC = {"plan": "small", "users": [{"name": "app", "password": "swordfish"}]}
ROLLOUTS = {"billing": Rollout(timeout=0.5), "scanner": Rollout(timeout=0.5, fail_open=True)}
TOKENS = Tokens(
    [
        Token(token="ada-token", subject="ada", role="writer", groups=["admins"]),
        Token(token="eve-token", subject="eve", role="writer"),
        Token(token="rita-token", subject="rita", role="reader"),
    ]
)


@pytest.fixture
def metrics():
    return Metrics()


@pytest.fixture
def api(metrics, tmp_path):
    """The command sets only the mode of a rollout, so this serves the same app itself."""
    all_inside = threading.Barrier(4)

    @rules.validator(Cluster, remote=True)
    def meeting(request):
        if "meet" in request.object.metadata.labels:
            all_inside.wait(20)

    pipeline = pipeline_for(kinds, [*admissions, meeting], rollouts=ROLLOUTS, observers=[metrics])
    with open_store(f"sqlite:///{tmp_path}/state.db", kinds) as store:
        (plane := ControlPlane(store, pipeline)).create(make(Plan, "small"))
        app = create_app(plane, kinds, authenticator=TOKENS, authorizer=TOKENS)
        server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=0, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, daemon=True)).start()
        eventually(lambda: server.started)
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        with httpx.Client(base_url=url, headers=bearer("ada-token"), trust_env=False, timeout=60) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(
    ("rule", "does", "status", "timeouts", "fail_opens"),
    [
        ("billing", "allow", 201, None, None),
        ("billing", "deny", 403, None, None),
        ("billing", "hang", 503, 1, None),
        ("billing", "crash", 500, None, None),
        ("scanner", "deny", 403, None, None),
        ("scanner", "hang", 201, 1, 1),
        ("scanner", "crash", 201, None, 1),
    ],
)
def test_what_a_remote_rule_does_is_answered_and_counted_once(api, metrics, rule, does, status, timeouts, fail_opens):
    answer = api.post(CLUSTERS, json=named("a", SPEC, labels={rule: does}))
    assert answer.status_code == status
    assert (rule in answer.headers.get("Warning", "")) == bool(fail_opens)
    assert api.get(f"{CLUSTERS}/a").is_success == answer.is_success
    assert metrics.registry.get_sample_value("admission_timeouts_total", {"admission": rule}) == timeouts
    assert metrics.registry.get_sample_value("admission_fail_opens_total", {"admission": rule}) == fail_opens


def test_remote_rules_of_one_namespace_run_at_the_same_time(api):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda name: api.post(CLUSTERS, json=named(name, SPEC, labels={"meet": "yes"})), "abcd")
    assert [answer.status_code for answer in answers] == [201] * 4


@pytest.mark.parametrize("query", ["", "?dryRun=All"])
def test_a_stranger_gets_the_same_answer_whether_or_not_the_object_exists(api, query):
    def answers():
        eve, one = bearer("eve-token"), f"{CLUSTERS}/a{query}"
        return [
            api.post(CLUSTERS + query, json=named("a", {"plan": "none"}), headers=eve),
            api.put(one, json=named("a", SPEC, resourceVersion="stale"), headers=eve),
            api.patch(one, json={"spec": {"nodeCount": "many"}}, headers=eve | MERGE),
            api.request("DELETE", one, json={"preconditions": {"uid": "other"}}, headers=eve),
        ]

    before = answers()
    api.post(CLUSTERS, json=named("a", SPEC)).raise_for_status()
    assert [refusal(answer) for answer in before] == [403] * 4
    assert [answer.text for answer in answers()] == [answer.text for answer in before]


def test_a_reader_gets_no_secret_of_a_model(api):
    api.post(CLUSTERS, json=named("a", SPEC, annotations={"note": "swordfish"})).raise_for_status()
    assert api.get(f"{CLUSTERS}/a").json()["spec"]["users"] == SPEC["users"]
    listed = api.get(CLUSTERS, headers=bearer("rita-token"))
    assert listed.json()["items"][0]["spec"]["users"] == [{"name": "app"}]
    assert "swordfish" not in listed.text


def test_the_errors_of_a_model_are_causes(api):
    answer = api.post(CLUSTERS, json=named("a", SPEC | {"nodeCount": 0, "users": [{"name": "far-too-long"}]}))
    assert refusal(answer) == 422
    assert [each["field"] for each in answer.json()["details"]["causes"]] == ["spec.nodeCount", "spec.users[0].name"]


def test_openapi_describes_a_model(api):
    schemas = api.get("/openapi/v3/apis/example.com/v1").json()["components"]["schemas"]
    [spec] = [each["properties"]["spec"] for name, each in schemas.items() if name.endswith("Cluster")]
    expected = {"type": "integer", "default": 1, "minimum": 1, "maximum": 9, "description": "How many nodes it has."}
    assert spec["properties"]["nodeCount"] == expected
    assert spec["properties"]["users"]["items"]["required"] == ["name"]
