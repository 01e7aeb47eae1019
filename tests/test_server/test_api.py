import json

import httpx
import pytest

from tests.test_server.process import GATEWAY, MERGE, PLATFORM, at, bearer, named, refusal


def test_an_object_is_created_replaced_patched_and_deleted(each_server):
    admin, one = each_server.admin, at("functions", "life") + "/f"
    created = admin.post(at("functions", "life"), json=named("f", {"replicas": 1}))
    assert created.status_code == 201
    assert refusal(admin.post(at("functions", "life"), json=named("f"))) == 409
    first = created.json()
    assert admin.put(one, json=first | {"spec": {"image": "a"}}).json()["metadata"]["generation"] == 2
    assert refusal(admin.put(one, json=first)) == 409

    both = {"spec": {"image": None, "replicas": 3}, "status": {"observedGeneration": 2}}
    patched = admin.patch(f"{one}/status", json=both, headers=MERGE).json()
    assert (patched["spec"]["image"], patched["status"]["observedGeneration"]) == ("a", 2)
    assert admin.put(f"{one}/status", json=patched | {"status": {"observedGeneration": 1}}).status_code == 200
    patched = admin.patch(one, json=both, headers=MERGE).json()
    assert ("image" in patched["spec"], patched["status"]["observedGeneration"]) == (False, 1)

    stale = {"preconditions": {"resourceVersion": first["metadata"]["resourceVersion"]}}
    assert refusal(admin.request("DELETE", one, json=stale)) == 409
    assert admin.delete(f"{one}?dryRun=All").status_code == 200
    assert admin.put(f"{one}?dryRun=All", json=named("f")).status_code == 200
    assert admin.get(one).json() == patched
    assert admin.delete(one).status_code == 200
    assert refusal(admin.get(one)) == 404


def test_a_list_across_namespaces_is_selected_and_paged(each_server):
    for namespace, name, labels in [("p1", "a", {"paged": "y"}), ("p1", "b", {}), ("p2", "c", {"paged": "y"})]:
        each_server.admin.post(at("configmaps", namespace), json=named(name, labels=labels))
    query = {"labelSelector": "paged=y", "limit": 1}
    first = each_server.admin.get(f"{PLATFORM}/configmaps", params=query).json()
    second = each_server.admin.get(f"{PLATFORM}/configmaps", params=query | first["metadata"]).json()
    assert [[item["metadata"]["name"] for item in page["items"]] for page in (first, second)] == [["a"], ["c"]]


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", f"{PLATFORM}/functions", "GET, HEAD"),
        ("DELETE", f"{PLATFORM}/functions", "GET, HEAD"),
        ("PUT", at("functions"), "GET, HEAD, POST, DELETE"),
        ("POST", "/apis", "GET, HEAD"),
    ],
)
def test_an_unsupported_method_is_told_the_others(server, method, path, allowed):
    response = server.admin.request(method, path)
    assert (refusal(response), response.headers["Allow"]) == (405, allowed)


@pytest.mark.parametrize(
    "headers", [{}, bearer("wrong"), {"Authorization": "Basic admin-token"}, {b"Authorization": b"\xff"}]
)
def test_only_the_probes_need_no_token(server, headers):
    with server.client(headers) as client:
        for path in ("/", "/api", "/apis", "/openapi/v3", "/status", "/nothing", at("functions"), server.metrics_url):
            assert refusal(client.get(path)) == 401
        assert [client.get(path).text for path in ("/healthz", "/livez", "/readyz")] == ["ok"] * 3


@pytest.mark.parametrize(
    ("token", "method", "path", "status"),
    [
        ("reader-token", "GET", f"{PLATFORM}/functions", 200),
        ("reader-token", "GET", "/status", 200),
        ("reader-token", "POST", at("functions"), 403),
        ("reader-token", "POST", at("functions") + "?dryRun=All", 403),
        ("reader-token", "PATCH", at("functions") + "/f/status", 403),
        ("reader-token", "DELETE", at("functions") + "/f", 403),
        ("reader-token", "DELETE", at("functions"), 403),
        ("team-token", "GET", at("functions") + "?watch=1", 403),
        ("team-token", "GET", f"{PLATFORM}/functions?watch=1", 403),
        ("team-token", "GET", "/apis", 200),
        ("team-token", "GET", at("functions", "team"), 200),
        ("team-token", "POST", at("functions", "team"), 400),
        ("team-token", "POST", at("functions"), 403),
        ("team-token", "GET", at("functions") + "/f", 403),
        ("team-token", "GET", f"{PLATFORM}/functions", 403),
        ("team-token", "POST", f"{PLATFORM}/namespaces", 403),
        ("team-token", "GET", f"{GATEWAY}/namespaces/team/provider_keys", 404),
    ],
)
def test_a_role_and_its_namespaces_are_checked_before_the_body(server, token, method, path, status):
    assert server.admin.request(method, path, headers=bearer(token), content=b"{").status_code == status


