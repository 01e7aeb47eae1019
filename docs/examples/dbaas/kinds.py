"""Each model as a kind. A Project's name is the namespace of its Clusters."""

import attrs

from api_types import Reference, Resource

from .models import ClusterSpec, ClusterStatus, PlanSpec, ProjectSpec


@attrs.frozen(kw_only=True)
class Plan(Resource):
    api_version = "db.example.com/v1"
    namespaced = False

    spec: PlanSpec


@attrs.frozen(kw_only=True)
class Project(Resource):
    api_version = "db.example.com/v1"
    namespaced = False

    spec: ProjectSpec


@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "db.example.com/v1"
    references = (Reference("spec.plan", to=Plan), Reference("metadata.namespace", to=Project))
    indexes = ("spec.host", "spec.storage")

    spec: ClusterSpec
    status: ClusterStatus | None = None


KINDS = (Plan, Project, Cluster)
