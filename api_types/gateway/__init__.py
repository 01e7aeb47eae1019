"""The bundled kinds of an AI gateway, `ai-gateway.local/v1`, compatible with the files of the aisix gateway."""

from api_types import Resource
from api_types.gateway._a2a_agent import A2aAgent
from api_types.gateway._api_key import ApiKey
from api_types.gateway._cache_policy import CachePolicy
from api_types.gateway._guardrail import Guardrail
from api_types.gateway._mcp_server import McpServer
from api_types.gateway._model import Model
from api_types.gateway._observability_exporter import ObservabilityExporter
from api_types.gateway._provider_key import ProviderKey
from api_types.gateway._rate_limit_policy import RateLimitPolicy

KINDS: tuple[type[Resource], ...] = (
    ProviderKey,
    Model,
    ApiKey,
    Guardrail,
    McpServer,
    A2aAgent,
    CachePolicy,
    ObservabilityExporter,
    RateLimitPolicy,
)
"""All the kinds of this module."""

__all__ = [
    "KINDS",
    "A2aAgent",
    "ApiKey",
    "CachePolicy",
    "Guardrail",
    "McpServer",
    "Model",
    "ObservabilityExporter",
    "ProviderKey",
    "RateLimitPolicy",
]
