from typing import Annotated, Literal

import attrs

from api_types import Collection, Length, Range
from api_types.gateway._base import Fields, GatewayResource


@attrs.frozen(kw_only=True)
class CachePolicySpec(Fields):
    enabled: bool = True
    backend: Literal["memory", "redis"] = "memory"
    ttl_seconds: Annotated[int, Range(1, 7 * 24 * 3600)] = 3600
    applies_to: Annotated[str, Length(1, 255)] = "all"


@attrs.frozen(kw_only=True)
class CachePolicy(GatewayResource):
    """Which responses are cached, where, and for how long."""

    plural = "cache_policies"
    collection = Collection()
    name_rule = Length(1, 120)

    spec: CachePolicySpec
