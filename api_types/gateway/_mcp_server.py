from typing import Literal

import attrs

from api_types import Collection, secret
from api_types.gateway._base import GatewayResource, NullableFields, Positive, Text


@attrs.frozen(kw_only=True)
class McpServerSpec(NullableFields):
    url: Text
    enabled: bool = True
    transport: Literal["streamable_http"] = "streamable_http"
    timeout_ms: Positive | None = None
    auth_type: Literal["none", "bearer", "api_key", "oauth2"] = "none"
    secret: str | None = attrs.field(default=None, repr=secret)
    client_id: str | None = None
    token_url: str | None = None
    scopes: tuple[str, ...] | None = None


@attrs.frozen(kw_only=True)
class McpServer(GatewayResource):
    """An upstream server of tools, over the Model Context Protocol."""

    plural = "mcp_servers"
    collection = Collection(("name", "display_name"))

    spec: McpServerSpec
