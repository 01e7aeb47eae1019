from typing import Literal

import attrs

from api_types import AtLeastOne, Collection, Reference, Resource, Sugar, SugarContext
from api_types.gateway._api_key import ApiKey
from api_types.gateway._base import Fields, GatewayResource, Positive, Text
from api_types.gateway._model import Model

_SCOPED_KINDS: dict[str, type[Resource]] = {"api_key": ApiKey, "model": Model}


def _id_in_scope(name: str, file: SugarContext) -> str:
    kind = _SCOPED_KINDS.get(str(file.entry.get("scope")))
    return file.uid_of(kind, name) if kind and name else name


@attrs.frozen(kw_only=True)
class RateLimitPolicySpec(Fields):
    constraints = (AtLeastOne("max_requests", "max_tokens"),)

    scope: Literal["team", "member", "team_member", "api_key", "model"]
    scope_ref: Text
    window: Literal["second", "minute", "hour"]
    max_requests: Positive | None = None
    max_tokens: Positive | None = None


@attrs.frozen(kw_only=True)
class RateLimitPolicy(GatewayResource):
    """A limit on the requests or tokens of one key, model, team or member."""

    plural = "rate_limit_policies"
    collection = Collection(sugar=[Sugar("scope_ref", "scope_ref", _id_in_scope)])
    references = tuple(
        Reference("spec.scope_ref", to=kind, by_uid=True, when={"scope": scope})
        for scope, kind in _SCOPED_KINDS.items()
    )

    spec: RateLimitPolicySpec
