import base64
import http.client
import json
import os
import random
import subprocess
import sys

import pytest

from tests.test_server.process import GATEWAY, MERGE, PLATFORM, at, bearer, environment, named, refusal

RUNS = at("workflowruns", "bad")
MIB = 1 << 20


@pytest.fixture
def admin(each_server):
    """With a run to aim at, which the test must leave as it was, and alone."""
    admin = each_server.admin
    admin.post(at("workflows", "bad"), json=named("flow", {"steps": [{"name": "a", "builtin": {"pass": "x"}}]}))
    admin.post(RUNS, json=named("kept", {"workflow": "flow"}))
    before = admin.get(RUNS).json()
    assert len(before["items"]) == 1
    yield admin
    assert admin.get(RUNS).json() == before


INPUTS = {
    "nan": b"NaN",
    "infinity": b"-Infinity",
    "overflow": b"1e999",
    "digits": b"9" * 5000,
    "surrogate": rb'"\ud800"',
    "surrogate key": rb'{"\udfff": 1}',
    "raw surrogate": b'"\xed\xa0\x80"',
    "not utf-8": b'"\xff"',
    "repeated key": b'{"a": 1, "a": 2}',
    "cut short": b'{"a": ',
    "oversized": b'"' + b"x" * 3 * MIB + b'"',
    **{f"{depth} lists": b"[" * depth + b"]" * depth for depth in (101, 900, 100_000)},
    **{f"{depth} maps": b'{"a":' * depth + b"1" + b"}" * depth for depth in (101, 400, 900)},
}


@pytest.mark.parametrize("case", INPUTS)
def test_a_bad_value_is_refused_by_every_write(admin, case):
    body = b'{"metadata": {"name": "%s"}, "spec": {"workflow": "flow", "input": %s}}'
    assert 400 <= refusal(admin.post(RUNS, content=body % (b"new", INPUTS[case]))) < 500
    for method, path in [("PUT", "kept"), ("PATCH", "kept"), ("PUT", "kept/status"), ("PATCH", "kept/status")]:
        response = admin.request(method, f"{RUNS}/{path}", content=body % (b"kept", INPUTS[case]), headers=MERGE)
        assert 400 <= refusal(response) < 500


@pytest.mark.parametrize("body", [b"", b"null", b"[]", b"7", b"kind: x", b'{"metadata": 1}', rb'{"\ud800": 1}'])
def test_a_body_that_is_no_object_of_the_kind_is_refused(admin, body):
    for method, path in [("POST", RUNS), ("PUT", f"{RUNS}/kept"), ("PATCH", f"{RUNS}/kept")]:
        assert refusal(admin.request(method, path, content=body, headers=MERGE)) in (400, 422)


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "Function"},
        {"kind": ["WorkflowRun"]},
        {"apiVersion": "funcd.io/v2"},
        {"metadata": {"name": "other"}},
        {"metadata": {"name": "kept", "namespace": "other"}},
    ],
)
def test_a_body_that_disagrees_with_its_url_is_400(admin, change):
    body = named("kept", {"workflow": "flow", "paused": True}) | change
    for method in ("PUT", "PATCH"):
        assert refusal(admin.request(method, f"{RUNS}/kept", json=body, headers=MERGE)) == 400


@pytest.mark.parametrize(
    "query",
    [
        *("limit=-1", "limit=1.5", "limit=%D9%A1", f"limit={'9' * 30}", "continue=%00", "continue=%FF"),
        *("resourceVersion=x", "watch=1&resourceVersion=-1", f"watch=1&resourceVersion={'9' * 19}"),
        *("watch=1&timeoutSeconds=1.5", "watch=1&resourceVersion=1&labelSelector=(", "watch=1&fieldSelector=spec.a=b"),
        *("labelSelector=a%20in%20(", "labelSelector=%00", "fieldSelector=a=b"),
        *(f"continue={base64.urlsafe_b64encode(each).decode()}" for each in (b"[1]", rb'["\ud800",""]', b"[" * 5000)),
    ],
)
def test_an_odd_query_is_refused(admin, query):
    assert refusal(admin.get(f"{RUNS}?{query}")) == 400


@pytest.mark.parametrize(
    ("query", "options"),
    [
        *((query, None) for query in ("dryRun=true", "dryRun=", "dryrun=All", "dry-run=All")),
        *(("", {"dryRun": value}) for value in (True, "All", ["all"], {})),
        *(("", {key: ["All"]}) for key in ("dryrun", "dry_run")),
        *(("", {"preconditions": value}) for value in ([], {"uid": 1}, {"version": "1"})),
    ],
)
def test_a_doubtful_delete_deletes_nothing(admin, query, options):
    assert refusal(admin.request("DELETE", f"{RUNS}/kept?{query}", json=options)) == 400


@pytest.mark.parametrize(
    "odd",
    ["%00", "%FF", "%ED%A0%80", "a%2Fb", "%0A", "%27", random.Random(0).randbytes(8000).hex()],
    ids=lambda odd: odd[:9],
)
def test_an_odd_name_or_namespace_is_refused(admin, odd):
    for path in (f"{RUNS}/{odd}", at("workflowruns", odd) + "/kept", f"{GATEWAY}/models/{odd}", f"/apis/{odd}"):
        for method in ("GET", "PUT", "PATCH", "DELETE"):
            assert 400 <= refusal(admin.request(method, path, json={}, headers=MERGE)) < 500
    assert 400 <= refusal(admin.post(at("functions", odd), json=named("a"))) < 500
    assert admin.get(at("functions", odd)).status_code in (200, 400)


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        (("Transfer-Encoding", "chunked"), (b"100000\r\n" + b" " * MIB + b"\r\n") * 3 + b"1\r\n \r\n"),
        (("Content-Length", str(3 * MIB + 1)), b""),
    ],
    ids=["chunked", "declared"],
)
def test_a_body_is_refused_before_it_ends(server, header, sent):
    connection = http.client.HTTPSConnection(server.url.removeprefix("https://"), context=server.tls, timeout=30)
    connection.putrequest("POST", RUNS)
    for each in (header, *bearer(server.token).items()):
        connection.putheader(*each)
    connection.endheaders(sent)
    assert json.load(connection.getresponse())["code"] == 413
    connection.close()


@pytest.mark.parametrize(
    ("group", "paths"),
    [(PLATFORM, "/(functions|workflowruns)"), (GATEWAY, "/provider_keys"), ("/apis/dns.example.com/v1", "/records")],
)
def test_schemathesis_finds_no_server_error(server, tmp_path, group, paths):
    """SCHEMATHESIS_PATHS=/ tries every kind, which takes minutes."""
    command = [
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *("run", f"{server.url}/openapi/v3{group}", f"--url={server.url}", f"--tls-verify={server.authority}"),
        *(f"--header=Authorization: Bearer {server.token}", "--checks=not_a_server_error", "--phases=fuzzing"),
        *("--seed=1", "--max-examples=5", f"--include-path-regex={os.environ.get('SCHEMATHESIS_PATHS', paths)}"),
    ]
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.timeoutSeconds" = 1\n"query.watch" = "false"\n')
    result = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
