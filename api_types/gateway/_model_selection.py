"""The three ways in which a model stands for other models."""

from typing import Annotated, Literal

import attrs

from api_types import Length, Range
from api_types.gateway._base import Count, Fields, Fraction, Positive, Text


@attrs.frozen(kw_only=True)
class RoutingTarget(Fields):
    model: Text
    weight: Count | None = None
    tags: tuple[Text, ...] = ()


@attrs.frozen(kw_only=True)
class Routing(Fields):
    targets: Annotated[tuple[RoutingTarget, ...], Length(min=1)]
    strategy: Literal["round_robin", "weighted", "failover", "least_cost", "least_latency", "least_busy"] = "failover"
    sticky: bool | None = None
    retries: Count | None = None
    retry_on_429: bool | None = None
    max_fallbacks: Count | None = None
    fallback_on_statuses: tuple[Annotated[int, Range(400, 599)], ...] | None = None
    when_all_unavailable: Literal["fail", "try_anyway"] | None = None


@attrs.frozen(kw_only=True)
class PanelMember(Fields):
    model: Text
    weight: Count | None = None
    seed: Count | None = None
    temperature: Annotated[float, Range(min=0)] | None = None


@attrs.frozen(kw_only=True)
class Check(Fields):
    model: Text
    synthesis_prompt: Text | None = None


@attrs.frozen(kw_only=True)
class Ensemble(Fields):
    panel: Annotated[tuple[PanelMember, ...], Length(min=1)]
    judge: Check
    min_responses: Positive | None = None
    timeout_ms: Count | None = None


@attrs.frozen(kw_only=True)
class SemanticRoute(Fields):
    name: Text
    target: Text
    examples: Annotated[tuple[Text, ...], Length(min=1)]
    description: Text | None = None
    threshold: Fraction | None = None


@attrs.frozen(kw_only=True)
class SemanticMatch(Fields):
    threshold: Fraction
    aggregation: Literal["max"] = "max"
    distance_metric: Literal["cosine"] = "cosine"


@attrs.frozen(kw_only=True)
class Fallback(Fields):
    target: Text


@attrs.frozen(kw_only=True)
class Semantic(Fields):
    embedding_model: Text
    default: Text
    routes: Annotated[tuple[SemanticRoute, ...], Length(min=1)]
    match: SemanticMatch
    embedding_timeout_ms: Count | None = None
    on_embedding_failure: Literal["default", "fail"] | Fallback | None = None
