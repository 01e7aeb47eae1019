"""The routes. They hold no rule.

STORE=sqlite:///dbaas.db BILLING_URL=http://localhost:9000 uvicorn --factory docs.examples.dbaas.app:from_environment
"""

import os
from typing import Annotated, Any

import httpx
from fastapi import Body, Depends, FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from admission import ControlPlane, Identity
from admission.stores import open_store
from api_types import Metadata
from fault import Fault, Invalid

from .kinds import KINDS, Cluster, Plan, Project
from .models import ClusterSpec, PlanSpec, ProjectSpec
from .rules import build_pipeline


def caller(x_user: Annotated[str, Header()], x_groups: Annotated[str, Header()] = "") -> Identity:
    """This trusts a proxy in front to authenticate the caller and to set both headers."""
    return Identity(x_user, x_groups.split())


Caller = Annotated[Identity, Depends(caller)]
Document = dict[str, Any]
CLUSTER = "/projects/{project}/clusters/{name}"


def create_app(plane: ControlPlane) -> FastAPI:
    """The routes are plain functions, which FastAPI runs on threads, since a control plane blocks."""
    app = FastAPI()

    @app.put("/plans/{name}", status_code=204)
    def put_plan(name: str, spec: PlanSpec, who: Caller) -> None:
        plane.apply([Plan(metadata=Metadata(name=name), spec=spec)], identity=who)

    @app.put("/projects/{name}", status_code=204)
    def put_project(name: str, spec: ProjectSpec, who: Caller) -> None:
        plane.apply([Project(metadata=Metadata(name=name), spec=spec)], identity=who)

    @app.delete("/projects/{name}", status_code=204)
    def delete_project(name: str, who: Caller) -> None:
        plane.delete(Project, None, name, identity=who)

    @app.post(CLUSTER, status_code=201)
    def create_cluster(project: str, name: str, spec: ClusterSpec, who: Caller) -> Document:
        cluster = Cluster(metadata=Metadata(namespace=project, name=name), spec=spec)
        return plane.create(cluster, identity=who).to_dict(secrets=False)

    @app.patch(CLUSTER)
    def patch_cluster(project: str, name: str, spec: Annotated[Document, Body()], who: Caller) -> Document:
        return plane.patch(Cluster, project, name, {"spec": spec}, identity=who).to_dict(secrets=False)

    @app.delete(CLUSTER, status_code=204)
    def delete_cluster(project: str, name: str, who: Caller) -> None:
        plane.delete(Cluster, project, name, identity=who)

    @app.exception_handler(Fault)
    def refused(request: Request, fault: Fault) -> JSONResponse:
        return JSONResponse(fault.to_problem(), fault.status, media_type="application/problem+json")

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer would repeat the body, with its password."""
        faults = (Invalid(each["msg"], field=".".join(map(str, each["loc"]))) for each in error.errors())
        return refused(request, Fault.combine(faults))

    return app


def from_environment() -> FastAPI:
    pipeline = build_pipeline(httpx.Client(base_url=os.environ["BILLING_URL"]))
    return create_app(ControlPlane(open_store(os.environ["STORE"], KINDS), pipeline))
