"""Run these with `pytest docs/examples/dbaas`."""

import httpx

from admission import ControlPlane
from admission.stores import open_store
from api_types import Metadata, Quantity

from .controller import ME, run
from .kinds import KINDS, Cluster, Plan, Project
from .models import ClusterSpec, ClusterStatus, PlanSpec, ProjectSpec
from .rules import build_pipeline


class FakeCloud(dict[str, int]):
    def scale(self, host: str, nodes: int) -> None:
        self[host] = nodes


def test_machines_start_with_their_cluster_and_stop_before_it_goes() -> None:
    billing = httpx.MockTransport(lambda request: httpx.Response(200, json={"approved": True}))
    pipeline = build_pipeline(httpx.Client(base_url="http://billing", transport=billing))
    plane, cloud = ControlPlane(open_store("memory:", KINDS), pipeline), FakeCloud()
    plan = Plan(metadata=Metadata(name="small"), spec=PlanSpec(cents_per_node=900))
    project = Project(metadata=Metadata(name="shop"), spec=ProjectSpec(members=["ada"], storage=Quantity("10Gi")))
    spec = ClusterSpec(plan="small", host="main.example", nodes=3)
    plane.apply([plan, project, Cluster(metadata=Metadata(namespace="shop", name="main"), spec=spec)], identity=ME)

    run(plane, cloud, timeout=1)
    assert cloud == {"main.example": 3}
    assert plane.get(Cluster, "shop", "main").status == ClusterStatus(ready_nodes=3)

    plane.delete(Cluster, "shop", "main", identity=ME)
    assert len(plane.list(Cluster)) == 1
    run(plane, cloud, timeout=0)
    assert cloud == {"main.example": 0}
    assert plane.list(Cluster) == []