def test_an_admission_sees_the_caller(server):
    body = named("who", labels={"do": "tell"})
    assert "tom of a+b" in server.admin.post(at("configmaps", "team"), json=body, headers=bearer("team-token")).text


@pytest.mark.parametrize(
    ("path", "name", "encoded", "spec", "repeats"),
    [
        (at("secrets"), "s", "s", {"data": {"A": "aHVudGVyMg=="}}, ["aHVudGVyMg==", "hunter2"]),
        (f"{GATEWAY}/provider_keys", "eu/open ai 100%", "eu%2Fopen%20ai%20100%25", {"api_key": "sk-é"}, ["sk-é"]),
        (
            f"{GATEWAY}/api_keys",
            "a/status",
            "a%2Fstatus",
            {"key_hash": "f00d" * 16, "allowed_models": []},
            ["f00d" * 16],
        ),
    ],
)
def test_a_reader_gets_no_secret_nor_an_annotation_that_repeats_one(server, path, name, encoded, spec, repeats):
    annotations = {f"note{index}": f"it is {each}" for index, each in enumerate(repeats)} | {
        "copy": json.dumps(spec),
        "kubectl.kubernetes.io/last-applied-configuration": "an earlier secret",
        "kopf.zalando.org/last-handled-configuration": "an earlier secret",
        "harmless": "kept",
    }
    created = server.admin.post(path, json=named(name, spec, annotations=annotations))
    assert created.status_code == 201, created.text
    with server.client(bearer("reader-token")) as reader:
        shown, listed = reader.get(f"{path}/{encoded}").json(), reader.get(path).json()["items"]
    assert shown in listed
    assert shown["metadata"]["annotations"] == {"harmless": "kept"}
    assert not any(each in json.dumps(shown, ensure_ascii=False) + server.log for each in repeats)
    whole = server.admin.get(f"{path}/{encoded}").json()
    assert (whole["spec"] | spec, whole["metadata"]["annotations"]) == (whole["spec"], annotations)


def test_a_500_shows_no_cause_and_the_log_has_its_place_but_among_secrets_not_its_text(server):
    response = server.admin.post(at("configmaps"), json=named("crash", labels={"do": "crash"}))
    assert refusal(response) == 500
    assert not any(each in response.text for each in ("fuse", "RuntimeError", "plugin.py"))
    assert all(each in server.log for each in ("RuntimeError", "plugin.py"))
    assert "the fuse blew" not in server.log


def test_a_crash_that_only_warns_shows_no_cause_either(server):
    response = server.admin.post(at("configmaps"), json=named("stumble", labels={"do": "stumble"}))
    assert (response.status_code, response.headers["Warning"]) == (
        201,
        '299 - "advice failed; its log has the cause [advice]"',
    )
    assert "advice crashed" in server.log


@pytest.mark.parametrize(("value", "labels"), [("c3dvcmRmaXNo", {"do": "crash"}), ("not base64 swordfish", {})])
def test_a_refused_secret_reaches_neither_the_answer_nor_the_log(server, value, labels):
    response = server.admin.post(at("secrets"), json=named("refused", {"data": {"A": value}}, labels=labels))
    assert refusal(response) in (422, 500)
    assert not any(each in response.text + server.log for each in (value, server.token))


def test_a_warning_stays_in_its_header(server):
    response = server.admin.post(at("configmaps"), json=named("warned", labels={"do": "warn"}))
    assert response.headers["Warning"].startswith(r'299 - "spec.data: say \"caf')
    assert "X-Injected" not in response.headers


def test_a_decision_is_counted_without_names_and_logged_with_them(server):
    server.admin.post(at("configmaps", "counted"), json=named("counted", labels={"do": "tell"}))
    text = server.admin.get(server.metrics_url).text
    assert 'admission_steps_total{admission="obedient",outcome="denied"}' in text
    assert 'admission_step_seconds_count{admission="obedient"}' in text
    assert "counted" not in text
    [line] = (line for line in server.log.splitlines() if '"name": "counted"' in line)
    assert json.loads(line[line.index("{") :]).items() >= {"allowed": False, "subject": "admin"}.items()
    assert refusal(server.admin.get("/metrics")) == 404
    with pytest.raises(httpx.TransportError):
        server.admin.get(server.metrics_url.replace("https", "http"))
