from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

import attrs

from api_types import Collection, Length, Range, secret
from api_types.gateway._base import Count, Fields, Fraction, GatewayResource, Positive, Text

Action: TypeAlias = Literal["mask", "block"]
Category: TypeAlias = Literal["Hate", "Sexual", "SelfHarm", "Violence"]


@attrs.frozen(kw_only=True)
class _Common(Fields):
    enabled: bool = True
    hook_point: Literal["input", "output", "both"] = "both"
    direction: str = "both"
    enforcement_mode: str = "block"
    fail_open: bool = True
    mandatory: bool = False
    created_at: str | None = None


@attrs.frozen(kw_only=True)
class _Remote(_Common):
    timeout_ms: Annotated[int, Range(0, (1 << 32) - 1)] = 5000
    output_fail_open: bool = False


@attrs.frozen(kw_only=True, slots=False)
class _Buffering:
    max_buffer_bytes: Positive = 256 << 10
    on_buffer_exceeded: str = "fail_closed"


@attrs.frozen(kw_only=True)
class KeywordPattern(Fields):
    kind: Literal["literal", "regex"]
    value: Text


@attrs.frozen(kw_only=True)
class Keyword(_Common):
    kind: Literal["keyword"]
    patterns: tuple[KeywordPattern, ...]


@attrs.frozen(kw_only=True)
class AwsCredentials(Fields):
    kind: Literal["static"]
    access_key_id: Text = attrs.field(repr=secret)
    secret_access_key: Text = attrs.field(repr=secret)


@attrs.frozen(kw_only=True)
class SerialLatency(Fields):
    kind: Literal["serial"]


@attrs.frozen(kw_only=True)
class TimedLatency(Fields):
    kind: Literal["timed"]
    timeout_ms: Annotated[int, Range(100, 5000)]


@attrs.frozen(kw_only=True)
class Bedrock(_Common):
    kind: Literal["bedrock"]
    guardrail_id: Annotated[str, Length(1, 64)]
    guardrail_version: Annotated[str, Length(1, 16)]
    region: Text
    aws_credentials: AwsCredentials
    latency_mode: SerialLatency | TimedLatency
    output_fail_open: bool = False


@attrs.frozen(kw_only=True)
class AzureContentSafety(_Remote):
    kind: Literal["azure_content_safety"]
    endpoint: Text
    api_key: Text = attrs.field(repr=secret)


@attrs.frozen(kw_only=True)
class AzureTextModeration(_Remote, _Buffering):
    kind: Literal["azure_content_safety_text_moderation"]
    endpoint: Text
    api_key: Text = attrs.field(repr=secret)
    categories: tuple[Category, ...] = ("Hate", "Sexual", "SelfHarm", "Violence")
    severity_threshold: Annotated[int, Range(0, 7)] = 2
    severity_threshold_by_category: Mapping[str, Count] = attrs.field(factory=dict)
    output_type: Literal["FourSeverityLevels", "EightSeverityLevels"] = "FourSeverityLevels"
    blocklist_names: tuple[str, ...] = ()
    halt_on_blocklist_hit: bool = False
    text_source: Literal["concatenate_user_content", "concatenate_all_content"] = "concatenate_user_content"
    stream_processing_mode: Literal["window", "buffer_full"] = "window"
    window_size: Annotated[int, Range(1, 10_000)] = 10_000
    window_overlap_size: Count = 256


@attrs.frozen(kw_only=True)
class AliyunTextModeration(_Remote, _Buffering):
    kind: Literal["aliyun_text_moderation"]
    region: Text
    endpoint: Text | None = None
    access_key_id: Text = attrs.field(repr=secret)
    access_key_secret: Text = attrs.field(repr=secret)
    risk_level_threshold: Literal["low", "medium", "high"] = "high"
    stream_processing_mode: Literal["window", "buffer_full"] = "window"
    window_size: Annotated[int, Range(1, 2000)] = 2000
    window_overlap_size: Count = 128


@attrs.frozen(kw_only=True)
class PiiDetector(Fields):
    type: Literal[
        "email", "china_mobile", "china_id_card", "bank_card", "us_ssn", "ip_address", "api_key", "jwt", "private_key"
    ]
    action: Action | None = None


@attrs.frozen(kw_only=True)
class PiiPattern(Fields):
    name: Annotated[str, Length(1, 64)]
    regex: Text
    action: Action | None = None


@attrs.frozen(kw_only=True)
class Pii(_Common, _Buffering):
    kind: Literal["pii"]
    detectors: tuple[PiiDetector, ...] = ()
    custom_patterns: tuple[PiiPattern, ...] = ()
    default_action: Action = "mask"


@attrs.frozen(kw_only=True)
class Lakera(_Remote, _Buffering):
    kind: Literal["lakera"]
    api_key: Text = attrs.field(repr=secret)
    endpoint: Text | None = None
    project_id: Text | None = None


@attrs.frozen(kw_only=True)
class OpenAiModeration(_Remote):
    kind: Literal["openai_moderation"]
    api_key: Text = attrs.field(repr=secret)
    endpoint: Text | None = None
    model: Text = "omni-moderation-latest"
    category_thresholds: Mapping[str, float] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class PresidioEntity(Fields):
    type: Text
    action: Action | None = None


@attrs.frozen(kw_only=True)
class Presidio(_Remote, _Buffering):
    kind: Literal["presidio"]
    analyzer_url: Text
    anonymizer_url: Text
    language: Text = "en"
    entities: tuple[PresidioEntity, ...] = ()
    default_action: Action = "mask"
    operator: Literal["replace", "mask", "hash", "redact"] = "replace"
    score_threshold: Fraction | None = None


@attrs.frozen(kw_only=True)
class Guardrail(GatewayResource):
    """A check on what goes to a model or comes back from it."""

    collection = Collection()

    spec: (
        Keyword
        | Bedrock
        | AzureContentSafety
        | AzureTextModeration
        | AliyunTextModeration
        | Pii
        | Lakera
        | OpenAiModeration
        | Presidio
    )
