from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import attrs

from api_types import Collection, Constraint, Length, Pattern, Range, Reference, Sugar
from api_types.gateway._base import Count, Fields, GatewayResource, Positive, RateLimit, Text
from api_types.gateway._model_selection import Ensemble, Routing, Semantic
from api_types.gateway._provider_key import ProviderKey
from fault import Fault, Invalid

HttpStatus: TypeAlias = Annotated[int, Range(100, 599)]
Provider: TypeAlias = Annotated[
    str, Length(max=64), Pattern(r"[a-z0-9][a-z0-9._-]*", "a-z or 0-9, then any of those and . _ -")
]

_SELECTIONS = ("routing", "ensemble", "semantic")
_UPSTREAM = ("provider", "model_name", "provider_key_id")
_UPSTREAM_ONLY = (*_UPSTREAM, "background_model_check", "cooldown", "embedding")


def model_reference(path: str) -> Reference:
    return Reference(path, to="Model", unless_contains="*")


class _OneShape(Constraint):
    """A model is either an upstream's, or one selection among other models."""

    def check(self, value: Any) -> Sequence[Fault]:
        given = [field for field in (*_SELECTIONS, *_UPSTREAM_ONLY) if getattr(value, field) is not None]
        if not given:
            message = f"needs {', '.join(_UPSTREAM)}, or else one of {', '.join(_SELECTIONS)}"
            return [Invalid(message, code="exactly-one")]
        if given[0] not in _SELECTIONS:
            return [Invalid("is required", code="required", field=field) for field in _UPSTREAM if field not in given]
        if given[1:]:
            message = f"cannot be combined with {', '.join(given[1:])}; a model has one shape"
            return [Invalid(message, code="exactly-one", field=given[0])]
        return ()

    def schema(self, json_type: str) -> dict[str, Any]:
        def shape(required: Sequence[str], excluded: Sequence[str]) -> dict[str, Any]:
            return {
                "required": list(required),
                "properties": {key: {"not": {}} for key in excluded if key not in required},
            }

        selections = [shape([each], (*_SELECTIONS, *_UPSTREAM_ONLY)) for each in _SELECTIONS]
        return {"oneOf": [shape(_UPSTREAM, _SELECTIONS), *selections]}


@attrs.frozen(kw_only=True)
class BackgroundCheck(Fields):
    enabled: bool
    prompt: Text
    max_tokens: Positive
    interval_seconds: Annotated[int, Range(min=5)]
    timeout_seconds: Positive
    stale_after_seconds: Positive
    ignore_statuses: tuple[HttpStatus, ...] = ()


@attrs.frozen(kw_only=True)
class Cooldown(Fields):
    enabled: bool | None = None
    default_seconds: Count | None = None
    max_seconds: Positive | None = None
    honor_retry_after: bool | None = None
    trigger_on_timeout: bool | None = None
    trigger_on_transport: bool | None = None
    trigger_statuses: tuple[HttpStatus, ...] | None = None


@attrs.frozen(kw_only=True)
class Cost(Fields):
    input_per_1k: Annotated[float, Range(min=0)]
    output_per_1k: Annotated[float, Range(min=0)]


@attrs.frozen(kw_only=True)
class Embedding(Fields):
    dimensions: Positive
    normalize: bool = True


@attrs.frozen(kw_only=True)
class ModelSpec(Fields):
    constraints = (_OneShape(),)

    provider: Provider | None = None
    model_name: Text | None = None
    provider_key_id: Text | None = None
    background_model_check: BackgroundCheck | None = None
    cooldown: Cooldown | None = None
    embedding: Embedding | None = None
    routing: Routing | None = None
    ensemble: Ensemble | None = None
    semantic: Semantic | None = None
    allowed_cidrs: tuple[Text, ...] | None = None
    cost: Cost | None = None
    rate_limit: RateLimit | None = None
    timeout: Count | None = None
    stream_timeout: Count | None = None


@attrs.frozen(kw_only=True)
class Model(GatewayResource):
    """A model that callers ask for: an upstream's, or a choice among other models."""

    collection = Collection(
        "display_name",
        sugar=[Sugar("provider_key", "provider_key_id", lambda name, file: file.uid_of(ProviderKey, name))],
    )
    references = (
        Reference("spec.provider_key_id", to=ProviderKey, by_uid=True),
        model_reference("spec.routing.targets[].model"),
        model_reference("spec.ensemble.panel[].model"),
        model_reference("spec.ensemble.judge.model"),
        model_reference("spec.semantic.embedding_model"),
        model_reference("spec.semantic.default"),
        model_reference("spec.semantic.routes[].target"),
        model_reference("spec.semantic.on_embedding_failure.target"),
    )

    spec: ModelSpec
