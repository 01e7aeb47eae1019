"""A plugin for DNS zones and their records."""

import ipaddress
from collections.abc import Iterator
from typing import Annotated, Literal

import attrs

from admission import Request, rules
from api_types import DnsLabel, Pattern, Range, Reference, Resource
from fault import Fault, Forbidden, Invalid


@attrs.frozen(kw_only=True)
class ZoneSpec:
    domain: Annotated[str, Pattern(r"(?:[a-z0-9-]+\.)+[a-z]+", "a domain, such as example.com")]
    public: bool = False


@attrs.frozen(kw_only=True)
class Zone(Resource):
    api_version = "dns.example.com/v1"
    indexes = ("spec.domain",)

    spec: ZoneSpec


@attrs.frozen(kw_only=True)
class Address:
    type: Literal["address"]
    ip: str

    def check(self) -> Iterator[Fault]:
        try:
            ipaddress.ip_address(self.ip)
        except ValueError:
            yield Invalid("must be an IPv4 or IPv6 address", field="ip")


@attrs.frozen(kw_only=True)
class Alias:
    type: Literal["alias"]
    record: DnsLabel


@attrs.frozen(kw_only=True)
class RecordSpec:
    zone: DnsLabel
    answer: Address | Alias
    ttl_seconds: Annotated[int, Range(30, 86400)] | None = None


@attrs.frozen(kw_only=True)
class Record(Resource):
    api_version = "dns.example.com/v1"
    references = (
        Reference("spec.zone", to=Zone),
        Reference("spec.answer.record", to="Record", acyclic=True),
    )

    spec: RecordSpec


@rules.validator(Record)
def public_ttl(request: Request[Record]) -> Iterator[Fault]:
    spec = request.object.spec
    zone = request.store.get(Zone, request.namespace, spec.zone)
    if zone and zone.spec.public and spec.ttl_seconds and spec.ttl_seconds < 300:
        yield Forbidden("must be at least 300 in a public zone", field="spec.ttlSeconds")


kinds = (Zone, Record)
admissions = (
    rules.Defaults(Record, {"spec": {"ttlSeconds": 3600}}),
    rules.Unique(Zone, "spec.domain"),
    rules.Immutable(Zone, "spec.domain"),
    rules.Quota(Record, 500),
    public_ttl,
)
