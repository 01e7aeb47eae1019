import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.postgres import running_postgres
from tests.test_server.process import MERGE, at, eventually, linking, named, refusal, serving

ROUNDS = 25


@pytest.fixture(scope="module")
def replicas(postgres, tmp_path_factory):
    settings = {"ADMISSION_STORE": postgres.database(), "ADMISSION_MAX_BUCKETS": "1"}
    with (
        serving(tmp_path_factory.mktemp("one"), **settings) as one,
        serving(tmp_path_factory.mktemp("two"), **settings) as two,
    ):
        yield one.admin, two.admin


def collide(replicas, namespace, requests):
    """One request to each replica, at once. Gives the statuses."""
    barrier = threading.Barrier(2)

    def send(client, request):
        method, path, body = request
        barrier.wait()
        return client.request(method, at(path, namespace), json=body, headers=MERGE).status_code

    with ThreadPoolExecutor(2) as pool:
        return tuple(pool.map(send, replicas, requests))


COLLISIONS = {
    "cycle": (
        [("PUT", "functions/a", linking("a", "b")), ("PUT", "functions/b", linking("b", "a"))],
        {(200, 422), (422, 200)},
    ),
    "dangling": ([("PUT", "functions/a", linking("a", "b")), ("DELETE", "functions/b", {})], {(200, 409), (422, 200)}),
    "quota": ([("POST", "buckets", named("a")), ("POST", "buckets", named("b"))], {(201, 403), (403, 201)}),
    "name": ([("POST", "functions", named("c"))] * 2, {(201, 409), (409, 201)}),
}


@pytest.mark.parametrize("case", COLLISIONS)
def test_of_two_colliding_requests_exactly_one_wins(replicas, case):
    requests, outcomes = COLLISIONS[case]
    for namespace in (f"{case}-{number}" for number in range(ROUNDS)):
        assert collide(replicas, namespace, [("POST", "functions", named(name)) for name in "ab"]) == (201, 201)
        assert collide(replicas, namespace, requests) in outcomes


def test_colliding_patches_are_all_kept(replicas):
    replicas[0].post(at("functions"), json=named("f"))
    for number in range(ROUNDS):
        patches = [("PATCH", "functions/f", {"metadata": {"labels": {f"{side}{number}": ""}}}) for side in "ab"]
        assert collide(replicas, "default", patches) == (200, 200)
    assert len(replicas[1].get(at("functions/f")).json()["metadata"]["labels"]) == 2 * ROUNDS


def test_an_outage_is_503_and_heals(tmp_path):
    with running_postgres() as database:
        url = database.database().replace("postgres@", "postgres:hunter2@")
        with serving(tmp_path, "--lock-timeout=1", ADMISSION_STORE=url) as server:
            assert server.admin.post(at("functions"), json=named("before")).status_code == 201
            database.stop()
            during = [
                server.admin.post(at("functions"), json=named("during")),
                server.admin.get(at("functions")),
                server.anonymous.get("/readyz"),
            ]
            assert [refusal(each) for each in during] == [503] * 3
            assert server.anonymous.get("/healthz").status_code == 200
            database.start()
            eventually(lambda: server.anonymous.get("/readyz").status_code == 200)
            assert server.admin.post(at("functions"), json=named("after")).status_code == 201
            names = [each["metadata"]["name"] for each in server.admin.get(at("functions")).json()["items"]]
            assert names == ["after", "before"]
            assert "hunter2" not in server.log + "".join(each.text for each in during)


def test_readyz_fails_when_the_database_does_not_answer(postgres_url, tmp_path):
    with serving(tmp_path, ADMISSION_STORE=postgres_url) as server:
        with psycopg.connect(postgres_url) as blocker:
            blocker.execute("LOCK TABLE admission_meta")
            assert refusal(server.anonymous.get("/readyz")) == 503
        assert "did not answer in 4 seconds" in server.log
        assert server.anonymous.get("/readyz").status_code == 200
