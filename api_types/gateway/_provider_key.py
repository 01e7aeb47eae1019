from collections.abc import Mapping
from typing import Literal

import attrs

from api_types import Collection, Json, Sugar, secret
from api_types.gateway._base import GatewayResource, NullableFields, Text


@attrs.frozen(kw_only=True)
class ParamConstraints(NullableFields):
    temperature_min: float | None = None
    temperature_max: float | None = None


@attrs.frozen(kw_only=True)
class RequestOverrides(NullableFields):
    default_body_fields: Mapping[str, Json] = attrs.field(factory=dict)
    default_headers: Mapping[str, str] = attrs.field(factory=dict, repr=secret)
    param_constraints: ParamConstraints | None = None
    param_renames: Mapping[str, str] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class ResponseOverrides(NullableFields):
    content_list_to_string: bool = False
    error_envelope: str | None = None
    reasoning_field: str | None = None
    stream_done_marker: Literal["required", "optional", "none"] | None = None


@attrs.frozen(kw_only=True)
class TelemetryTags(NullableFields):
    kind: Literal["catalog", "byo"] | None = None
    featured: bool = False
    branded_provider: str | None = None
    byo_label: str | None = None
    pk_label: str | None = None


@attrs.frozen(kw_only=True)
class ProviderKeySpec(NullableFields):
    api_key: Text = attrs.field(repr=secret)
    provider: str = ""
    adapter: Literal["openai", "anthropic", "bedrock", "vertex", "azure-openai"] | None = None
    api_base: str | None = None
    request: RequestOverrides | None = None
    response: ResponseOverrides | None = None
    strip_headers: tuple[str, ...] = ("authorization", "cookie", "set-cookie", "x-api-key")
    telemetry_tags: TelemetryTags = TelemetryTags()


@attrs.frozen(kw_only=True)
class ProviderKey(GatewayResource):
    """A credential for an upstream provider of models."""

    plural = "provider_keys"
    collection = Collection("display_name", sugar=[Sugar("secret", "api_key")])

    spec: ProviderKeySpec
