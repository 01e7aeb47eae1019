"""Every rule of the service."""

from collections.abc import Iterator
from pathlib import Path

import httpx

from admission import Operation, Pipeline, Request, Rollout, pipeline_for, rules
from api_types import Quantity
from fault import Fault, Forbidden

from .kinds import KINDS, Cluster, Project


@rules.gate(Cluster)
def members_only(request: Request[Cluster]) -> Iterator[Fault]:
    if "controllers" in request.identity.groups:
        return
    project = request.store.get(Project, None, request.namespace or "")
    if project is None or request.identity.subject not in project.spec.members:
        yield Forbidden("only members of the project may change it")


def storage_limit(request: Request[Cluster]) -> Quantity | None:
    project = request.store.get(Project, None, request.namespace or "")
    return project.spec.storage if project else None


policy = rules.Cedar(Path(__file__).with_name("policy.cedar").read_text(encoding="utf-8"))
storage = rules.Sum(Cluster, "spec.storage", storage_limit)
hosts = rules.Unique(Cluster, "spec.host", across_namespaces=True)


def build_pipeline(billing_api: httpx.Client) -> Pipeline:
    @rules.validator(Cluster, operations=[Operation.CREATE], remote=True)
    def billing(request: Request[Cluster]) -> Iterator[Fault]:
        order = {"project": request.namespace, "plan": request.object.spec.plan, "nodes": request.object.spec.nodes}
        if not billing_api.get("/approval", params=order).raise_for_status().json()["approved"]:
            yield Forbidden("billing did not approve this cluster", code="not-approved")

    admissions = [members_only, policy, storage, hosts, billing]
    return pipeline_for(KINDS, admissions, rollouts={"billing": Rollout(timeout=2)})
