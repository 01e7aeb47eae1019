from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import attrs

from api_types import Collection, Constraint, Length, Pattern, Range, secret
from api_types.gateway._base import Fields, Fraction, GatewayResource, Text
from fault import Fault, Invalid

_DATADOG_SITES = r"(?:(?:us3|us5|ap1|ap2)\.)?datadoghq\.com|datadoghq\.eu|ddog-gov\.com"


def _local(*hosts: str) -> str:
    return rf"(?:{'|'.join(hosts)}|127\.0\.0\.1|localhost)(?::[0-9]+)?"


def _https_or_local(*hosts: str) -> Pattern:
    meaning = f"an https:// URL, or an http:// one on localhost, 127.0.0.1, {', '.join(hosts)}"
    return Pattern(rf"https://.[\s\S]*|http://{_local(*hosts)}(?:/.*)?", meaning)


_OTLP_ENDPOINT = _https_or_local("mock-otlp", "otel-collector")
_STORAGE_ENDPOINT = _https_or_local("minio", "azurite", "fake-gcs-server", "fake-gcs")
_SLS_ENDPOINT = Pattern(
    rf"[a-z0-9][a-z0-9.-]*\.aliyuncs\.com|http://{_local('mock-sls')}",
    "a host under aliyuncs.com, or a local http:// URL",
)
_DATADOG_SITE = Pattern(rf"{_DATADOG_SITES}|{_local('mock-datadog')}", "a Datadog site, such as datadoghq.com")


@attrs.frozen(kw_only=True)
class _Logs(Fields):
    enabled: bool = True
    content_mode: Literal["metadata_only", "full"] = "metadata_only"
    content_max_bytes: Annotated[int, Range(1, 1 << 20)] = 128 << 10


@attrs.frozen(kw_only=True)
class OtlpHttp(_Logs):
    kind: Literal["otlp_http"]
    endpoint: Annotated[str, _OTLP_ENDPOINT]
    headers: Mapping[str, str] = attrs.field(factory=dict, repr=secret)
    sample_rate: Fraction | None = None


@attrs.frozen(kw_only=True)
class AliyunSls(_Logs):
    kind: Literal["aliyun_sls"]
    endpoint: Annotated[str, _SLS_ENDPOINT]
    project: Text
    logstore: Text
    credential_ref: Text


@attrs.frozen(kw_only=True)
class Datadog(_Logs):
    kind: Literal["datadog"]
    site: Annotated[str, _DATADOG_SITE]
    service: Text
    credential_ref: Text
    ddsource: Text = "aisix-ai-gateway"
    tags: tuple[str, ...] = ()


class _CanAuthenticate(Constraint):
    def check(self, value: Any) -> Sequence[Fault]:
        if value.auth_mode == "cloud_identity" and value.provider == "azure_blob":
            return [
                Invalid("must be s3 or gcs when auth_mode is cloud_identity", code="not-an-option", field="provider")
            ]
        if value.auth_mode != "cloud_identity" and value.credential_ref is None:
            return [Invalid("is required unless auth_mode is cloud_identity", code="required", field="credential_ref")]
        return ()

    def schema(self, json_type: str) -> dict[str, Any]:
        by_identity = {"auth_mode": {"const": "cloud_identity"}, "provider": {"enum": ["s3", "gcs"]}}
        return {
            "anyOf": [
                {"required": ["auth_mode"], "properties": by_identity},
                {"required": ["credential_ref"], "properties": {"auth_mode": {"const": "credential_ref"}}},
            ]
        }


@attrs.frozen(kw_only=True)
class ObjectStore(Fields):
    constraints = (_CanAuthenticate(),)

    kind: Literal["object_store"]
    enabled: bool = True
    provider: Literal["s3", "gcs", "azure_blob"]
    bucket: Text
    prefix: Text
    region: Text | None = None
    endpoint: Annotated[str, _STORAGE_ENDPOINT] | None = None
    compression: Literal["gzip", "none"] = "gzip"
    auth_mode: Literal["credential_ref", "cloud_identity"] = "credential_ref"
    credential_ref: Text | None = None


@attrs.frozen(kw_only=True)
class ObservabilityExporter(GatewayResource):
    """Where the gateway sends its traces and request logs."""

    plural = "observability_exporters"
    collection = Collection()
    name_rule = Length(1, 120)

    spec: OtlpHttp | AliyunSls | Datadog | ObjectStore
