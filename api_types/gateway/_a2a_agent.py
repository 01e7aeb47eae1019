from typing import Literal

import attrs

from api_types import Collection, secret
from api_types.gateway._base import GatewayResource, NullableFields, Positive, Text


@attrs.frozen(kw_only=True)
class A2aAgentSpec(NullableFields):
    url: Text
    enabled: bool = True
    protocol_version: Literal["1.0", "0.3"] = "1.0"
    timeout_ms: Positive | None = None
    auth_type: Literal["none", "bearer", "api_key"] = "none"
    secret: str | None = attrs.field(default=None, repr=secret)


@attrs.frozen(kw_only=True)
class A2aAgent(GatewayResource):
    """An upstream agent, over the Agent2Agent protocol."""

    plural = "a2a_agents"
    collection = Collection(("name", "display_name"))

    spec: A2aAgentSpec
