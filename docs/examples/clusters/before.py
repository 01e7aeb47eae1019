"""A kind as it was first released."""

import attrs

from api_types import Resource


@attrs.frozen(kw_only=True)
class ClusterSpec:
    deletion_protection: bool = False
    pager: str | None = None


@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "db.example.com/v1"

    spec: ClusterSpec


kinds = (Cluster,)
