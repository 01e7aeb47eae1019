"""The kind of before.py, with one field renamed and one removed."""

import attrs

from api_types import Resource, Version


@attrs.frozen(kw_only=True)
class ClusterSpec:
    protected: bool = False


@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "db.example.com/v2"
    versions = (Version("db.example.com/v1", renamed={"spec.deletionProtection": "spec.protected"}),)

    spec: ClusterSpec


kinds = (Cluster,)
