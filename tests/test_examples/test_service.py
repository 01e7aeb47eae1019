import psycopg
import pytest
from sqlalchemy import text

from tests.test_examples.queues import given, outbox, put

pytestmark = pytest.mark.anyio


async def test_each_change_is_stored_as_admitted_and_announced_once(client, sessions):
    created = await put(client, "jobs")
    assert (created.status_code, created.json()["spec"]) == (201, {"broker": "main", "maxLength": 1000})
    assert (await client.get("/queues/jobs")).json() == created.json()
    for _ in range(2):
        assert (await put(client, "jobs", maxLength=5)).status_code == 200
    assert (await client.get("/queues/jobs")).json()["spec"]["maxLength"] == 5
    assert (await client.delete("/queues/jobs")).status_code == 204
    assert (await client.get("/queues/jobs")).status_code == 404
    assert await outbox(sessions) == [("create", "jobs"), ("update", "jobs"), ("delete", "jobs")]


@pytest.mark.parametrize(
    ("call", "body", "status", "code", "field"),
    [
        ("PUT /queues/new", {"broker": "absent"}, 422, "reference-not-found", "spec.broker"),
        ("PUT /queues/new", {"broker": "a\0b"}, 422, "wrong-format", "spec.broker"),
        ("PUT /queues/new", {"broker": "main", "maxLength": "5"}, 422, "wrong-type", "spec.maxLength"),
        ("PUT /queues/new", {"broker": "main", "maxLength": 1 << 40}, 422, "out-of-range", "spec.maxLength"),
        ("PUT /queues/new", {"broker": "main", "maxLenght": 5}, 422, "unknown-field", "spec.maxLenght"),
        ("PUT /queues/new", [], 400, "bad-request", "body"),
        ("PUT /queues/failed", {"broker": "main", "deadLetter": "jobs"}, 422, "reference-cycle", "spec.deadLetter"),
        ("PUT /queues/jobs", {"broker": "other"}, 422, "immutable", "spec.broker"),
        ("DELETE /queues/failed", None, 409, "still-referenced", None),
        ("DELETE /brokers/main", None, 409, "still-referenced", None),
        ("DELETE /queues/absent", None, 404, "not-found", None),
        ("GET /topics/jobs", None, 404, "not-found", None),
        ("GET /queues/a%00b", None, 400, "bad-request", "path.name"),
    ],
)
async def test_a_refusal_is_problem_details_and_announces_nothing(client, sessions, call, body, status, code, field):
    await given(client, "failed")
    await given(client, "jobs", deadLetter="failed")
    response = await client.request(*call.split(), json=body)
    problem = response.json()
    assert (response.status_code, problem["code"], problem.get("field")) == (status, code, field)
    assert response.headers["content-type"] == "application/problem+json"
    assert await outbox(sessions) == [("create", "failed"), ("create", "jobs")]


async def test_the_rules_see_only_the_namespace_of_the_write(client):
    response = await client.put("http://127.0.0.1/namespaces/other/queues/jobs", json={"broker": "main"})
    assert response.json()["code"] == "reference-not-found"


async def test_a_commit_that_fails_on_the_outbox_row_is_reported_and_stores_nothing(client, sessions):
    async with sessions.begin() as session:
        await session.execute(text("ALTER TABLE outbox ADD UNIQUE (operation) DEFERRABLE INITIALLY DEFERRED"))
    response = await put(client, "jobs")
    assert (response.status_code, response.json()["detail"]) == (500, "the database failed")
    assert (await client.get("/queues/jobs")).status_code == 404


async def test_a_database_that_turns_connections_away_is_unavailable_until_it_is_back(client, postgres_url):
    server, _, name = postgres_url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        response = await put(client, "jobs")
        assert (response.status_code, response.json()["code"]) == (503, "store-unavailable")
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert (await put(client, "jobs")).status_code == 201
