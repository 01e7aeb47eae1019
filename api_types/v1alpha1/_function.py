from collections.abc import Iterator
from typing import Annotated

import attrs

from api_types import Distinct, DnsLabel, Pattern, Range, Reference, Resource
from api_types.v1alpha1._base import API_VERSION, DAY, MINUTE, Replicas, Status
from fault import Fault, Invalid


@attrs.frozen(kw_only=True)
class Scaling:
    min_replicas: Replicas | None = None
    max_replicas: Replicas | None = None
    idle_timeout: Annotated[int, Range(0, DAY)] | None = None

    def check(self) -> Iterator[Fault]:
        if 0 < (self.max_replicas or 0) < (self.min_replicas or 0):
            yield Invalid("minReplicas must be at most maxReplicas", code="out-of-range")


@attrs.frozen(kw_only=True)
class Pooling:
    worker: DnsLabel | None = None


@attrs.frozen(kw_only=True)
class Link:
    alias: DnsLabel
    target: DnsLabel
    timeout: Annotated[int, Range(0, 5 * MINUTE)] | None = None


@attrs.frozen(kw_only=True)
class KVBinding:
    alias: DnsLabel
    store: DnsLabel
    table: DnsLabel


@attrs.frozen(kw_only=True)
class BlobBinding:
    alias: DnsLabel
    bucket: DnsLabel
    prefix: DnsLabel


@attrs.frozen(kw_only=True)
class CatalogBinding:
    alias: DnsLabel
    catalog: DnsLabel


@attrs.frozen(kw_only=True)
class Workload:
    """What a Function and a workflow's function step both have."""

    image: str | None = None
    kv: Annotated[tuple[KVBinding, ...], Distinct("alias")] = ()
    blob: Annotated[tuple[BlobBinding, ...], Distinct("alias")] = ()
    catalogs: Annotated[tuple[CatalogBinding, ...], Distinct("alias")] = ()
    config: tuple[DnsLabel, ...] = ()
    secrets: tuple[DnsLabel, ...] = ()


@attrs.frozen(kw_only=True)
class FunctionSpec(Workload):
    runtime: DnsLabel | None = None
    handler: Annotated[str, Pattern(r"[A-Za-z_][A-Za-z0-9_.]*", "a dotted identifier, such as main.handle")] | None = (
        None
    )
    image_digest: Annotated[str, Pattern(r"sha256:[0-9a-fA-F]{64}", "sha256: and 64 hex digits")] | None = None
    replicas: Replicas | None = None
    scaling: Scaling | None = None
    pooling: Pooling | None = None
    links: Annotated[tuple[Link, ...], Distinct("alias")] = ()


@attrs.frozen(kw_only=True)
class Function(Resource):
    """Code that runs on demand, with the functions it may call and the data it may reach."""

    api_version = API_VERSION
    references = (
        Reference("spec.links[].target", to="Function", acyclic=True),
        Reference("spec.kv[].store", to="KVStore", may_dangle=True, item=("table", "spec.tables[].name")),
        Reference("spec.blob[].bucket", to="Bucket", may_dangle=True, item=("prefix", "spec.prefixes[].name")),
        Reference("spec.config[]", to="ConfigMap", may_dangle=True, protects=False),
        Reference("spec.secrets[]", to="Secret", may_dangle=True, protects=False),
    )

    spec: FunctionSpec
    status: Status | None = None
