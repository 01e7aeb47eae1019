"""Run these with `pytest docs/examples/dbaas`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import pytest
from fastapi.testclient import TestClient

from admission import ControlPlane, Identity, Request
from admission.stores import open_store
from admission.testing import assert_allowed, assert_denied
from api_types import Metadata

from .app import create_app
from .kinds import KINDS, Cluster
from .models import ClusterSpec
from .rules import build_pipeline, policy

STAFF, ADA, EVE = {"X-User": "sam", "X-Groups": "staff"}, {"X-User": "ada"}, {"X-User": "eve"}


def billing(request: httpx.Request) -> httpx.Response:
    plan = request.url.params["plan"]
    return httpx.Response(502 if plan == "flaky" else 200, json={"approved": plan != "gold"})


@pytest.fixture
def api(tmp_path: Path) -> Iterator[TestClient]:
    """Ada has the project shop, with the cluster main, and Eve has the project blog."""
    pipeline = build_pipeline(httpx.Client(base_url="http://billing", transport=httpx.MockTransport(billing)))
    with open_store(f"sqlite:///{tmp_path}/dbaas.db", KINDS) as store:
        api = TestClient(create_app(ControlPlane(store, pipeline)), headers=ADA)
        for plan in ("small", "gold", "flaky"):
            api.put(f"/plans/{plan}", json={"cents_per_node": 900}, headers=STAFF).raise_for_status()
        for name, member in (("shop", "ada"), ("blog", "eve")):
            api.put(f"/projects/{name}", json={"members": [member], "storage": "10Gi"}, headers=STAFF)
        api.post("/projects/shop/clusters/main", json=spec(host="main.example", storage="8Gi")).raise_for_status()
        yield api


def spec(**fields: Any) -> dict[str, Any]:
    return {"plan": "small", "host": "new.example"} | fields


@pytest.mark.parametrize(("nodes", "status"), [(2, 201), (0, 422)])
def test_no_answer_holds_the_password(api: TestClient, nodes: int, status: int) -> None:
    answer = api.post("/projects/shop/clusters/new", json=spec(nodes=nodes, password="swordfish"))
    assert answer.status_code == status
    assert "swordfish" not in answer.text


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"plan": "tiny"}, 422, "there is no Plan"),
        ({"storage": "3Gi"}, 403, "uses 8Gi of at most 10Gi, and this asks for 3Gi more"),
        ({"storage": "-1Gi"}, 422, "greater than 0"),
        ({"nodes": 4}, 403, "only-staff-go-large"),
        ({"plan": "gold"}, 403, "billing did not approve"),
        ({"plan": "flaky"}, 500, "could not be checked"),
    ],
)
def test_a_refusal_says_why(api: TestClient, fields: dict[str, Any], status: int, words: str) -> None:
    answer = api.post("/projects/shop/clusters/new", json=spec(**fields))
    assert answer.status_code == status
    assert words in answer.json()["detail"]


def test_a_patch_meets_the_model_and_the_rules(api: TestClient) -> None:
    changes: list[dict[str, Any]] = [{"nodes": 0}, {"storage": "11Gi"}, {"storage": "10Gi"}]
    assert [api.patch("/projects/shop/clusters/main", json=each).status_code for each in changes] == [422, 403, 200]


def test_a_stranger_cannot_tell_what_exists(api: TestClient) -> None:
    paths = ("/projects/shop/clusters/main", "/projects/shop/clusters/none", "/projects/none/clusters/none")
    answers = [
        api.request(verb, path, json=spec(), headers=EVE) for path in paths for verb in ("POST", "PATCH", "DELETE")
    ]
    assert {answer.status_code for answer in answers} == {403}
    assert len({answer.text for answer in answers}) == 1


def test_a_host_is_unique_across_projects_and_its_holder_stays_unnamed(api: TestClient) -> None:
    answer = api.post("/projects/blog/clusters/new", json=spec(host="main.example"), headers=EVE)
    assert answer.status_code == 409
    assert "shop" not in answer.text


def test_only_staff_delete_a_project_and_only_an_empty_one(api: TestClient) -> None:
    assert api.delete("/projects/shop").status_code == 403
    assert api.delete("/projects/shop", headers=STAFF).status_code == 409
    assert api.delete("/projects/shop/clusters/main").status_code == 204
    assert api.delete("/projects/shop", headers=STAFF).status_code == 204


def test_one_rule_needs_no_service() -> None:
    large = Cluster(metadata=Metadata(name="big"), spec=ClusterSpec(plan="small", host="big.example", nodes=5))
    assert_denied(policy, Request.create(large, identity=Identity("ada")), match="only-staff-go-large")
    assert_allowed(policy, Request.create(large, identity=Identity("sam", ["staff"])))
