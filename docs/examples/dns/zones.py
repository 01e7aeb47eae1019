"""The kinds and rules of a DNS service. Tenants own zones, and zones hold records."""

from collections.abc import Iterator
from typing import Annotated

import attrs

from admission import Request, rules
from api_types import Range, Reference, Resource
from fault import Fault, Forbidden


@attrs.frozen(kw_only=True)
class ZoneSpec:
    domain: str
    public: bool = False


@attrs.frozen(kw_only=True)
class Zone(Resource):
    api_version = "dns.example.com/v1"
    indexes = ("spec.domain",)

    spec: ZoneSpec


@attrs.frozen(kw_only=True)
class RecordSpec:
    zone: str
    name: str
    address: str
    ttl: Annotated[int, Range(30, 86400)] = 300


@attrs.frozen(kw_only=True)
class Record(Resource):
    api_version = "dns.example.com/v1"
    references = (Reference("spec.zone", to=Zone),)

    spec: RecordSpec


@rules.validator(Record)
def public_ttl(request: Request[Record]) -> Iterator[Fault]:
    spec = request.object.spec
    zone = request.store.get(Zone, request.namespace, spec.zone)
    if zone is not None and zone.spec.public and spec.ttl < 300:
        yield Forbidden("must be at least 300 in a public zone", field="spec.ttl")


@rules.validator(Zone)
def public_zone(request: Request[Zone]) -> Iterator[Fault]:
    records = request.store.referrers(Record, request.namespace, "spec.zone", request.name)
    if request.object.spec.public and any(record.spec.ttl < 300 for record in records):
        yield Forbidden("needs every TTL to be at least 300", field="spec.public")


kinds = (Zone, Record)
admissions = (
    public_ttl,
    public_zone,
    rules.Unique(Zone, "spec.domain"),
    rules.Immutable(Zone, "spec.domain"),
    rules.Quota(Record, 500),
)
