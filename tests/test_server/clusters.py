"""A kind with secrets, columns and every sort of version."""

from collections.abc import Mapping
from typing import Any

import attrs

from api_types import Resource, Version, secret
from fault import Invalid


@attrs.frozen(kw_only=True)
class User:
    login: str
    key: str | None = attrs.field(default=None, repr=secret)


@attrs.frozen(kw_only=True)
class ClusterSpec:
    protected: bool = False
    gib: int = 1
    users: tuple[User, ...] = ()
    password: str | None = attrs.field(default=None, repr=secret)


@attrs.frozen(kw_only=True)
class ClusterStatus:
    phase: str | None = None


def from_v2(document):
    spec = document["spec"]
    spec["gib"], spec["password"] = spec.pop("mib", 1024) // 1024, spec.pop("pin", None)
    return document


def to_v2(document):
    """It cannot show the users, and fails in the way that a label says."""
    spec, failure = document["spec"], document["metadata"].get("labels", {}).get("fail")
    if failure in ("crash", "refuse"):
        raise (RuntimeError if failure == "crash" else Invalid)("a loose wire")
    shown = {"mib": object() if failure == "no-json" else spec["gib"] * 1024, "protected": spec["protected"]}
    return document | {"spec": shown | ({"pin": spec["password"]} if "password" in spec else {})}


COLUMNS = {"GiB": "spec.gib", "Protected": "spec.protected", "Users": "spec.users[].login", "Password": "spec.password"}
RENAMED = {"spec.deletionProtection": "spec.protected", "spec.auth.pass": "spec.password"}


@attrs.frozen(kw_only=True)
class Cluster(Resource):
    api_version = "db.example.com/v3"
    versions = (
        Version("db.example.com/v1alpha1", up=from_v2),
        Version("db.example.com/v1", renamed=RENAMED | {"spec.users[].name": "spec.users[].login"}),
        Version("db.example.com/v2", up=from_v2, down=to_v2),
    )
    columns = COLUMNS

    spec: ClusterSpec
    status: ClusterStatus | None = None


@attrs.frozen(kw_only=True)
class Cache(Resource):
    api_version = "db.example.com/v3"

    spec: ClusterSpec
    status: Mapping[str, Any] | None = None


kinds = (Cluster, Cache)
admissions = ()
